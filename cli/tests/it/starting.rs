//! The commands that start a project, and those that show things.

use super::{Folder, TRIPLE, USES_TRIPLE};
use insta::assert_snapshot;
use std::{collections::BTreeMap, fs, process::Command};

#[test]
fn a_new_crate_has_its_generated_code_and_no_stub() {
    let folder = Folder::new();
    folder.run("new my-ops --git https://example.org/a\"b", 0);
    let read = |name: &str| fs::read_to_string(folder.0.path().join("my-ops").join(name)).unwrap();
    assert!(read("Cargo.toml").contains(r#"opsmith = { git = "https://example.org/a\"b" }"#));
    assert!(read("src/ops/my_ops/swi_glu.rs").contains("pub fn swi_glu"));
    assert!(!read("src/ops/kernels/my_ops/running_max.rs").contains("not_implemented"));
    folder.run("gen my-ops/ops/my_ops.op --out my-ops/src/ops --check", 0);
}

#[test]
fn new_harms_nothing_and_leaves_nothing_when_it_refuses() {
    let folder = Folder::new().with("taken", "mine");
    let entries = || folder.0.path().read_dir().unwrap().count();
    let before = entries();
    assert!(folder.run("new taken", 1).contains("already exists"));
    assert!(folder.run("new .", 1).contains("does not end in a name"));
    for name in ["match", "ir", "dtypes", "bindings", "build", "2d", "é"] {
        assert!(folder.run(&format!("new {name}"), 1).contains("cannot name a crate"), "{name}");
    }
    assert!(folder.run("new fine --path nowhere", 1).contains("no checkout of opsmith"));
    assert_eq!(entries(), before);
}

#[test]
fn new_says_what_is_in_its_way_and_takes_a_folder_for_a_repository() {
    let folder = Folder::new();
    fs::create_dir_all(folder.0.path().join("clone/.git")).unwrap();
    assert!(folder.run("new clone", 1).contains("holds `.git`"));
    folder.run("new fine --git clone", 0);
    let manifest = fs::read_to_string(folder.0.path().join("fine/Cargo.toml")).unwrap();
    assert!(manifest.contains(r#"git = "file:///"#), "{manifest}");
}

#[test]
fn a_folder_stands_for_its_visible_definitions() {
    let folder = Folder::new();
    fs::create_dir(folder.0.path().join("ops")).unwrap();
    assert!(folder.run("doc ops", 1).contains("define no op"));
    let folder = folder.with("ops/t.op", TRIPLE).with("ops/._t.op", "\0\u{5}");
    assert!(folder.run("gen", 1).contains("there is no opsmith.yaml"));
    folder.run("gen ops", 0);
    assert!(folder.run("doc ops", 0).contains("Triple"));
}

const MARKUP: &str = "dialect demo;
    /// Halves <script>`a | b`</script> [x](javascript:y).
    Halve<T: {f32, complex64}>(
        /// A | B, <b>bold</b>.
        x: T[n],
    ) -> (y: T[n]) { x / 2 }
    Opaque(x: f32) -> (y: f32);";

#[test]
fn a_reference_keeps_prose_as_text() {
    let folder = Folder::new().with("demo.op", MARKUP);
    assert_snapshot!(folder.run("doc demo.op", 0));
    folder.run("doc demo.op -o demo.html", 0);
    let html = fs::read_to_string(folder.0.path().join("demo.html")).unwrap();
    assert!(html.contains("Halves &lt;script&gt;<code>a | b</code>"), "{html}");
    assert!(!html.contains("<b>") && !html.contains("href=\"javascript"), "{html}");
}

#[test]
fn a_picture_shows_types_and_regions() {
    let program = r#"func.func @main(%x: tensor<2xf32>) -> tensor<*xf32> {
        %y = "lab.hold"() ({
          %n = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<*xf32>
          "lab.give"(%n) : (tensor<*xf32>) -> ()
        }) {note = "a \"b\" \\N &amp;"} : () -> tensor<*xf32>
        return %y : tensor<*xf32>
    }"#;
    let folder =
        Folder::new().with("p.mlir", program).with("t.op", TRIPLE).with("t.pbtxt", USES_TRIPLE);
    assert_snapshot!(folder.run("draw p.mlir", 0));
    assert!(folder.run("draw t.pbtxt", 0).contains("mistyrose"), "an unknown op is red");
    assert!(!folder.run("draw t.pbtxt --ops t.op", 0).contains("mistyrose"));
}

#[test]
fn completions_know_the_commands() {
    assert!(Folder::new().run("completions bash", 0).contains("--strict"));
}

#[test]
fn each_command_has_an_example_in_its_help() {
    let folder = Folder::new();
    let help = folder.run("--help", 0);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands =
        listed.map_while(|line| line.split_whitespace().next()).filter(|it| *it != "help");
    let commands: Vec<_> = commands.collect();
    assert!(commands.contains(&"completions"), "{help}");
    for command in commands {
        let help = folder.run(&format!("{command} --help"), 0);
        let examples = help.split_once("Example").unwrap_or_default().1;
        assert!(examples.contains(&format!("opsmith {command}")), "{help}");
    }
}

#[test]
fn a_bare_op_that_steers_a_program_does_not_run() {
    let dialect = r#"include "mlir/IR/OpBase.td"
        include "mlir/Interfaces/SideEffectInterfaces.td"
        def Lab : Dialect { let name = "lab"; }
        def EndOp : Op<Lab, "end", [Pure, Terminator]>;
        def HoldOp : Op<Lab, "hold", [Pure]> { let regions = (region AnyRegion:$body); }
        def RestOp : Op<Lab, "rest", [Pure]>;"#;
    let folder = Folder::new().with("lab.td", dialect);
    assert!(folder.run("doc lab.td", 0).contains("3 ops; 1 can run."));
    assert!(folder.run("ops --ops lab.td", 0).contains("lab.hold\n  runs: no dtype"));
}

/// The system kills a process in the middle of writing a file that grows past a limit.
#[cfg(unix)]
#[test]
fn an_interrupted_gen_spoils_no_file_and_the_next_one_tidies_up() {
    let folder = Folder::new().with("t.op", TRIPLE);
    folder.run("gen t.op --out out", 0);
    let folder = folder.with("out/demo/.notes", "mine").with("t.op", &TRIPLE.replace('3', "4"));
    let contents = || {
        let paths =
            folder.0.path().join("out/demo").read_dir().unwrap().map(|it| it.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect::<BTreeMap<_, _>>()
    };
    let before = contents();

    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -c 0; ulimit -f 1; exec "$0" gen t.op --out out"#]);
    let status = limited.arg(env!("CARGO_BIN_EXE_opsmith")).current_dir(&folder.0).status();
    assert_eq!(status.unwrap().code(), None, "it must have been killed");
    let mut after = contents();
    assert_eq!(after.extract_if(.., |path, _| !before.contains_key(path)).count(), 1);
    assert_eq!(after, before);

    folder.run("gen t.op --out out", 0);
    assert!(contents().keys().eq(before.keys()) && contents() != before);
}
