//! What is wrong with a body, a gradient or a rewrite is said where it stands.

use opsmith_codegen::load::Sources;
use std::fmt::Write;

/// The text at fault and the message, for the first error in a file of these ops.
fn first_error(ops: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("lab.op");
    std::fs::write(&file, format!("dialect lab;\n{ops}")).unwrap();
    let errors = Sources { files: vec![file], ..Sources::default() }.load().expect_err(ops);
    let error = &errors.0[0];
    let span = error.span.as_ref().unwrap();
    let (text, range) = (&span.source.text, &span.range);
    let line = text[..range.start].rsplit('\n').next().unwrap();
    let help = error.help.as_deref().unwrap_or_default();
    format!("{line}«{}»\n    {}; {help}\n", span.text(), error.message)
}

#[test]
fn each_mistake_has_its_place() {
    let bodies = [
        "Maen(x, 0)",
        "mean(x, 0) + Neg(x)",
        "Mean(x, 0) + Mean(x)",
        "Mean(x, 0; keep_dim = true)",
        "Mean(x, 0, keep_dims = true)",
        "Mean(x, 0; keep_dims = 1)",
        "Mean(x, 0; keep_dims = true, keep_dims = true)",
        "MirrorPad(x, [[1, 1]]; mode = \"WRAP\")",
        "Split(0, x)",
        "Neg(x) * Neg(z)",
        "x * ArgMax(x, 0)",
        "ArgMax(x, 0)",
        "Mean(x, x)",
        "Neg(TopKV2(x, 1))",
        "let (a, b, c) = TopKV2(x, 1); a",
        "(Neg(x), x)",
        "CheckNumerics(x; message = \"\")",
        "Neg(x) + F(x)",
    ];
    let clauses = [
        "gradient |g, h| g;",
        "gradient |g| (g, g);",
        "gradient |g| g * w;",
        "gradient |g| g > y;",
        "gradient |g| g; gradient |g| g;",
        "gradient |g| g G(x: f32);",
        "rewrite Neg(Neg(x)) => x;",
        "rewrite F(x + 1) => x;",
        "rewrite F(F(x)) => y;",
        "rewrite F(F(x)) x;",
    ];
    let mut report = String::new();
    for rest in bodies
        .map(|it| format!(" {{ {it} }}"))
        .into_iter()
        .chain(clauses.map(|it| format!("; {it}")))
    {
        report += &first_error(&format!("F<T: Float>(x: T) -> (y: T)\n{rest}"));
    }
    insta::assert_snapshot!(report);
}

#[test]
fn expansion_is_bounded() {
    let chain = |len: usize, body: &dyn Fn(usize) -> String| {
        let mut ops = "Op0(x: f32) -> (y: f32) { Neg(x) }\n".to_owned();
        (0..len).for_each(|at| {
            writeln!(ops, "Op{}(x: f32) -> (y: f32) {{ {} }}", at + 1, body(at)).unwrap()
        });
        first_error(&ops)
    };
    assert!(chain(40, &|at| format!("Op{at}(x)")).contains("limit of 16 composite ops"));
    assert!(chain(15, &|at| format!("Op{at}(Op{at}(x))")).contains("limit of 10000 parts"));
    assert!(
        chain(9, &|at| format!("Op{at}(x){}", " + x".repeat(50))).contains("limit of 192 levels")
    );
    let cycle = "A(x: f32) -> (y: f32) { B(x) }\nB(x: f32) -> (y: f32) { A(x) }";
    assert!(first_error(cycle).contains("lab.A calls lab.B calls lab.A"));
}
