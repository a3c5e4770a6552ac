use super::*;
use crate::tablegen::Loader;
use opsmith_model::ods::{Effect, EffectKind};
use opsmith_model::{
    ArgType, Arity, AttrDef, AttrKind, AttrValue, DType, Derivation, OpDef, Property, Real, Shape,
    Side, Tensor, Trait, Type,
};
use opsmith_syntax::Source;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn case(name: &str) -> Result<Vec<Located>, Diagnostics> {
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/ods/cases").join(name), &[])
}

fn checked(ops: Vec<Located>) -> Result<Vec<OpDef>, Diagnostics> {
    ops.into_iter().map(|op| op.check().or(op.def)).collect()
}

fn defs(name: &str) -> Vec<OpDef> {
    case(name).and_then(checked).unwrap()
}

fn from_text(text: &str) -> Result<Vec<OpDef>, Diagnostics> {
    checked(ops(&Loader::default().evaluate_source(Source::new("test.td", text))?)?)
}

fn from_op(text: &str) -> Vec<OpDef> {
    opsmith_syntax::op::read(&Source::new("test.op", text)).and_then(checked).unwrap()
}

fn with_base(text: &str) -> Result<Vec<OpDef>, Diagnostics> {
    from_text(&format!("include \"tensorflow/compiler/mlir/tensorflow/ir/tf_op_base.td\"\n{text}"))
}

#[test]
fn tensorflow_style_equals_the_same_ops_in_op_form() {
    let expected = from_op(
        r#"dialect tf;
        REGISTER_OP("Relay").Input("inputs: Tinputs").Output("outputs: Toutputs")
            .Attr("Tinputs: list(type) >= 0").Attr("Toutputs: list(type) >= 0").Attr("module: string");
        REGISTER_OP("Blend").Input("x: T").Input("y: T").Output("z: T").SetIsCommutative()
            .Attr("T: {double, float, complex64}").Attr("weight: float = 1e-7")
            .Attr("mode: {'near', 'far'} = 'far'");
        Soften<T: {f32, f64}>(x: T[..s]) -> (y: T[..s]);
        REGISTER_OP("Weave").Input("order: Tidx").Input("keys: N * string").Input("values: N * T")
            .Output("woven: T").Output("inverse: Tidx").Output("done: bool").SetIsStateful()
            .Attr("N: int >= 0").Attr("T: type").Attr("Tidx: {int32, int64}")
            .Attr("steps: list(int) >= 2 = [1, -1]").Attr("shapes: list(shape) >= 1")
            .Attr("width: int >= 3").Attr("merge: func");
        REGISTER_OP("Mirror").Input("input: T").Output("output: T").Attr("T: list(type) >= 0");"#,
    );
    let found = defs("tensorflow.td");
    for (found, expected) in found.iter().zip(&expected) {
        assert_eq!(found.signature(), expected.signature());
    }
    assert_eq!(found[2], expected[2]);
    assert_eq!(found[0].inputs[0].doc, "What it is given.");
    assert_eq!(found[1].outputs[0].shape.as_ref().unwrap().to_string(), "[..broadcast(a, b)]");
    assert_eq!(found[3].inputs[0].shape.as_ref().unwrap().to_string(), "[_]");
}

#[test]
fn effects_and_derived_shapes_are_kept() {
    let pop = defs("tensorflow.td").pop().unwrap();
    let effect = |kind, resource: &str| Effect { kind, resource: resource.into() };
    assert_eq!(pop.effects, [effect(EffectKind::Write, "Recv")]);
    assert_eq!(
        pop.inputs[0].effects,
        [effect(EffectKind::Read, "Stack"), effect(EffectKind::Write, "Stack")]
    );
    assert_eq!(
        pop.attrs[0].derived,
        Some(Derivation { side: Side::Output, group: 0, property: Property::Shapes })
    );
}

