//! To accept changed snapshots, install `cargo-insta` and run `cargo insta review`.

use insta::assert_snapshot;
use opsmith::{Graph, Result, Tensor, of, tf};
use opsmith_check::Check;

/// Draws cases for each op from its definition: shapes, SIMD, fusion and gradients must all agree.
#[test]
fn every_op_meets_its_definition() -> Result<()> {
    Check::on(&my_ops::runtime()?).dialect(&my_ops::DIALECT)?;
    Ok(())
}

#[test]
fn an_op_runs_at_once() -> Result<()> {
    let eager = &mut my_ops::runtime()?.eager();
    let x = Tensor::from([1f32, 3.0, 2.0]);
    assert_snapshot!(my_ops::running_max(x).build(eager)?, @"[1.0, 3.0, 3.0]");
    Ok(())
}

#[test]
fn ops_run_in_a_graph() -> Result<()> {
    let mut graph = Graph::new();
    let x = tf::placeholder(of::<f32>()).build(&mut graph)?;
    let gate = my_ops::running_max(x).build(&mut graph)?;
    let y = my_ops::swi_glu(x, gate).beta(0.0).build(&mut graph)?;

    let session = my_ops::runtime()?.session(graph);
    let run = session.feed(x, Tensor::from([4.0, 2.0]));
    assert_snapshot!(run.fetch(y)?, @"[8.0, 4.0]");
    Ok(())
}

#[test]
fn shapes_follow_from_the_definition() {
    let shaped = |shape| of::<f32>().shaped(shape);
    let infer = |x, g| my_ops::swi_glu(shaped(x), shaped(g)).infer();
    assert_snapshot!(infer([-1, 1], [1, 3]).unwrap().shape(), @"[?, 3]");
    assert_snapshot!(infer([1, 2], [1, 3]).unwrap_err(), @"my_ops.SwiGlu: shapes [1, 2] and [1, 3] do not broadcast (`x` has shape [1, 2], `g` has shape [1, 3])");
}

#[test]
fn a_large_error_counts_less() -> Result<()> {
    let eager = &mut my_ops::runtime()?.eager();
    let (y, target) = (Tensor::from([1f32, 2.0, 5.0]), Tensor::scalar(1f32));
    let loss = my_ops::huber(y, target).delta(2.0).build(eager)?;
    assert_eq!(loss.data(), [0.0, 0.5, 6.0]);
    Ok(())
}
