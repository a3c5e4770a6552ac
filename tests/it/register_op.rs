//! `REGISTER_OP` chains pasted into `op!`, through to their builders.

use opsmith::model::{AttrValue, OpDef, ShapeFn};
use opsmith::{Graph, Result, Value, of, op, tf};
use opsmith_syntax::Source;

op! {
    dialect pasted;

    REGISTER_OP("Bundle")
        .Input("same: N * T").Input("mixed: Tinputs")
        .Output("out: Toutputs").Output("count: int32")
        .Attr("N: int >= 2").Attr("T: {float, int32}")
        .Attr("Tinputs: list(type) >= 0").Attr("Toutputs: list(type)");

    REGISTER_OP("Deal")
        .Input("deck: T").Output("hands: players * T").Output("rest: T")
        .Attr("players: int >= 1").Attr("T: type");

    REGISTER_OP("Defaults")
        .Input("x: float").Output("y: float")
        .Attr("tiny: float = 1e-7").Attr("floor: float = -inf").Attr("whole: float = 3")
        .Attr("text: string = 'a\\'b\\n'").Attr("steps: list(int) = []").Attr("needed: list(int)")
}

fn operands(graph: &mut Graph) -> Result<(Value<f32>, Value<i32>)> {
    Ok((tf::placeholder(of::<f32>()).build(graph)?, tf::placeholder(of::<i32>()).build(graph)?))
}

#[test]
fn counts_and_types_follow_from_the_operands() -> Result<()> {
    let graph = &mut Graph::new();
    let (x, n) = operands(graph)?;
    let bundle = pasted::bundle([x, x, x], (n, x), of::<(bool,)>()).build(graph)?;
    let attrs = graph.producer(bundle.count)?.attrs()?;
    let shown = ["N", "T", "Tinputs", "Toutputs"].map(|name| attrs.get(name).unwrap().to_string());
    assert_eq!(shown, ["3", "f32", "[i32, f32]", "[bool]"]);
    pasted::bundle([x, x], (), of::<(bool,)>()).build(graph)?;

    let mixed = [x.into_dyn(), n.into_dyn()];
    for (attr, refusal) in [
        ("N", pasted::bundle([x], (), of::<(bool,)>()).build(graph).err()),
        ("T", pasted::bundle(mixed, (), of::<(bool,)>()).build(graph).err()),
        ("Toutputs", pasted::bundle([x, x], (), of::<()>()).build(graph).err()),
    ] {
        let refusal = refusal.unwrap().to_string();
        assert!(refusal.contains(attr), "{refusal}");
    }
    Ok(())
}

#[test]
fn a_count_of_results_is_required_and_shifts_later_ones() -> Result<()> {
    let graph = &mut Graph::new();
    let deck = operands(graph)?.0;
    let deal: fn(Value<f32>, i64) -> _ = pasted::deal;
    let dealt = deal(deck, 3).build(&mut graph.named("deal"))?;
    assert_eq!((dealt.hands.len(), &*graph.value_name(dealt.rest)?), (3, "deal:3"));
    Ok(())
}

#[test]
fn defaults_survive_into_the_builder() -> Result<()> {
    let graph = &mut Graph::new();
    let x = operands(graph)?.0;
    let y = pasted::defaults(x, &[1]).build(graph)?;
    let attrs = graph.producer(y)?.attrs()?;
    let values =
        ["tiny", "floor", "whole", "text", "steps"].map(|it| attrs.get(it).cloned().unwrap());
    let (text, steps) = (AttrValue::String("a'b\n".into()), AttrValue::List(Vec::new()));
    assert_eq!(values, [1e-7f32.into(), f32::NEG_INFINITY.into(), 3f32.into(), text, steps]);
    Ok(())
}

fn read(chain: &str) -> std::result::Result<OpDef, String> {
    let ops = opsmith_syntax::op::read(&Source::new("test.op", &format!("dialect test;\n{chain}")));
    ops.and_then(|ops| ops[0].check().or(ops[0].def.clone())).map_err(|errors| errors.to_string())
}

#[test]
fn a_pasted_chain_may_hold_cpp() {
    let def = read(
        r#"REGISTER_OP("Po" "ol").Attr(::tensorflow::GetPaddingAttrString())
        .Deprecated(-1, "No").SetShapeFn([](Context* c) { return Pool<2, 3>(c); })"#,
    )
    .unwrap();
    assert_eq!((&*def.name, &*def.attrs[0].name), ("Pool", "padding"));
    assert_eq!(def.deprecation.unwrap().version, -1);
    assert!(matches!(def.shape_fn, Some(ShapeFn::Cpp(code)) if code.contains("return Pool")));
}

#[test]
fn errors_in_a_pasted_chain_quote_the_word() {
    let errors = [
        r#"REGISTER_OP("Oops").Input("rows: widths").Attr("widths: list(int)");"#,
        r#"REGISTER_OP("Slips").Attr("T: {flaot}").Attr(kSpec).Ouput("y: T");"#,
    ];
    insta::assert_snapshot!(errors.map(|chain| read(chain).unwrap_err()).join("\n\n"));
}
