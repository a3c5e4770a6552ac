//! Builders, shape functions and verifiers, from the macro and from the generator.

use crate::generated::{cards, lab};
use crate::refusal;
use insta::assert_snapshot;
use opsmith::ir::{AttrValue, Inferred, ShapeContext, ValueId};
use opsmith::{Context, DType, Dyn, Element, Float, Graph, Handle, Result, Runtime, Shape};
use opsmith::{Shaped, Tensor, Type, Value, of, op, tf};

op! {
    dialect demo;

    SwiGlu<T: Float>(x: T[..a], g: T[..b]; beta: float = 1.0) -> (y: T[..broadcast(a, b)]) {
        x * g * sigmoid(beta * g)
    }

    Gather<const N: 0.., T>(values: [T; N]) -> (first: T);

    #[shape_fn(doubled)]
    Repeat<T>(x: T) -> (y: T);

    REGISTER_OP("Pasted").Input("x: T").Output("y: T").Attr("T: {float, double}").SetShapeFn(UnchangedShape);
}

fn doubled(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let dims = cx.shape("x")?.dims();
    Ok(vec![Shape(dims.map(|dims| dims.iter().map(|dim| dim.map(|it| 2 * it)).collect())).into()])
}

fn input<T: Element>(graph: &mut Graph, shape: impl Into<Shape>) -> Value<T> {
    tf::placeholder(of::<T>()).shape(shape).build(graph).unwrap()
}

fn attr(graph: &Graph, result: impl Into<ValueId>, name: &str) -> Option<AttrValue> {
    graph.producer(result).unwrap().attrs().unwrap().get(name).cloned()
}

fn source(graph: &mut Graph, ty: &str) -> Value {
    lab::source(Type::Foreign(ty.into())).build(graph).unwrap()
}

#[test]
fn a_wrong_shape_names_the_op_the_argument_and_both_shapes() {
    let g = &mut Graph::new();
    let (a, b) = (input::<f32>(g, [2, 3]), input::<f32>(g, [4, 5]));
    assert_snapshot!(refusal(tf::mat_mul(a, b).build(g)), @"tf.MatMul: `b` has shape [4, 5], but must be [k, n] = [3, ?], as `a` has shape [2, 3]");
    assert_snapshot!(refusal(demo::swi_glu(a, b).build(g)), @"demo.SwiGlu: shapes [2, 3] and [4, 5] do not broadcast (`x` has shape [2, 3], `g` has shape [4, 5])");
    assert_eq!(g.ops().len(), 2);
}

#[test]
fn dynamic_values_are_checked_when_built() {
    let g = &mut Graph::new();
    let x = tf::placeholder(DType::F32).build(g).unwrap();
    let n = tf::placeholder(DType::I32).build(g).unwrap();
    assert_snapshot!(refusal(tf::mul(x, n).build(g)), @"tf.Mul: `y` is i32[..], but must be a tensor of f32, as `T` says");
    assert_snapshot!(refusal(tf::erf(n).build(g)), @"tf.Erf: `x` is a tensor of i32, but `T` must be bf16, f16, f32 or f64");
    assert_snapshot!(refusal(g.typed::<f64>(x)), @"expected a tensor of f64, found f32[..]");
    assert_snapshot!(refusal(tf::neg(x).build(&mut Graph::new())), @"tf.Neg: this value is in another graph");
}

#[test]
fn shape_functions_need_no_graph() {
    let shaped = |shape: &[i64]| of::<f32>().shaped(shape);
    let product = tf::mat_mul(shaped(&[-1, 3]), shaped(&[5, 3])).transpose_b(true).infer().unwrap();
    assert_eq!(product.shape(), &Shape::from([-1, 5]));
    let sum = tf::sum(&product, Shaped::<i32>::constant([-1])).keep_dims(true).infer().unwrap();
    assert_eq!(sum.shape(), &Shape::from([-1, 1]));
    assert_eq!(demo::repeat(&product).infer().unwrap().shape(), &Shape::from([-1, 10]));
    assert_eq!(demo::pasted(&product).infer().unwrap().shape(), product.shape());
}

