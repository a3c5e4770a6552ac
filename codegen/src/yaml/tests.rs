use super::*;
use opsmith_model::{AttrDef, AttrKind, AttrValue, OpDef};
use opsmith_syntax::{Diagnostics, Source, op};
use proptest::prelude::*;

fn defs(text: &str) -> Result<Vec<OpDef>, Diagnostics> {
    let (ops, _) = read(&Source::new("test.yaml", text), "tf")?;
    Ok(ops.into_iter().map(|op| op.def).collect())
}

#[test]
fn every_key_prints_as_it_was_written() {
    let text = include_str!("sample.yaml");
    assert_eq!(print(&defs(text).unwrap()), text);
}

#[test]
fn lists_in_brackets_need_no_quotes() {
    let yaml = "
ops:
  Join:
    inputs:
      values: [T; N]
    outputs:
      y: {type: T, shape: [2, ..broadcast(a, b)]}
    attrs: {T: Float, N: int >= 2, axes: [int]}
";
    let op = "dialect tf;
        Join<T: Float, const N: 2..>(values: [T; N]; axes: [int]) -> (y: T[2, ..broadcast(a, b)]);";
    assert_eq!(defs(yaml).unwrap()[0], op::read(&Source::new("", op)).unwrap()[0].def);
}

#[test]
fn each_bad_op_is_reported_at_its_line() {
    let text = "\
ops:
  Ä:
    sumary: x
  B:
    traits: [statefull]
  C:
    attrs:
      T: {f32, i32}
  D:
    attrs:
      n: itn
  E:
    inputs:
      x: f32
      x: f64
  F:
    regions:
    - {name: r, varadic: true}
  G:
    inputs:
    - x: f32
  H:
    outputs:
      y: {type: T, shape: 'T[n]'}
";
    insta::assert_snapshot!(defs(text).unwrap_err());
}

#[test]
fn faults_point_inside_a_block_of_text() {
    let text = "ops: # é\n  Ä:\n    summary: é é\n    description: |\n      é\n    body: |\n      let y = 1;\n      y + zed\n";
    let (ops, _) = read(&Source::new("", text), "tf").unwrap();
    assert_eq!(ops[0].parts[0].1.find_word("zed").map(|it| it.range.start), text.find("zed"));
}

#[test]
fn files_past_a_limit_or_from_the_future_are_refused() {
    let tenfold = |n| format!("- &a{} [{}]\n", n + 1, format!("*a{n}, ").repeat(10));
    let bomb = format!("- &a0 {}\n", "x".repeat(99)) + &(0..9).map(tenfold).collect::<String>();
    for (text, message) in [
        ("version: 2\nfuture: true", "unknown version 2"),
        ("# é\nops:\n  A: [int] = 3", "test.yaml:3:12"),
        (&"[".repeat(100_000), "limit"),
        (&"- ".repeat(10_000), "limit of 128"),
        (&r#"["]", "#.repeat(100_000), "limit"),
        ("ops:\n  A: {}\n\0  B: {}", "test.yaml:3:1"),
        ("ops: {A: {where: !flag }}", "tag"),
        (&bomb, "aliases"),
    ] {
        let error = defs(text).unwrap_err().to_string();
        assert!(error.contains(message), "{message}: {}", &error[..error.len().min(400)]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_stays_text(text in r#"[ \t\r\n:#'"\\~\[{&*!|>.e01xé\u{85}\u{feff}-]{1,12}|null|true|\.inf"#) {
        let default = Some(AttrValue::String(text.as_str().into()));
        let attr = AttrDef { default, doc: text.clone(), ..AttrDef::new(&text, AttrKind::String) };
        let written = [OpDef { description: text.clone(), attrs: vec![attr], ..OpDef::new(&text, &text) }];
        prop_assert_eq!(defs(&print(&written))?, written);
    }
}
