//! Composite ops that are written in YAML, and made into Rust by `gen`.

use super::assert_close;
use crate::generated::layers;
use opsmith::passes::{Canonicalize, Decompose, PassContext, PassManager};
use opsmith::{Graph, Registry, Result, Runtime, Tensor, gradients, of, tf};

const ROWS: [[f64; 2]; 2] = [[1.0, 5.0], [4.0, 2.0]];
const WHITE: [f64; 4] = [-1.0, 1.0, 1.0, -1.0];

#[test]
fn they_have_shapes_values_and_gradients() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let x = tf::placeholder(of::<f64>()).shape([-1, 2]).build(g)?;
    let (mean, white) = (layers::center(x).build(g)?.mean, layers::whiten(x).build(g)?);
    assert_eq!(*g.ty(mean)?.shape(), [-1, 1].into());
    let (derived, declared) = (gradients(g, mean, [x])?[0], gradients(g, white, [x])?[0]);

    let session = Runtime::new().session(graph);
    let run = |fetch| session.feed(x, Tensor::from(ROWS)).fetch(fetch);
    assert_close(&run(white)?, &WHITE);
    assert_close(&run(derived)?, &[0.5; 4]);
    assert_close(&run(declared)?, &[2.0; 4]);
    Ok(())
}

#[test]
fn they_are_rewritten_and_decomposed() -> Result<()> {
    let mut graph = Graph::new();
    let x = tf::placeholder(of::<f64>()).shape([2, 2]).build(&mut graph.named("x"))?;
    layers::whiten(layers::whiten(x).build(&mut graph)?).build(&mut graph.named("y"))?;
    let (passes, registry) = (PassManager::new(), Registry::default());
    let passes = passes.then(Canonicalize::default()).then(Decompose);
    let graph = passes.run(graph, &PassContext::new(&registry))?;
    assert!(graph.ops().all(|op| op.full_name().starts_with("tf.")));
    assert_eq!(graph.ops().filter(|op| op.is(tf::MeanView::DEF)).count(), 1);

    let (x, y) = (graph.value::<f64>("x")?, graph.value::<f64>("y")?);
    assert_close(&Runtime::new().session(graph).feed(x, Tensor::from(ROWS)).fetch(y)?, &WHITE);
    Ok(())
}
