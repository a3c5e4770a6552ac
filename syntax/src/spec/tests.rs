use super::*;
use opsmith_model::{ArgType, Arity, AttrValue, DType, OpDef, Real, ShapeFn, Tensor, Trait};
use proptest::prelude::*;

fn chain(calls: &[(&str, &str)]) -> Result<OpDef, Vec<ChainError>> {
    let call = |&(method, arg): &(&str, &str)| {
        let arg = if method == "SetShapeFn" { Argument::Code } else { Argument::Text }(arg.into());
        Call { method: method.into(), args: vec![arg] }
    };
    interpret("test", "Op", &calls.iter().map(call).collect::<Vec<_>>()).map(|chain| chain.def)
}

fn default(spec: &str) -> AttrValue {
    chain(&[("Attr", spec)]).unwrap().attrs.remove(0).default.unwrap()
}

#[test]
fn arguments_imply_minimums_and_state() {
    let def = chain(&[
        ("Input", "same: N * T"),
        ("Input", "mixed: Tinputs"),
        ("Output", "out: Ref( Toutputs )"),
        ("Output", "handles : M*resource"),
        ("Attr", "N: int >= 2"),
        ("Attr", "M: int"),
        ("Attr", "T: {float32, int32, quantizedtype, float,}"),
        ("Attr", "Tinputs: list(type) >= 0"),
        ("Attr", "Toutputs: list(type)"),
    ])
    .unwrap();
    let minimums: Vec<_> = def.attrs.iter().map(|attr| attr.minimum).collect();
    assert_eq!(minimums, [Some(2), Some(1), None, Some(0), Some(1)]);
    assert_eq!(
        def.attrs[2].dtypes,
        [&[DType::F32, DType::I32], DType::QUANTIZED, &[DType::F32]].concat()
    );
    assert_eq!(def.inputs[0].arity, Arity::Counted("N".into()));
    assert_eq!(def.outputs[0].ty, ArgType::List("Toutputs".into()));
    assert!(def.outputs[0].is_ref && def.has(Trait::Stateful));
    assert_eq!(def.check(), []);
}

#[test]
fn defaults_are_protobuf_text() {
    assert_eq!(default("a: float = 1e-7"), AttrValue::Float(Real(1e-7f32.into())));
    assert_eq!(default("a: float = -inf"), AttrValue::Float(Real(f64::NEG_INFINITY)));
    assert_eq!(default("a: float = 3"), AttrValue::Float(Real(3.0)));
    assert_eq!(default("a: int = 010 # ten"), AttrValue::Int(10));
    assert_eq!(default(r"a: string = 'a\'b\n\xff'"), AttrValue::String(b"a'b\n\xff".into()));
    assert_eq!(default("a: list(int) = []"), AttrValue::List(Vec::new()));
    assert_eq!(default("a: list(type) = [DT_HALF, 3]").to_string(), "[f16, i32]");
    let shapes = "a: list(shape) = [{}, {unknown_rank: true}, {dim {size: 2} dim: <size: -1>}]";
    assert_eq!(default(shapes).to_string(), "[[], [..], [2, ?]]");
    let tensor = "a: tensor = {dtype: DT_INT8 tensor_shape {dim {size: 3}} int_val: [9, -4]}";
    assert_eq!(default(tensor), AttrValue::Tensor(Tensor::vector([9i8, -4, -4]).into_dyn().into()));
    let AttrValue::Func(func) = default("a: func = {name: 'f' attr {key: 'k' value {i: 1}}}")
    else {
        panic!("not a function");
    };
    assert_eq!((&*func.name, &func.attrs["k"]), ("f", &AttrValue::Int(1)));
}

#[test]
fn a_doc_is_split_among_the_parts() {
    let doc = "\nAdds.  \n\nFirst.\n Note: prose.\n\nx: One,\n    two,\n   three.\n\nn:\n";
    let def = chain(&[("Doc", doc), ("Input", "x: float"), ("Attr", "n: int")]).unwrap();
    assert_eq!((&*def.summary, &*def.description), ("Adds.", "First.\n Note: prose."));
    assert_eq!((&*def.inputs[0].doc, &*def.attrs[0].doc), ("One,\n two,\nthree.", ""));
}