#[test]
fn an_argument_that_two_attrs_could_type_takes_neither() {
    let text = r#"def Op2 : TF_Op<"Two"> {
        let arguments = (ins TF_Tensor:$a, TF_Tensor:$b, TF_Tensor:$c);
        TF_DerivedOperandTypeAttr A = TF_DerivedOperandTypeAttr<0>;
        TF_DerivedOperandTypeAttr B = TF_DerivedOperandTypeAttr<1>;
    }"#;
    let ty = with_base(text).unwrap()[0].inputs[2].ty.clone();
    assert!(matches!(ty, ArgType::Constraint(it) if it.tensor_of == Some(Vec::new())));
    let tied = text.replace(r#""Two""#, r#""Two", [TF_AllTypesMatch<["b", "c"]>]"#);
    assert_eq!(with_base(&tied).unwrap()[0].inputs[2].ty, ArgType::Attr("B".into()));
}

#[test]
fn a_dialect_keeps_its_enums_regions_and_traits() {
    let [bake, turn] = &defs("dialect.td")[..] else { panic!("two ops") };
    let exact = |arg: &opsmith_model::ArgDef| match &arg.ty {
        ArgType::Constraint(constraint) => constraint.exact.clone(),
        _ => None,
    };
    assert_eq!(exact(&bake.inputs[1]), Some(Type::Foreign("!lab.tag".into())));
    assert_eq!(exact(&bake.outputs[0]), Some(Type::Foreign("index".into())));
    assert_eq!(bake.inputs[1].arity, Arity::Nested("sizes".into()));
    let defaults: Vec<_> = bake.attrs.iter().filter_map(|attr| attr.default.clone()).collect();
    assert_eq!(
        defaults,
        [AttrValue::Int(4), AttrValue::Foreign("kMinutes".into()), AttrValue::Bool(false)]
    );
    assert_eq!(bake.attrs[1].ods.as_ref().unwrap().cases, [("low".into(), 0), ("high".into(), 4)]);
    assert_eq!(bake.regions.iter().map(|it| it.variadic).collect::<Vec<_>>(), [false, true]);
    assert_eq!(bake.successors[0].name, "next");
    let traits: Vec<_> =
        bake.ods_traits.iter().map(|it| format!("{}{:?}", it.name, it.params)).collect();
    assert_eq!(traits, ["IsolatedFromAbove[]", "HasParent[\"OvenOp\"]", "CppVerifier[]"]);
    assert_eq!(*turn, from_op("dialect lab; turn(x: f32[..s]) -> (y: f32[..s]);")[0]);
}

#[test]
fn defaults_are_read_from_cpp() {
    let attrs = defs("defaults.td").remove(0).attrs;
    let describe = |attr: &AttrDef| match &attr.default {
        Some(default) => format!("{} = {default}", attr.name),
        None => format!("{}{}", attr.name, if attr.optional { "?" } else { "" }),
    };
    let found: Vec<_> = attrs.iter().map(describe).collect();
    assert_eq!(found, ["axis = -2", "edge = \"wrap\"", "steps = [1, 3]", "limit?", "width"]);
}

#[test]
fn a_syntax_error_in_a_let_block_is_on_its_own_line() {
    let span = case("diag.td").unwrap_err().0.remove(0).span.unwrap();
    assert_eq!((span.line(), span.text()), (4, "="));
}

#[test]
fn groups_keep_their_sizes() {
    use Arity::*;
    let arities = |def: &OpDef| def.inputs.iter().map(|arg| arg.arity.clone()).collect::<Vec<_>>();
    let (mix, zip) = (&defs("segments.td")[0], &defs("same_size.td")[0]);
    assert_eq!(arities(mix), [One, Variadic, Optional, Variadic]);
    assert_eq!(arities(zip), [One, Variadic, One, One, Variadic]);
    assert!(mix.has(Trait::AttrSizedOperandSegments) && zip.has(Trait::SameVariadicOperandSize));
}

#[test]
fn names_and_prose_are_kept_as_written() {
    let names = |file| defs(file).iter().map(OpDef::full_name).collect::<Vec<_>>();
    assert_eq!(names("collide.td"), ["lab.tag", "lab.row.sum", "lab.row_sum"]);
    assert_eq!(names("keywords.td"), ["lab.match", "lab.3x3.blur"]);
    assert_eq!(defs("keywords.td")[0].inputs[0].name, "self");
    let fold = &defs("docs.td")[0];
    assert_eq!(fold.summary, "Folds a \"strip\" of tensor<4xf32>");
    assert!(fold.description.starts_with("Reads x[i] and stops at a */ marker.\n\n    out(i) :="));
}

