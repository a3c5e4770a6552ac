//! Programs that are deep, or that would grow without bound.

use super::{optimized, parse};
use opsmith::ir::{Builtin, MAX_NESTING};
use opsmith::passes::{PassRegistry, lower};
use opsmith::{DType, Graph, Result, Shape, Type, tf};

/// Functions each of which calls the one before, `calls` times.
fn chain(functions: usize, calls: usize) -> Graph {
    let (mut graph, ty) = (Graph::new(), [Type::Tensor(DType::F32, Shape::scalar())]);
    for at in 0..functions {
        let body = |graph: &mut Graph, x: &[_]| match at {
            0 => Ok(vec![tf::sin(x[0]).build(graph)?]),
            _ => (0..calls).try_fold(x.to_vec(), |x, _| graph.call(&format!("f{}", at - 1), &x)),
        };
        let function = graph.function(&format!("f{at}"), &ty, body).unwrap();
        if at + 1 < functions {
            graph.attrs_mut(function).unwrap().set("sym_visibility", "private");
        }
    }
    graph
}

#[test]
fn a_long_chain_of_calls_is_inlined_whole() {
    let graph = optimized(chain(2000, 1), "inline", &[]).unwrap();
    assert!(graph.ops().map(|op| op.full_name()).eq(["tf.Sin", "func.return", "func.func"]));
}

#[test]
fn inlining_stops_at_its_budget() {
    let graph = optimized(chain(60, 2), "inline{max-growth=1000}", &[]).unwrap();
    assert!(graph.ops().len() < 1300 && graph.ops().any(|op| op.builtin() == Some(Builtin::Call)));
}

#[test]
fn inference_gives_up_on_a_wide_loop_that_forgets_one_shape_a_round() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let types = vec![Type::Tensor(DType::F32, Shape::UNKNOWN); 3000];
    g.function("cond", &types, |g, _| Ok(vec![tf::constant(true).build(g)?.into_dyn()]))?;
    g.function("rotate", &types, |_, it| Ok([&it[1..], &it[..1]].concat()))?;
    let mut start = vec![tf::constant(1f32).build(g)?.into_dyn(); types.len() - 1];
    start.push(tf::constant([1f32]).build(g)?.into_dyn());
    let last = tf::while_(start, "cond", "rotate").build(g)?;
    assert_eq!(graph.infer_shapes().ty(last[0])?, &types[0]);
    Ok(())
}

#[test]
fn the_deepest_regions_fit_the_stack() {
    let (handle, depth) = ("tensor<!tf_type.resource>", MAX_NESTING - 4);
    let write = format!(r#""tf.AssignVariableOp"(%v, %p) : ({handle}, tensor<i1>) -> ()"#);
    let end = r#" "tf.Yield"() : () -> () "#;
    let close = format!("{end} }}, {{ {end} }}) {{is_stateless = false}} : (tensor<i1>) -> ()");
    let nest = r#""tf.IfRegion"(%p) ({ "#.repeat(depth) + &write + &close.repeat(depth);
    let graph =
        parse(&format!("func.func @main(%p: tensor<i1>, %v: {handle}) {{ {nest} return }}"));
    for pass in PassRegistry::new().passes() {
        let graph = optimized(graph.clone(), pass.name, &[]).unwrap();
        assert!(lower(&graph).unwrap().unwrap_or(graph).to_graph_def().is_ok(), "{}", pass.name);
    }
}
