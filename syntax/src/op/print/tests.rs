use super::{print, signature};
use crate::{Source, op};
use opsmith_model::{AttrDef, AttrKind, AttrValue, Deprecation, OpDef};
use proptest::prelude::*;

fn read(text: &str) -> Vec<OpDef> {
    op::read(&Source::new("test.op", text)).unwrap().into_iter().map(|op| op.def).collect()
}

#[test]
fn well_laid_out_text_prints_as_it_was_written() {
    let text = include_str!("sample.op");
    assert_eq!(print(&read(text)), text);
}

#[test]
fn a_signature_holds_no_part_of_a_wrapped_mark() {
    let note = "Use another. ".repeat(20);
    let defs = read(&format!("dialect d; #[deprecated(since = 1, note = {note:?})] Old(x: f32);"));
    assert_eq!(signature(&defs[0]).unwrap(), "Old(x: f32);");
}

#[test]
fn a_line_of_spaces_ends_a_summary() {
    let defs = read("dialect d;\n/// Short.\n///  \t\n/// Long.\nA();");
    assert_eq!((&*defs[0].summary, &*defs[0].description), ("Short.", "Long."));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_survives_wrapping(name in ".{0,8}", note in r#"[ a"\\\né]{0,300}"#, bytes: Vec<u8>) {
        let default = Some(AttrValue::String(bytes.into()));
        let defs = [OpDef {
            attrs: vec![AttrDef { default, ..AttrDef::new(&name, AttrKind::String) }],
            deprecation: Some(Deprecation { version: 1, explanation: note }),
            ..OpDef::new(&name, &name)
        }];
        prop_assert_eq!(read(&print(&defs)), defs);
    }
}
