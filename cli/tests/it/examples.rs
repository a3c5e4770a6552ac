//! The steps of the worked examples that take the command. Their crates test the rest.

use super::Folder;
use insta::assert_snapshot;
use opsmith::Runtime;
use opsmith_check::Check;
use std::{fs, path::Path};

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new("..").join(path)).unwrap()
}

#[test]
fn ops_lists_what_a_model_lacks_and_gen_writes_its_stubs() {
    let files = ["audio_ops.cc", "model.pbtxt", "opsmith.yaml"];
    let example = |name: &str| read(Path::new("examples/custom_model").join(name));
    let folder = files.iter().fold(Folder::new(), |folder, name| folder.with(name, &example(name)));
    assert_snapshot!(folder.run("ops model.pbtxt", 1), @"
    error: node `emphasized`: unknown op `PreEmphasis`
    error: node `frames`: unknown op `CutFrames`
    ");
    assert_snapshot!(folder.run("ops model.pbtxt --ops audio_ops.cc --dialect audio", 1), @"
    error: node `emphasized`: not implemented: a kernel for audio.PreEmphasis with T = f32
    error: node `frames`: not implemented: a kernel for audio.CutFrames
    ");

    folder.run("gen", 0);
    for stub in
        ["kernels/audio/pre_emphasis", "kernels/audio/cut_frames", "audio/cut_frames/shape_fn"]
    {
        let path = format!("src/ops/{stub}.rs");
        let (written, filled) =
            (fs::read_to_string(folder.0.path().join(&path)).unwrap(), example(&path));
        assert!(written.contains("This file is yours") && written != filled, "{written}");
    }
}

#[test]
fn the_tutorials_crate_is_a_new_crate_with_the_tutorials_code() {
    let finished = |file: &str| read(Path::new("examples/tutorial").join(file));
    let folder = Folder::new();
    folder.run("new my_ops", 0);
    let begun =
        ["ops/my_ops.op", "src/lib.rs", "src/ops/kernels/my_ops/running_max.rs", "tests/ops.rs"];
    for file in begun {
        let new = fs::read_to_string(folder.0.path().join("my_ops").join(file)).unwrap();
        assert!(finished(file).starts_with(&new), "{file} has left its template behind");
    }

    let added = ["examples/save.rs", "src/main.rs", "src/ops/kernels/my_ops/steps.rs"];
    let code: String = begun.into_iter().chain(added).map(finished).collect();
    let tutorial = read("docs/tutorial.md");
    let blocks = tutorial.split("```").skip(1).step_by(2).filter_map(|it| it.split_once('\n'));
    let blocks: Vec<_> = blocks.filter(|(language, _)| *language == "rust").collect();
    assert!(!blocks.is_empty());
    blocks.iter().for_each(|(_, block)| assert!(code.contains(block), "untested:\n{block}"));
}

opsmith::op! {
    dialect lab;

    Half(x: f64) -> (y: f64) { x / 2 }

    Squared(x: f64) -> (y: f64) { Half(x * x) }
    gradient |g| 7 * g;
}

#[test]
fn run_replays_what_a_check_has_saved() {
    let folder = Folder::new();
    let check = Check::on(&Runtime::new()).save_in(folder.0.path());
    let report = check.op(lab::SquaredView::DEF).unwrap_err().to_string();
    assert!(report.contains("is 7.0000, but differences give 1.0000"), "{report}");

    for file in folder.0.path().join("lab.Squared").read_dir().unwrap().map(Result::unwrap) {
        fs::rename(file.path(), folder.0.path().join(file.file_name())).unwrap();
    }
    let (_, arguments) = report.split_once("replay there: opsmith ").unwrap();
    assert!(folder.run(arguments, 0).ends_with(": f64[]\n7.0\n"));
}