#[test]
fn inference_follows_shape_vectors() -> Result<()> {
    let g = &mut Graph::new();
    let x = input::<f32>(g, [-1, 4, 6]);
    let sizes = tf::shape(x).build(g)?;
    let last =
        tf::gather_v2(sizes, tf::constant(2).build(g)?, tf::constant(0).build(g)?).build(g)?;
    let target = tf::pack([tf::constant(-1).build(g)?, last]).build(g)?;
    let y = tf::reshape(x, target).build(g)?;
    assert_eq!(g.ty(y)?.shape(), &Shape::from([-1, 6]));
    Ok(())
}

#[test]
fn one_function_serves_graphs_tensors_and_every_float() -> Result<()> {
    fn layer<T: Float, H: Handle>(cx: &mut impl Context<H>, x: &H::Of<T>) -> Result<H::Of<T>> {
        let gated = demo::swi_glu(x, x).beta(0.0).build(cx)?;
        tf::add_v2(gated, tf::relu(x).build(cx)?).build(cx)
    }
    let runtime = Runtime::new();
    let eager = layer::<f64, _>(&mut runtime.eager(), &Tensor::from([-2.0, 4.0]))?;
    assert_eq!(eager.data(), [2.0, 12.0]);

    let mut graph = Graph::new();
    let x = input::<f32>(&mut graph, [2]);
    let y = layer::<Dyn, _>(&mut graph, &x.into_dyn())?;
    let fetched = runtime.session(graph).feed(x, Tensor::from([-2.0, 4.0])).fetch(y)?;
    assert_eq!(fetched.elements::<f32>()?, [2.0, 12.0]);
    Ok(())
}

#[test]
fn type_lists_follow_from_values_and_are_not_stored() -> Result<()> {
    let g = &mut Graph::new();
    let (x, n) = (input::<f32>(g, [2]), input::<i32>(g, [3]));
    let (flag,) = tf::mlir_passthrough_op((x, n), "module {}", of::<(bool,)>()).build(g)?;
    let op = g.producer(flag)?;
    let view = tf::MlirPassthroughOpView::verify(op)?;
    assert_eq!(
        (view.tinputs(), view.toutputs()),
        (vec![DType::F32, DType::I32], vec![DType::Bool])
    );
    assert_eq!(view.inputs(), [x.into_dyn(), n.into_dyn()]);
    assert_eq!(op.stored_attrs().iter().map(|(name, _)| name).collect::<Vec<_>>(), ["mlir_module"]);
    assert!(refusal(tf::IdentityNView::verify(op)).contains("not a tf.IdentityN"));

    let (same_n, same_x) = tf::identity_n((n, x)).build(g)?;
    assert_eq!((g.ty(same_n)?, g.ty(same_x)?), (g.ty(n)?, g.ty(x)?));
    assert!(refusal(tf::identity_n(()).build(g)).contains("at least 1 item"));
    g.verify()
}

#[test]
fn the_caller_of_bundle_gives_only_toutputs() -> Result<()> {
    let g = &mut Graph::new();
    let (x, n) = (input::<f32>(g, []), input::<i32>(g, []));
    let bundle = cards::bundle([x, x], (), of::<(i64,)>()).build(g)?;
    assert_eq!(attr(g, bundle.count, "N"), Some(2.into()));
    assert_eq!(attr(g, bundle.out.0, "Tinputs"), Some(AttrValue::List(Vec::new())));

    assert!(refusal(cards::bundle([x], (n,), of::<(i64,)>()).build(g)).contains("at least 2"));
    let mixed = [x.into_dyn(), n.into_dyn()];
    assert!(
        refusal(cards::bundle(mixed, (), [DType::I64]).build(g)).contains("`same[1]` is i32[]")
    );
    assert!(refusal(cards::bundle([x, x], (), of::<()>()).build(g)).contains("at least 1 item"));
    Ok(())
}

#[test]
fn an_empty_group_takes_its_dtype_from_rust() -> Result<()> {
    let g = &mut Graph::new();
    let first = demo::gather(Vec::<Value<f64>>::new()).build(g)?;
    assert_eq!(attr(g, first, "T"), Some(DType::F64.into()));
    g.verify()
}

#[test]
fn a_counted_output_moves_those_after_it() -> Result<()> {
    let g = &mut Graph::new();
    let dealt = cards::deal(input::<i32>(g, [52]), 3).build(&mut g.named("deal"))?;
    assert_eq!((dealt.hands.len(), g.value_name(dealt.rest)?), (3, "deal:3".into()));
    Ok(())
}

