use super::*;
use opsmith_syntax::Source;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::fs;

const OPERATORS: &str = include_str!("cases/operators.td");
const STATEMENTS: &str = include_str!("cases/statements.td");

fn run(text: &str) -> Result<Records, Diagnostics> {
    Loader::default().evaluate_source(Source::new("test.td", text))
}

fn printed(records: &Records) -> String {
    records.defs().map(|def| format!("{def:?}")).collect()
}

/// Each error as `line: marked text: message`.
fn errors(text: &str) -> Vec<String> {
    let brief = |error: &opsmith_syntax::Diagnostic| {
        let span = error.span.as_ref().unwrap();
        format!("{}: {}: {}", span.line(), span.text(), error.message)
    };
    run(text).unwrap_err().0.iter().map(brief).collect()
}

// The `records` conformance suite holds these two files to LLVM's answers.
#[test]
fn operators_fold() {
    insta::assert_snapshot!(printed(&run(OPERATORS).unwrap()));
}

#[test]
fn statements_expand() {
    let records = run(STATEMENTS).unwrap();
    insta::assert_snapshot!(printed(&records));
    assert_eq!(records.dumps().map(|(_, text)| text).collect::<Vec<_>>(), ["racked 4"]);
}

#[test]
fn json_has_the_layout_of_llvm() {
    let text =
        "class A; class B;\ndef x : A { field bits<1> b; bits<1> c = b; dag d = (x:$n 1:$a, ?); }";
    let json: serde_json::Value = serde_json::from_str(&run(text).unwrap().to_json()).unwrap();
    let expected = serde_json::json!({
        "!instanceof": { "A": ["x"], "B": [] },
        "!tablegen_json_version": 1,
        "x": {
            "!anonymous": false, "!fields": ["b"], "!locs": ["test.td:2"], "!name": "x",
            "!superclasses": ["A"],
            "b": [null],
            "c": [{ "kind": "varbit", "var": "b", "index": 0, "printable": "b{0}" }],
            "d": {
                "kind": "dag", "name": "n", "args": [[1, "a"], [null, null]],
                "operator": { "kind": "def", "def": "x", "printable": "x" },
                "printable": "(x:$n 1:$a, ?)",
            },
        },
    });
    assert_eq!(json, expected);
}

#[test]
fn syntax_errors_are_in_words_and_all_at_once() {
    let text = "def a { int x = ; }\ndef b { int y = 1 }\nclass C<int n {}\ndef d { string s = \"open; }\ndef e {";
    insta::assert_snapshot!(run(text).unwrap_err());
}

#[test]
fn errors_are_all_reported_without_echoes() {
    let text = r#"class Pump<int speed> { int rate = speed; assert !gt(rate, 0), "too slow"; }
        def a : Pmup<1>;
        def echo { Pump p = a; }
        def b : Pump<"fast">; // A comment is no part of the span.
        def c : Pump<1> { let rtae = 2; let rate = !add(1, "é" /* nor this */ ); }
        def d : Pump<0>;
        def e : Pump;
        def f { int x = y; }
        def g { int x; int y = x; }
        def h { int x = [1][3]; bits<2> z = 4; }
        def i { int x = !div(1, 0); int y = !sum(1); }
        def twice; def twice;"#;
    let expected = [
        "2: Pmup: unknown class `Pmup`",
        "4: \"fast\": `speed` has type `int`, but is given `\"fast\"`",
        "5: rtae: `c` has no field `rtae`",
        "5: \"é\": `!add` needs an int, but is given `\"é\"`",
        "1: !gt(rate, 0): assertion failed: too slow",
        "7: Pump: `Pump` needs the argument `speed`",
        "8: y: unknown name `y`",
        "9: x: `y` of `g` cannot be worked out: `x` has no value",
        "10: 4: `z` has type `bits<2>`, but is given `4`",
        "11: !div(1, 0): `!div` is not defined for 0 here",
        "11: !sum: unknown operator `!sum`",
        "12: twice: `twice` is defined twice",
    ];
    assert_eq!(errors(text), expected);
}

#[test]
fn directives_must_balance() {
    assert_eq!(
        errors("#ifdef A\n#else\n#else\n#endif"),
        ["3: #else: no `#ifdef` or `#ifndef` is open for this"]
    );
    assert_eq!(errors("def a;\n#ifndef A\n"), ["2: #ifndef A: this conditional is never closed"]);
}