#[test]
fn shape_functions_become_rules_where_they_fit() {
    let with = |first: &str, function: &str| {
        let attrs = [("Attr", "N: int"), ("Attr", "keep_dims: bool")];
        let args = [("Input", first), ("Input", "b: int32"), ("Output", "s: float")];
        chain(&[&attrs[..], &args, &[("SetShapeFn", function)]].concat()).unwrap()
    };
    let output = |first, function| {
        let def = with(first, function);
        assert_eq!(def.check(), []);
        def.outputs[0].shape.as_ref().unwrap().to_string()
    };
    assert_eq!(output("x: float", "::tf::shape_inference :: UnchangedShape"), "[..s_]");
    assert_eq!(output("x: float", "&ScalarShape"), "[]");
    assert_eq!(output("x: float", "BroadcastBinaryOpShapeFn"), "[..broadcast(a, b_)]");
    assert_eq!(output("x: float", "ReductionShape"), "[..reduce(s_, value(b), keep_dims)]");
    assert_eq!(output("x: N * float", "ConcatV2Shape"), "[..concat(shapes(x), value(b))]");
    for (first, function) in [("x: N * float", "UnchangedShape"), ("x: float", "MatMulShape")] {
        assert_eq!(with(first, function).shape_fn, Some(ShapeFn::Cpp(function.into())));
    }
}

#[test]
fn errors_name_the_bytes_at_fault() {
    let deep = format!("a: shape = {}", "{ dim ".repeat(100_000));
    let cases = [
        ("Attr", " a: int"),
        ("Attr", "a int"),
        ("Attr", "a:"),
        ("Attr", "a: strng"),
        ("Attr", "a: int64"),
        ("Attr", "a: list(int"),
        ("Attr", "a: int > 2"),
        ("Attr", "a: int >= x"),
        ("Attr", "half: int"),
        ("Attr", "a: {}"),
        ("Attr", "a: {f32}"),
        ("Attr", "a: {float int32}"),
        ("Attr", "a: {'x', float}"),
        ("Attr", "a: {'x}"),
        ("Attr", "a: {float8_e5m2}"),
        ("Attr", "a: int ="),
        ("Attr", "a: int = 0x10"),
        ("Attr", "a: float = 1.0f"),
        ("Attr", "a: type = float"),
        ("Attr", "a: string = SAME"),
        ("Attr", r"a: string = 'é\q'"),
        ("Attr", "a: list(int) = 1"),
        ("Attr", "a: list(int) = [1,]"),
        ("Attr", "a: shape = { dims { size: 1 } }"),
        ("Attr", "a: tensor = { dtype: 1 tensor_shape { dim { size: 999999 } } }"),
        ("Attr", &deep),
        ("Input", "X: float"),
        ("Input", "x: flaot"),
        ("Input", "x: T"),
        ("Input", "x: float_ref"),
        ("Input", "x: 2 * float"),
        ("Input", "x: Ref(float"),
        ("Input", "x: float, y: float"),
        ("Doc", "Adds.\nNote: quickly."),
    ];
    let report = cases.map(|(method, spec)| match &chain(&[(method, spec)]).unwrap_err()[..] {
        [ChainError { site: Site::Text(0, bytes), message, help }] => {
            let (before, help) = (&spec[..bytes.start], help.as_deref().unwrap_or("-"));
            format!("{before:.40}«{}»\n    {message}\n    {help}", &spec[bytes.clone()])
        }
        errors => panic!("{spec}: {errors:?}"),
    });
    insta::assert_snapshot!(report.join("\n"));
}

#[test]
fn each_fault_is_reported_once() {
    let calls =
        [("Input", "x: T"), ("Attr", "T: typ"), ("Ouput", ""), ("Doc", "A.\nT: B."), ("Doc", "")];
    let sites: Vec<_> = chain(&calls).unwrap_err().into_iter().map(|error| error.site).collect();
    assert_eq!(sites, [Site::Text(1, 3..6), Site::Method(2), Site::Method(4)]);
}

fn seeded() -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    ProptestConfig { rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_error_lies_inside_its_string(
        spec in r#"a: (list\()?(string|shape|tensor|func|\{)\)? ?=?([{}<>\[\],:'"\\# é]|dim|x|1){0,12}"#,
    ) {
        for error in chain(&[("Attr", &spec)]).err().into_iter().flatten() {
            prop_assert!(matches!(error.site, Site::Text(0, bytes) if spec.get(bytes.clone()).is_some()));
        }
    }
}