#[test]
fn defaults_survive_into_rust() -> Result<()> {
    let g = &mut Graph::new();
    let y = cards::tune(input::<f32>(g, []), &[4]).build(g)?;
    let tune = cards::TuneView::verify(g.producer(y)?)?;
    assert_eq!([tune.tiny(), tune.least(), tune.whole()], [1e-7, f32::NEG_INFINITY, 3.0]);
    assert_eq!((tune.text(), tune.none(), tune.some()), ("a'b\n".into(), vec![], vec![4]));
    assert_eq!((tune.edge(), tune.t_2()), (cards::TuneEdge::Wrap, DType::F32));

    let clamped = cards::tune(y, &[]).edge(cards::TuneEdge::Clamp).build(g)?;
    assert_eq!(attr(g, clamped, "edge"), Some("CLAMP".into()));

    let scan = lab::scan(source(g, "f32"), 7).build(g)?;
    let scan = lab::ScanView::verify(g.op(scan)?)?;
    assert_eq!((scan.axis(), scan.edge(), scan.steps()), (-2, "wrap".into(), vec![1, 3]));
    assert_eq!((scan.limit(), scan.width()), (None, 7));
    Ok(())
}

#[test]
fn variadic_groups_keep_their_sizes() -> Result<()> {
    let g = &mut Graph::new();
    let (a, i) = (source(g, "f32"), source(g, "i32"));
    let mix = lab::mix(a, [a, a], None, [i]).build(g)?;
    let sizes: AttrValue = [1, 2, 0, 1].into_iter().collect();
    assert_eq!(g.op(mix)?.attrs()?.get("operandSegmentSizes"), Some(&sizes));
    assert!(refusal(lab::mix(i, [a], Some(a), [i]).build(g)).contains("but is i32"));

    let zip = lab::zip(i, [i, i], i, i, [i, i]).build(g)?;
    assert_eq!(lab::ZipView::verify(g.op(zip)?)?.vals().len(), 2);
    Ok(())
}

#[test]
fn rust_names_differ_but_the_graph_keeps_the_originals() -> Result<()> {
    let g = &mut Graph::new();
    let i = source(g, "i32");
    let matched = lab::match_(i, i, i, 1, 2).build(g)?;
    assert_eq!(
        (g.producer(matched)?.op_name(), attr(g, matched, "gen")),
        ("match", Some(2.into()))
    );
    let tag = lab::tag(i, matched, "label", 3, 4).build(g)?;
    let tag = lab::TagView::verify(g.producer(tag)?)?;
    assert_eq!((tag.build_2(), tag.new_2(), tag.location()), (matched, 3, 4));
    lab::op3x3_blur(source(g, "f32")).build(g).map(drop)
}

#[test]
fn values_stay_inside_their_region() -> Result<()> {
    let g = &mut Graph::new();
    let times = source(g, "i32");
    let mut inner = None;
    let body = g.region(&[Type::Foreign("i32".into())], |g, arguments| {
        inner = Some(lab::match_(arguments[0], times, times, 1, 2).build(g)?);
        Ok(())
    })?;
    lab::repeat(times, body).build(g)?;
    assert!(refusal(lab::repeat(times, body).build(g)).contains("used twice"));
    assert!(refusal(lab::tag(inner.unwrap(), times, "", 0, 0).build(g)).contains("another region"));
    assert!(refusal(g.verify()).ends_with("ends in lab.match, which is no terminator"));
    Ok(())
}

#[test]
fn the_verifier_sees_later_edits() -> Result<()> {
    let g = &mut Graph::new();
    let (a, b) = (input::<f32>(g, [2, 3]), input::<f32>(g, [3, 4]));
    let product = tf::mat_mul(a, b).build(g)?;
    let op = g.producer(product)?.id();
    g.attrs_mut(op)?.set("transpose_a", true);
    assert_snapshot!(refusal(g.verify()), @"node `MatMul`: tf.MatMul: `b` has shape [3, 4], but must be [k, n] = [2, ?], as `a` has shape [2, 3]");
    Ok(())
}

#[test]
fn a_filled_stub_stands_in_for_a_cpp_shape_function() -> Result<()> {
    assert_eq!(cards::cut(of::<i32>().shaped([52])).infer()?.shape(), &Shape::from([26]));
    Ok(())
}
