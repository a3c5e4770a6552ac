//! Defines an op, builds a graph with it, verifies the graph, and runs it vectorized.

use opsmith::{Graph, Result, Runtime, Tensor, of, op, tf};

op! {
    dialect demo;

    /// Gates `x` by a smooth function of `g`.
    SwiGlu<T: Float>(x: T[..a], g: T[..b]; beta: float = 1.0) -> (y: T[..broadcast(a, b)]) {
        x * g * sigmoid(beta * g)
    }
}

fn main() -> Result<()> {
    let mut graph = Graph::new();
    let x = tf::placeholder(of::<f32>()).shape([-1, 2]).build(&mut graph.named("x"))?;
    let weights = tf::constant([[1.0, -1.0, 0.5], [0.0, 2.0, 0.5]]).build(&mut graph)?;
    let gate = tf::constant([0.0, 1.0, 2.0]).build(&mut graph)?;
    let product = tf::mat_mul(x, weights).build(&mut graph)?;
    let y = demo::swi_glu(product, gate).beta(1.5).build(&mut graph.named("y"))?;

    graph.verify()?;
    println!("verified {} ops; y has type {}", graph.ops().len(), graph.ty(y)?);
    if let Err(refusal) = tf::mat_mul(y, weights).build(&mut graph) {
        println!("a wrong shape is refused: {refusal}");
    }

    let runtime = Runtime::new();
    let session = runtime.session(graph);
    let output = session.feed(x, Tensor::from([[1.0, 2.0], [3.0, 4.0]])).fetch(y)?;
    let cpu = runtime.cpu();
    println!("ran with {} on up to {} threads:\n{output:#.4}", cpu.level().name(), cpu.threads());
    Ok(())
}