#[test]
fn an_error_shows_its_chain_of_includes() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text| fs::write(folder.path().join(name), text).unwrap();
    write("main.td", "\ninclude \"middle.td\"");
    write("middle.td", "include \"inner.td\"");
    write("inner.td", "\u{feff}def a;\r\n\tdef b : Missing;\r\n");
    let error = evaluate(&folder.path().join("main.td"), &[]).unwrap_err().0.remove(0);
    let place = |span: &opsmith_syntax::Span| (span.line(), span.text().to_owned());
    assert_eq!(place(&error.span.unwrap()), (2, "Missing".into()));
    let chain: Vec<_> = error.notes.iter().map(|(span, _)| place(span)).collect();
    assert_eq!(chain, [(1, "include \"inner.td\"".into()), (2, "include \"middle.td\"".into())]);

    write("inner.td", "include \"inner.td\"\ninclude \"inner.td\"");
    let errors = evaluate(&folder.path().join("main.td"), &[]).unwrap_err();
    assert!(errors.0[0].message.contains("past the limit"), "{errors}");
}

#[test]
fn include_folders_come_before_the_base_files() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("mlir/IR")).unwrap();
    let header = "#ifdef LOUD\ndef Loud;\n#else\ndef Quiet;\n#endif";
    fs::write(folder.path().join("mlir/IR/OpBase.td"), header).unwrap();
    let mut loader = Loader::new(&[folder.path().into()]);
    for (defines, expected) in [("", "Quiet"), ("#define LOUD", "Loud"), ("", "Quiet")] {
        let source = Source::new("test.td", &format!("{defines}\ninclude \"mlir/IR/OpBase.td\""));
        let records = loader.evaluate_source(source).unwrap();
        assert_eq!(records.defs().map(Def::name).collect::<Vec<_>>(), [expected]);
    }
}

#[test]
fn each_base_file_stands_alone_and_with_the_others() {
    let include = |(name, _): &(&str, &str)| format!("include \"{name}\"\n");
    let mut loader = Loader::default();
    for text in BASE_FILES.iter().map(include).chain([BASE_FILES.iter().map(include).collect()]) {
        let records = loader.evaluate_source(Source::new("test.td", &text)).unwrap();
        assert!(records.def("ins").is_some() || text.contains("PassBase"), "{text}");
    }
}

#[test]
fn runaway_input_is_refused() {
    let deep = |open: &str, close: &str| {
        format!("defvar a = {}1{};", open.repeat(100_000), close.repeat(100_000))
    };
    let doubling =
        |start, step| format!("def op; defvar a = !foldl({start}, !range(64), it, n, {step});");
    let texts = [
        deep("[", "]"),
        deep("!not(", ")"),
        "if 1 then ".repeat(1000) + "def a;",
        doubling("\"x\"", "it # it"),
        doubling("[1]", "it # it"),
        doubling("(op)", "(op it, it)"),
        "def op; defvar a = !foldl((op), !range(1000), it, n, (op it));".into(),
        "class A<int n> { int x = A<!add(n, 1)>.x; } class B { int y = 1; } def a : A<0>;".into(),
        "defvar a = !range(1000000000000);".into(),
        "defvar a = !listsplat(0, 1000000000000);".into(),
        "def a { bits<4000000000> b; }".into(),
        "foreach a = 0...99999 in foreach b = 0...99999 in if 0 then def c;".into(),
    ];
    for text in texts {
        let errors = run(&text).unwrap_err();
        assert!(
            errors.0[0].message.contains("past the limit"),
            "{text:.60}: {}",
            errors.0[0].message
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_text_gives_records_or_a_place(
        text in prop::sample::select(vec![OPERATORS, STATEMENTS]),
        edits in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 1..3),
    ) {
        let mut words: Vec<_> = text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '!').collect();
        for [to, from] in edits {
            let word = *from.get(&words);
            *to.get_mut(&mut words) = word;
        }
        match run(&words.concat()) {
            Ok(records) => prop_assert!(records.to_json().contains("!instanceof")),
            Err(errors) => prop_assert!(errors.to_string().contains("test.td:"), "{errors}"),
        }
    }
}
