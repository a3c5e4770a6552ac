//! Saves a model that says how rough a signal is, and a signal for it.

use opsmith::{Graph, Tensor, npy, of, tf};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let graph = &mut Graph::new();
    let x = tf::placeholder(of::<f32>()).shape([-1, 4]).build(&mut graph.named("x"))?;
    let steps = my_ops::steps(x).build(graph)?;
    let zero = tf::constant(0f32).build(graph)?;
    let losses = my_ops::huber(steps, zero).build(graph)?;
    let axes = tf::constant([0, 1]).build(graph)?;
    tf::sum(losses, axes).build(&mut graph.named("roughness"))?;

    std::fs::write("model.pb", graph.to_bytes()?)?;
    Ok(npy::write("x.npy", Tensor::from([[0f32, 1.0, 1.0, 4.0]]).as_dyn())?)
}
