//! `decompose`, and the rewrites that definitions declare.

use super::{assert_close, gates, nn, wave};
use crate::refusal;
use opsmith::passes::{Canonicalize, Decompose, Pass, PassContext};
use opsmith::runtime::Profile;
use opsmith::{Graph, Registry, Result, Runtime, Shape, Value, of, op, tf};

op! {
    dialect lab;

    Outer<T: Float>(a: T[m], b: T[n]) -> (y: T[m, n]) { if a < b { a % b } else { 1 } }

    Second<T: Float>(a: T, b: T) -> (y: T) { b }

    Scale<T: Float>(x: T; by: float) -> (y: T) { x * by }
    rewrite Scale(x; by = 1) => x;
    rewrite Scale(Scale(x; by = inner); by) if by == 2 && inner == 0.5 => x;
    rewrite Neg(Scale(x; by)) => Scale(x; by = -by);

    Grow(x: f64) -> (y: f64) { x }
    rewrite Grow(x) => Grow(Grow(Grow(Grow(Grow(Grow(x))))));
}

/// Checks that a pass keeps the value of `y`, and gives the ops that are left.
fn ops_after(
    pass: &dyn Pass,
    shape: Shape,
    build: impl Fn(&mut Graph, Value<f64>) -> Result<Value<f64>>,
) -> Result<String> {
    let mut graph = Graph::new();
    let x = tf::placeholder(of::<f64>()).shape(shape).build(&mut graph.named("x"))?;
    tf::sin(build(&mut graph, x)?).build(&mut graph.named("y"))?;
    let changed = pass.run(&graph, &PassContext::new(&Registry::default()))?;
    changed.verify()?;
    let ops = Vec::from_iter(changed.ops().map(|op| op.full_name())).join(" ");
    let [before, after] = [graph, changed].map(|graph| {
        let (x, y) = (graph.value::<f64>("x")?, graph.value::<f64>("y")?);
        Runtime::new().session(graph).feed(x, wave(&[4], 1.)).fetch(y)
    });
    let (before, after) = (before?, after?);
    assert_eq!(after.shape(), before.shape());
    assert_close(&after, before.data());
    Ok(ops)
}

#[test]
fn decomposing_leaves_only_stock_ops() -> Result<()> {
    for shape in [Shape::UNKNOWN, [-1].into(), [4].into()] {
        let ops = ops_after(&Decompose, shape, |g, x| {
            let table = lab::outer(x, nn::halves(x).build(g)?).build(g)?;
            let rows = lab::second(table, x).build(g)?;
            nn::rms_norm(nn::attention(table, rows, table).build(g)?, x).build(g)
        })?;
        assert!(ops.split(' ').all(|op| op.starts_with("tf.")), "{ops}");
    }
    Ok(())
}

#[test]
fn declared_rewrites_simplify() -> Result<()> {
    let simplified = |build: fn(&mut Graph, Value<f64>) -> Result<Value<f64>>| {
        let ops = ops_after(&Canonicalize::default(), Shape::UNKNOWN, build)?;
        Ok::<_, opsmith::Error>(
            ops.replace("tf.Placeholder", "").replace("tf.Sin", "").trim().to_owned(),
        )
    };
    assert_eq!(simplified(|g, x| tf::neg(tf::neg(x).build(g)?).build(g))?, "");
    assert_eq!(simplified(|g, x| tf::mul(tf::constant(1.0).build(g)?, x).build(g))?, "");
    assert_eq!(simplified(|g, x| lab::scale(lab::scale(x, 0.5).build(g)?, 2.0).build(g))?, "");
    assert_eq!(simplified(|g, x| tf::neg(lab::scale(x, -1.0).build(g)?).build(g))?, "");
    let twice = simplified(|g, x| lab::scale(lab::scale(x, 0.5).build(g)?, 3.0).build(g));
    assert_eq!(twice?, "lab.Scale lab.Scale");
    // Ones of another shape would broadcast.
    let wide = simplified(|g, x| tf::mul(x, tf::constant([[1.0]]).build(g)?).build(g));
    assert_eq!(wide?, "tf.Const tf.Mul");
    assert!(refusal(simplified(|g, x| lab::grow(x).build(g))).contains("grow without end"));
    Ok(())
}

#[test]
fn transposes_with_negative_axes_merge() -> Result<()> {
    let ops = ops_after(&Canonicalize::default(), [4].into(), |g, x| {
        let cube = tf::reshape(x, tf::constant([1, 2, 2]).build(g)?).build(g)?;
        let turned = tf::transpose(cube, tf::constant([1, -1, 0]).build(g)?).build(g)?;
        tf::transpose(turned, tf::constant([-2, 0, -1]).build(g)?).build(g)
    })?;
    assert_eq!(ops.matches("tf.Transpose").count(), 1, "{ops}");
    Ok(())
}

#[test]
fn a_gradient_does_not_compute_the_body_again() -> Result<()> {
    let mut graph = Graph::new();
    let x = tf::placeholder(of::<f64>()).shape([1, 3, 3]).build(&mut graph)?;
    let y = nn::attention(x, x, x).build(&mut graph)?;
    let gradient = opsmith::gradients(&mut graph, y, [x])?[0];
    let (session, mut profile) = (Runtime::new().session(graph), Profile::default());
    session.feed(x, wave(&[1, 3, 3], 0.)).profile(&mut profile).fetch_all((y, gradient))?;
    let calls =
        profile.entries().into_iter().map(|(ops, calls, _)| ops.matches("Softmax").count() * calls);
    assert_eq!(calls.sum::<usize>(), 1);
    Ok(())
}

#[test]
fn a_body_fuses_with_its_neighbours() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let x = tf::placeholder(of::<f64>()).build(g)?;
    let y = gates::gate(nn::mat_mul(x, x).build(g)?, x).build(g)?;
    let mut profile = Profile::default();
    Runtime::new().session(graph).feed(x, wave(&[3, 3], 0.)).profile(&mut profile).fetch(y)?;
    let steps: Vec<_> = profile.entries().into_iter().map(|(ops, ..)| ops).collect();
    assert_eq!(steps, ["MatMul + Neg + Gate"]);
    Ok(())
}
