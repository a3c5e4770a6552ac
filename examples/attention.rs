//! Defines a transformer's attention block from other ops, with no kernel and no shape rule.
//!
//! Given a folder, it also writes the input, the result, and the graph as stock TensorFlow ops.

use opsmith::ir::Format;
use opsmith::passes::{Decompose, Pass, PassContext};
use opsmith::runtime::Profile;
use opsmith::{Graph, Registry, Runtime, Tensor, npy, of, op, tf};
use std::{env, error::Error, fs, path::PathBuf};

op! {
    dialect nn;

    /// Scales each row to a root mean square of 1.
    RmsNorm<T: Float>(x: T[..s, n], gain: T[n]; epsilon: float = 1e-6) -> (y: T) {
        x * gain / sqrt(Mean(x * x, -1; keep_dims = true) + epsilon)
    }

    /// Mixes the rows of `v` by how well those of `q` and `k` agree.
    Attention<T: Float>(q: T[..b, m, d], k: T[..b, n, d], v: T[..b, n, e]) -> (y: T) {
        BatchMatMulV2(Softmax(BatchMatMulV2(q, k; adj_y = true) / sqrt(d)), v)
    }

    /// Gates `x` by a smooth function of `g`.
    SwiGlu<T: Float>(x: T, g: T) -> (y: T) { x * g * sigmoid(g) }

    /// Gated self-attention, added to its input.
    Block<T: Float>(x: T[.., d], gain: T[d], weights: T[d, 4 * d]) -> (y: T) {
        let (q, k, v, gate) = Split(-1, BatchMatMulV2(RmsNorm(x, gain), weights); num_split = 4);
        x + SwiGlu(Attention(q, k, v), gate)
    }
}

fn wave(shape: &[usize], scale: f32) -> opsmith::Result<Tensor<f32>> {
    Tensor::from_fn(shape, |at| scale * (at as f32 * at as f32).sin())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut graph = Graph::new();
    let x = tf::placeholder(of::<f32>()).shape([-1, -1, 16]).build(&mut graph.named("x"))?;
    let gain = tf::constant(wave(&[16], 1.5)?).build(&mut graph)?;
    let weights = tf::constant(wave(&[16, 64], 0.5)?).build(&mut graph)?;
    let y = nn::block(x, gain, weights).build(&mut graph.named("y"))?;
    println!("y has type {}", graph.ty(y)?);

    let (session, input, mut profile) =
        (Runtime::new().session(graph), wave(&[2, 5, 16], 1.0)?, Profile::default());
    let output = session.feed(x, &input).profile(&mut profile).fetch(y)?;
    println!("it ran in these steps:\n{profile}");

    if let Some(folder) = env::args_os().nth(1).map(PathBuf::from) {
        let stock = Decompose.run(session.graph(), &PassContext::new(&Registry::default()))?;
        fs::write(folder.join("stock.pb"), stock.encode(Format::GraphDef)?)?;
        npy::write(folder.join("x.npy"), input.as_dyn())?;
        npy::write_npz(fs::File::create(folder.join("expected.npz"))?, [("y", output.as_dyn())])?;
    }
    Ok(())
}
