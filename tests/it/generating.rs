//! The generator: what it writes, and what it leaves alone.

use crate::{fixture, refusal};
use insta::assert_snapshot;
use opsmith_codegen::generate::{Change, Config, File};
use opsmith_codegen::load::Sources;
use std::{fs, path::Path, path::PathBuf};

fn sources(file: PathBuf) -> Sources {
    Sources { files: vec![file], ..Sources::default() }
}

fn stack_files(suffix: &str) -> Vec<File> {
    Config::new(sources(fixture(&format!("three_forms/stack.{suffix}"))), "out").files().unwrap()
}

#[test]
fn three_forms_give_one_signature_and_one_builder() {
    let signature = |suffix| {
        let ops = sources(fixture(&format!("three_forms/stack.{suffix}"))).load().unwrap();
        ops[0].def.signature()
    };
    for suffix in ["cc", "td"] {
        assert_eq!(signature(suffix), signature("op"), "{suffix}");
        assert_eq!(stack_files(suffix), stack_files("op"), "{suffix}");
    }
}

#[test]
fn each_kind_of_code() {
    let files = stack_files("op");
    let text = |path: &str| &files.iter().find(|file| file.path == Path::new(path)).unwrap().text;
    assert_snapshot!(
        "builder_shape_function_verifier_and_kernel_signature",
        text("out/tf/stack.rs")
    );
    assert_snapshot!("kernel_stub", text("out/kernels/tf/stack.rs"));
    assert_snapshot!("kernel_module", text("out/kernels/tf/mod.rs"));
    assert_snapshot!("dtype_sets", text("out/tf/dtypes.rs"));
    assert_snapshot!("dialect_module", text("out/tf/mod.rs"));
    assert_snapshot!("root_module", text("out/mod.rs"));
}

#[test]
fn a_cpp_lambda_gets_a_stub() {
    let files = Config::new(sources(fixture("lab/cards.cc")), "out").files().unwrap();
    assert_snapshot!(
        files.iter().find(|file| file.path.ends_with("cut/shape_fn.rs")).unwrap().text
    );
}

#[test]
fn a_clash_of_names_shows_both_definitions() {
    assert_snapshot!(refusal(Config::new(sources(fixture("lab/collide.td")), "out").files()));
}

/// A folder with one `.op` file, and the module that is generated from it.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn config(&self, ops: &str) -> Config {
        fs::write(self.path("ops.op"), format!("dialect demo; {ops}")).unwrap();
        Config::new(sources(self.path("ops.op")), self.path("out"))
    }

    fn generate(&self, ops: &str) -> Vec<String> {
        let describe = |change: &Change| {
            let path = change.path.strip_prefix(self.path("out")).unwrap();
            format!("{:?} {}", change.kind, path.display()).replace('\\', "/")
        };
        self.config(ops).write().unwrap().iter().map(describe).collect()
    }
}

const TWO_OPS: &str = "A(x: f32) -> (y: f32); B(x: f32) -> (y: f32) { -x }";

#[test]
fn only_what_changed_is_written() {
    let project = Project::new();
    assert!(!project.config(TWO_OPS).check().unwrap().is_empty());
    assert!(!project.path("out").exists());
    assert!(project.generate(TWO_OPS).contains(&"Create kernels/demo/a.rs".into()));
    assert_eq!(project.generate(TWO_OPS), [""; 0]);
    assert_eq!(project.generate(&TWO_OPS.replace("-x", "x")), ["Update demo/b.rs"]);
}

#[test]
fn a_stub_is_never_changed_or_removed() {
    let project = Project::new();
    project.generate(TWO_OPS);
    let stub = project.path("out/kernels/demo/a.rs");
    fs::write(&stub, "// mine").unwrap();
    fs::write(project.path("out/demo/notes.rs"), "// mine too").unwrap();
    assert_eq!(project.generate(&TWO_OPS.replacen("x: f32", "x: f64", 1)), ["Update demo/a.rs"]);

    let changes = project.generate("B(x: f32) -> (y: f32) { -x }");
    assert_eq!(changes[..2], ["Remove demo/a.rs", "Detach kernels/demo/a.rs"]);
    assert!(refusal(project.config("").write()).contains("define no op"));
    assert_eq!(fs::read_to_string(stub).unwrap(), "// mine");
    assert!(project.path("out/demo/notes.rs").exists());
}

#[test]
fn only_files_that_were_generated_are_removed() {
    let project = Project::new();
    project.generate("A(x: f32) -> (y: f32) { x } B(x: f32) -> (y: f32) { -x } C();");
    // The user has taken over one file, and has kept a copy of another.
    fs::write(project.path("out/demo/a.rs"), "// mine now").unwrap();
    fs::copy(project.path("out/demo/b.rs"), project.path("out/demo/old_b.rs")).unwrap();
    assert_eq!(project.generate("C();")[..2], ["Detach demo/a.rs", "Remove demo/b.rs"]);
    let exists = |name| project.path(&format!("out/demo/{name}.rs")).exists();
    assert_eq!(["a", "b", "old_b"].map(exists), [true, false, true]);
}

#[test]
fn a_file_of_the_user_stops_everything() {
    let project = Project::new();
    fs::create_dir(project.path("out")).unwrap();
    fs::write(project.path("out/mod.rs"), "// mine").unwrap();
    assert!(refusal(project.config(TWO_OPS).write()).contains("opsmith did not write it"));
    assert_eq!(fs::read_dir(project.path("out")).unwrap().count(), 1);
}

#[test]
fn a_file_for_the_same_module_is_in_the_way() {
    let project = Project::new();
    fs::write(project.path("out.rs"), "// mine").unwrap();
    assert!(refusal(project.config(TWO_OPS).write()).contains("out.rs is in the way"));
}

#[test]
fn no_op_hides_the_crate_that_its_code_uses() {
    assert!(Project::new().generate("Opsmith();").contains(&"Create demo/opsmith_.rs".into()));
}
