//! The commands that start a project, and those that show things.

use super::{Folder, TRIPLE, USES_TRIPLE};
use insta::assert_snapshot;
use std::fs;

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
    assert!(folder.run("new match", 1).contains("`match` cannot name a crate"));
    assert!(folder.run("new fine --path nowhere", 1).contains("no checkout of opsmith"));
    assert_eq!(entries(), before);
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
