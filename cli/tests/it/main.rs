//! The command, run as users run it.

mod examples;
mod limits;
mod starting;
mod writing;

use insta::assert_snapshot;
use opsmith::npy;
use serde_json::{Value, json};
use std::{fs, path::Path, process::Command};

/// A folder to run in. It holds a frozen Keras stack of Dense layers (gelu, silu, sparsemax and
/// softmax), an input `x.npy`, and the output `y.npy` that TensorFlow 2.22.1 gave for it.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for name in ["model.pb", "x.npy", "y.npy"] {
            fs::copy(Path::new("tests/it/dense").join(name), folder.path().join(name)).unwrap();
        }
        Self(folder)
    }

    fn with(self, name: &str, text: &str) -> Self {
        fs::write(self.0.path().join(name), text).unwrap();
        self
    }

    /// Standard output if the status is 0, and otherwise standard error.
    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_opsmith"));
        let output = command.args(arguments.split(' ')).current_dir(&self.0).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}: {output:?}");
        String::from_utf8(if status == 0 { output.stdout } else { output.stderr }).unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(arguments, 0)).unwrap()
    }
}

const TRIPLE: &str = "dialect demo; Triple<T: Float>(x: T) -> (y: T) { 3 * x }";
const USES_TRIPLE: &str = r#"
    node { name: "x" op: "Const" attr { key: "value" value { tensor {
        dtype: DT_FLOAT tensor_shape { dim { size: 2 } } float_val: [1, 2] } } } }
    node { name: "y" op: "Triple" input: "x" }"#;

#[test]
fn opt_runs_passes_and_keeps_its_input() {
    let folder = Folder::new().with("demo.op", TRIPLE).with("triple.pbtxt", USES_TRIPLE);
    let text = folder.run("opt triple.pbtxt --ops demo.op --pass cse --pass canonicalize", 0);
    assert!(text.contains("dense<[3.0, 6.0]>") && text.contains(r#"["Const:", "y"]"#), "{text}");
    assert!(folder.run("opt model.pb -o ./model.pb", 1).contains("is also an input"));
    assert!(folder.run("opt --list-passes", 0).contains("default-device=<string>"));
}

#[test]
fn run_gives_tensorflows_values() {
    let folder = Folder::new();
    folder.run("run model.pb --feed x=x.npy --fetch Identity:0 -o out.npz", 0);
    let archive = npy::read_npz(folder.0.path().join("out.npz")).unwrap();
    let ([(name, ours)], theirs) =
        (&archive[..], npy::read(folder.0.path().join("y.npy")).unwrap())
    else {
        panic!("expected one array");
    };
    assert_eq!((name.as_str(), ours.shape()), ("Identity:0", theirs.shape()));
    let pairs = ours.elements::<f32>().unwrap().iter().zip(theirs.elements::<f32>().unwrap());
    pairs
        .for_each(|(ours, theirs)| assert!((ours - theirs).abs() < 1e-6, "{ours} is not {theirs}"));
}

#[test]
fn run_reports_timings() {
    let timings = Folder::new().json("run model.pb --feed x=x.npy --repeat 3 --json --threads 1");
    let seconds = |key: &str| timings[key].as_f64().unwrap();
    assert!(0. < seconds("min_seconds") && seconds("min_seconds") <= seconds("median_seconds"));
    assert!(seconds("load_seconds") > 0.);
}

#[test]
fn faults_of_the_input_give_1_and_wrong_usage_2() {
    let folder = Folder::new();
    assert_snapshot!(folder.run("run model.pb", 1), @"error: node `x`: this placeholder must be fed");
    assert_snapshot!(folder.run("run model.pb --feed x=y.npy", 1), @"error: the feed for `x:0` is f32[2, 3, 4], but must be f32[?, ?, 6]");
    assert_snapshot!(folder.run("run model.pb --fetch Identiy", 1), @"error: there is no node `Identiy`; did you mean `Identity`?");
    assert!(folder.run("run model.pb --feed x=x.npy -o x.npy", 1).contains("also an input"));
    assert!(folder.run("run model.pb --feed x", 2).contains("NAME=FILE.npy"));
}

#[test]
fn a_loaded_op_verifies_and_runs() {
    let folder = Folder::new().with("triple.op", TRIPLE).with("graph.pbtxt", USES_TRIPLE);
    for command in ["verify", "ops", "run"] {
        assert!(folder.run(&format!("{command} graph.pbtxt"), 1).contains("unknown op `Triple`"));
    }
    assert_eq!(folder.json("verify graph.pbtxt --ops triple.op --json"), json!([]));
    let shapes = folder.json("shapes graph.pbtxt --ops triple.op --json");
    assert_eq!(shapes["y:0"], json!({"dtype": "f32", "shape": [2]}));
    assert_eq!(folder.run("run graph.pbtxt --ops triple.op", 0), "y:0: f32[2]\n[3.0, 6.0]\n");
}

#[test]
fn gen_follows_its_file_and_checks() {
    let folder = Folder::new()
        .with("triple.op", TRIPLE)
        .with("opsmith.yaml", "sources: [triple.op]\noutput: out");
    assert!(folder.run("gen --check", 1).contains("out of date"));
    folder.run("gen", 0);
    folder.run("gen triple.op --out out --check", 0);
    assert_snapshot!(folder.with("triple.op", &TRIPLE.replace("* x", "* z")).run("gen", 1));
}

#[test]
fn convert_and_records() {
    let folder = Folder::new()
        .with("triple.op", TRIPLE)
        .with("pump.td", "def Pump { int rate = !add(1, 2); }");
    folder.run("convert triple.op --to yaml -o triple.yaml", 0);
    assert_eq!(
        folder.run("convert triple.yaml --to op", 0),
        folder.run("convert triple.op --to op", 0)
    );
    assert_eq!(folder.json("records pump.td")["Pump"]["rate"], 3);
}

#[test]
fn ops_lists_each_lack_once_and_sees_past_an_unknown_op() {
    let graph = r#"
        node { name: "u" op: "Mine" }
        node { name: "v" op: "Mine" }
        node { name: "a" op: "Cholesky" input: "u" attr { key: "T" value { type: DT_FLOAT } } }
        node { name: "b" op: "Neg" input: "a" attr { key: "T" value { type: DT_COMPLEX64 } } }
        node { name: "c" op: "Neg" input: "a" attr { key: "T" value { type: DT_FLOAT } } }
        node { name: "d" op: "Neg" input: "a" }
        node { name: "e" op: "Svd" input: "a" }"#;
    assert_snapshot!(Folder::new().with("g.pbtxt", graph).run("ops g.pbtxt", 1), @"
    error: node `u` and 1 more: unknown op `Mine`; did you mean `Min`?
    error: node `a`: not implemented: a kernel for tf.Cholesky with T = f32
    error: node `b`: not implemented: a kernel for tf.Neg with T = complex64
    error: node `e`: not implemented: a kernel for tf.Svd
    ");
}