#[test]
fn faults_point_at_the_users_own_text() {
    let marked = |body: &str| {
        let error =
            with_base(&format!("def A : TF_Op<\"A\"> {{ {body} }}")).unwrap_err().0.remove(0);
        let span = error.span.unwrap();
        assert_eq!(span.source.name, "test.td");
        span.text().to_owned()
    };
    assert_eq!(
        marked("TF_DerivedOperandTypeAttr T = TF_DerivedOperandTypeAttr<3>;"),
        "TF_DerivedOperandTypeAttr<3>"
    );
    assert_eq!(marked("let arguments = (ins I32:$x); let results = (outs I32:$x);"), "x");
    assert_eq!(marked("let results = (outs I32Attr:$count);"), "$count");
    assert_eq!(marked("let arguments = (outs);"), "(outs)");
    assert_eq!(marked("let arguments = (ins Variadic<I32Attr>:$x);"), "I32Attr");
}

#[test]
fn endless_constraints_are_refused() {
    let op = "def A : TF_Op<\"A\"> { let arguments = (ins Type<P>:$x); }";
    let doubled =
        "defvar P = !foldl(!cast<Pred>(CPred<\"a\">), !range(60), p, n, Or<[p, Neg<p>]>);";
    for pred in ["def P : And<[]> { let children = [P]; }", doubled] {
        let errors = with_base(&format!("{pred}\n{op}")).unwrap_err();
        assert!(errors.0[0].message.contains("past the limit"), "{errors}");
    }
}

#[test]
fn printed_ops_read_back() {
    for file in
        ["collide.td", "defaults.td", "docs.td", "keywords.td", "same_size.td", "segments.td"]
    {
        let written = defs(file);
        assert_eq!(from_text(&print(&written)).unwrap(), written, "{file}");
    }
    let written = from_op(
        r#"dialect tf;
        /// Picks "one" }] of two.
        Pick<T: {f32, i32}>(t: T[..a], e: T[..b]) -> (operands: T[..broadcast(a, b)]);
        REGISTER_OP("Deal").Input("deck: Ref(T)").Input("jokers: players * float")
            .Input("notes: list").Output("hands: players * T").Attr("T: {float}")
            .Attr("players: int >= 0").Attr("list: list(type) >= 0").SetIsStateful();"#,
    );
    let text = print(&written);
    insta::assert_snapshot!(text[text.find("def TF_PickOp").unwrap()..]);
    assert_eq!(from_text(&text).unwrap(), written);
}

fn value() -> impl Strategy<Value = (AttrKind, AttrValue)> {
    let dims = prop::option::of(prop::collection::vec(prop::option::of(0..9i64), 0..3));
    let bytes = || prop::collection::vec(any::<u8>(), 0..9);
    prop_oneof![
        any::<i64>().prop_map(|it| (AttrKind::Int, AttrValue::Int(it))),
        prop::num::f32::ANY.prop_map(|it| (AttrKind::Float, AttrValue::Float(Real(it.into())))),
        prop::num::f64::ANY.prop_map(|it| (AttrKind::Double, AttrValue::Float(Real(it)))),
        bytes().prop_map(|it| (AttrKind::String, AttrValue::String(it.into()))),
        bytes().prop_map(|it| (
            AttrKind::Tensor,
            AttrValue::Tensor(Box::new(Tensor::vector(it).into_dyn()))
        )),
        dims.prop_map(|it| (AttrKind::Shape, AttrValue::Shape(Box::new(Shape::from(it))))),
        prop::sample::select(DType::ALL).prop_map(|it| (AttrKind::Type, AttrValue::Type(it))),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn values_come_back_from_cpp((kind, value) in value(), copies in 0..3usize) {
        for (list, value) in [(false, value.clone()), (true, AttrValue::List(vec![value; copies]))] {
            let text = cpp::print(&value, kind).unwrap();
            prop_assert_eq!(cpp::parse(&text, kind, list), Some(value), "{}", text);
        }
    }
}
