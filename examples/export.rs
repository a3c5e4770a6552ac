//! Builds graphs in Rust, and writes them as GraphDefs that TensorFlow imports.
//!
//! Usage: `cargo run --example export -- FOLDER`

use opsmith::ir::BString;
use opsmith::{DType, Graph, Runtime, Tensor, Value, f16, npy, of, tf};
use std::{error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args_os().nth(1).ok_or("name a folder to write to")?;
    let folder = Path::new(&folder);
    fs::write(folder.join("type_lists.pb"), type_lists()?.to_bytes()?)?;

    let (graph, x) = classifier()?;
    fs::write(folder.join("classifier.pb"), graph.to_bytes()?)?;
    let values: Vec<_> = graph.ops().flat_map(|op| op.results()).collect();
    let names =
        values.iter().map(|&value| graph.value_name(value)).collect::<Result<Vec<_>, _>>()?;
    let tensors = Runtime::new().session(graph).feed(x, wave(&[5, 12])?).fetch_all(&values)?;
    let archive = fs::File::create(folder.join("classifier.npz"))?;
    Ok(npy::write_npz(archive, names.iter().map(String::as_str).zip(&tensors))?)
}

fn wave(shape: &[usize]) -> opsmith::Result<Tensor<f32>> {
    Tensor::from_fn(shape, |at| (at as f32 * 0.7).sin())
}

/// A small network with two branches, and its input.
fn classifier() -> opsmith::Result<(Graph, Value<f32>)> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let x = tf::placeholder(of::<f32>()).shape([-1, 12]).build(&mut g.named("x"))?;
    let weights = tf::constant(wave(&[8, 12])?).build(g)?;
    let bias = tf::constant(wave(&[8])?).build(g)?;
    let product = tf::mat_mul(x, weights).transpose_b(true).build(g)?;
    let hidden = tf::bias_add(product, bias).build(g)?;

    let last = tf::constant(-1).build(g)?;
    let mean = tf::mean(hidden, last).keep_dims(true).build(g)?;
    let centred = tf::tanh(tf::sub(hidden, mean).build(g)?).build(g)?;
    let leaky = tf::leaky_relu(hidden).alpha(0.1).build(g)?;
    let joined = tf::concat_v2([centred, leaky], last).build(g)?;
    let pairs = tf::reshape(joined, tf::constant([-1, 2, 8]).build(g)?).build(g)?;
    let scores = tf::softmax(pairs).build(g)?;
    let best = tf::top_kv2(scores, tf::constant(3).build(g)?).build(g)?;
    tf::cast(best.indices, of::<f64>()).build(g)?;
    graph.verify()?;
    Ok((graph, x))
}

/// Ops whose type lists follow from their operands and results.
fn type_lists() -> opsmith::Result<Graph> {
    let mut g = Graph::new();
    let x = tf::placeholder(of::<f32>()).build(&mut g)?;
    let n = tf::placeholder(of::<i32>()).build(&mut g)?;
    let key = tf::constant(BString::from("run")).build(&mut g)?;

    tf::identity_n((n, x)).build(&mut g.named("same"))?;
    let (flag, wide) = tf::mlir_passthrough_op((x, n), "module {}", of::<(bool, f64)>())
        .build(&mut g.named("passthrough"))?;
    let nothing: [DType; 0] = [];
    tf::_xla_host_compute_mlir((wide,), "send", "receive", nothing)
        .build(&mut g.named("compute"))?;
    let (count, half) = tf::_xla_recv_at_host(key, "down", 0, of::<(i64, f16)>())
        .build(&mut g.named("received"))?;
    tf::_xla_send_from_host((count, half, flag), key, "up", 0).build(&mut g.named("sent"))?;
    g.verify()?;
    Ok(g)
}
