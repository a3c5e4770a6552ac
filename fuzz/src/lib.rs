//! What the fuzz targets share. Each writes its input to a file, and does with it what the
//! `opsmith` command would. Any error is a right answer; a panic, a hang or a lack of memory is not.

use opsmith_codegen::{Form, convert::convert, generate::Config, load::Sources};
use opsmith_generated::{tf, tf_executor};
use opsmith_ir::{Format, Graph, Registry};
use std::path::{Path, PathBuf};
use std::{fmt::Display, fs, hint::black_box, sync::LazyLock};
use tempfile::TempDir;

/// A folder that holds the shards of a checkpoint, for an index or a SavedModel to refer to.
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let saved = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/saved");
    let variables = folder.path().join("variables");
    fs::create_dir(&variables).unwrap();
    for model in ["signatures", "shards"] {
        for file in saved.join(model).join("variables").read_dir().unwrap().flatten() {
            fs::copy(file.path(), variables.join(file.file_name())).unwrap();
        }
    }
    folder
});

static REGISTRY: LazyLock<Registry> =
    LazyLock::new(|| Registry::of(&[&tf::DIALECT, &tf_executor::DIALECT]).unwrap());

/// Writes a file into the scratch folder.
pub fn file(name: &str, content: &[u8]) -> PathBuf {
    let path = FOLDER.path().join(name);
    fs::write(&path, content).unwrap();
    path
}

/// Whether an include in `text` could name a file outside the scratch folder.
pub fn may_leave_folder(text: &[u8]) -> bool {
    text.windows(2).any(|pair| matches!(pair, b"\"/" | b"</" | b"./"))
}

/// The value, or else nothing once the error has been printed to a string.
pub fn shown<T>(result: Result<T, impl Display>) -> Option<T> {
    result.map_err(|error| black_box(error.to_string())).ok()
}

/// Reads definitions. Some that are valid go on to Rust, or to another form.
pub fn definitions(name: &str, content: &[u8]) {
    let sources = Sources { files: vec![file(name, content)], ..Sources::default() };
    if let Some(ops) = shown(sources.load()).filter(|ops| !ops.is_empty()) {
        let defs: Vec<_> = ops.into_iter().map(|op| op.def).collect();
        // Writing takes far longer than reading, so the length picks one writer or none.
        match content.len() % 32 {
            at if at < Form::ALL.len() => drop(shown(convert(&defs, Form::ALL[at]))),
            24.. => drop(shown(Config::new(sources, FOLDER.path().join("out")).files())),
            _ => {}
        }
    }
    // The text behind each span is otherwise kept for as long as the thread lives.
    proc_macro2::extra::invalidate_current_thread_spans();
}

/// Reads a program, checks it, and writes it in each format.
pub fn program(path: &Path) {
    let Some(graph) = shown(Graph::read(path, &REGISTRY)) else { return };
    black_box((graph.findings(), graph.infer_shapes()));
    shown(graph.encode(Format::GraphDef));
    shown(graph.encode(Format::Mlir));
}
