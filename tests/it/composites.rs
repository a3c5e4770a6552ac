//! Ops whose bodies call other ops.

mod generated;
mod mistakes;
mod transforming;

use crate::refusal;
use insta::assert_snapshot;
use opsmith::ir::{Definition, Format};
use opsmith::{Graph, Registry, Result, Runtime, Tensor, of, op, tf};
use opsmith_codegen::load::Sources;

op! {
    dialect nn;

    /// Scales each row to a root mean square of 1.
    RmsNorm<T: Float>(x: T[..s, n], gain: T[n]; epsilon: float = 1e-6) -> (y: T) {
        x * gain / sqrt(Mean(x * x, -1; keep_dims = true) + epsilon)
    }

    Attention<T: Float>(q: T[..b, m, d], k: T[..b, n, d], v: T[..b, n, e]) -> (y: T) {
        BatchMatMulV2(Softmax(BatchMatMulV2(q, k; adj_y = true) / sqrt(d)), v)
    }

    Heads<T>(x: T[..b, t, d]; heads: int) -> (y: T) where d % heads == 0 {
        Reshape(x, [..b, t, heads, d / heads])
    }

    Moments<T: Float>(x: T[n, ..s]) -> (mean: T, variance: T) {
        let mean = Sum(x, 0) * (1 / n);
        (mean, Mean(Square(x - mean), 0))
    }

    Halves<T: Float>(x: T) -> (y: T) {
        let (a, b) = Split(-1, x; num_split = 2);
        ConcatV2([gates::Gate(a, b), b], -1)
    }

    /// It has the name of one of TensorFlow's ops, and another meaning.
    MatMul<T: Float>(a: T, b: T; transpose_b: bool = false) -> (y: T) { -tf::MatMul(a, b; ..) }
}

op! {
    dialect gates;

    Gate<T: Float>(x: T, g: T) -> (y: T) { x * sigmoid(g) }
}

fn wave(shape: &[usize], phase: f64) -> Tensor<f64> {
    Tensor::from_fn(shape, |at| (at as f64 * 0.7 + phase).sin()).unwrap()
}

#[track_caller]
fn assert_close(found: &Tensor<f64>, expected: &[f64]) {
    let is_close = found.data().iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9);
    assert!(is_close && found.len() == expected.len(), "{found} is not {expected:?}");
}

#[test]
fn shapes_follow_from_the_body() -> Result<()> {
    let shaped = |shape: &[i64]| of::<f32>().shaped(shape);
    let y = nn::attention(shaped(&[-1, 5, 4]), shaped(&[2, 7, 4]), shaped(&[2, 7, 3])).infer()?;
    assert_eq!(y.shape().to_string(), "[2, 5, 3]");
    assert_eq!(nn::heads(shaped(&[-1, 6, 8]), 2).infer()?.shape().to_string(), "[?, 6, 2, 4]");
    assert_eq!(nn::moments(shaped(&[-1, 3])).infer()?.variance.shape().to_string(), "[3]");
    assert_snapshot!(refusal(nn::mat_mul(shaped(&[2, 3]), shaped(&[4, 5])).infer()), @"nn.MatMul: tf.MatMul: `b` has shape [4, 5], but must be [k, n] = [3, ?], as `a` has shape [2, 3]");
    Ok(())
}

#[test]
fn bodies_run_eagerly() -> Result<()> {
    let eager = &mut Runtime::new().eager();
    let (x, gain) = (Tensor::from([[3.0, 4.0], [0.0, 2.0]]), Tensor::from([1.0, 2.0]));
    let y = nn::rms_norm(&x, &gain).epsilon(0.0).build(eager)?;
    let (first, second) = (12.5f64.sqrt(), 2f64.sqrt());
    assert_close(&y, &[3.0 / first, 8.0 / first, 0.0, 4.0 / second]);
    let moments = nn::moments(&x).build(eager)?;
    assert_close(&moments.mean, &[1.5, 3.0]);
    assert_close(&moments.variance, &[2.25, 1.0]);
    assert_close(&nn::halves(Tensor::from([3.0, 0.0])).build(eager)?, &[1.5, 0.0]);
    assert_close(&nn::mat_mul(&x, &x).transpose_b(true).build(eager)?, &[-25.0, -8.0, -8.0, -4.0]);
    Ok(())
}

#[test]
fn dimensions_that_only_the_run_knows_give_the_same() -> Result<()> {
    let runtime = Runtime::new();
    let x = wave(&[2, 3, 4], 0.);
    let eager = &mut runtime.eager();
    let expected = nn::attention(&x, &x, &x).build(eager)?;
    let expected = nn::moments(nn::heads(expected, 2).build(eager)?).build(eager)?.mean;
    for shape in [opsmith::Shape::UNKNOWN, [-1, -1, -1].into(), [2, 3, 4].into()] {
        let mut graph = Graph::new();
        let g = &mut graph;
        let input = tf::placeholder(of::<f64>()).shape(shape).build(g)?;
        let y = nn::heads(nn::attention(input, input, input).build(g)?, 2).build(g)?;
        let y = nn::moments(y).build(g)?.mean;
        let found = runtime.session(graph).feed(input, &x).fetch(y)?;
        assert_eq!(found.shape(), [3, 2, 2]);
        assert_close(&found, expected.data());
    }
    Ok(())
}

#[test]
fn loaded_ops_call_one_another_and_compiled_ones() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("lab.op");
    let text = "dialect lab;
        Outer<T: Float>(x: T) -> (y: T) { Inner(x) + gates::Gate(x, 0) }
        Inner<T: Float>(x: T) -> (y: T) { Sum(x, 0) }";
    std::fs::write(&file, text).unwrap();
    let loaded = Sources { files: vec![file], ..Sources::default() }.load().unwrap();
    let mut registry = Registry::of(&[&tf::DIALECT, &gates::DIALECT])?;
    registry.define_all(loaded.into_iter().map(|op| Definition::new(op.def, None).unwrap()))?;
    let call = registry.resolve("Outer")?.call().operand(Tensor::from([2.0, 4.0]));
    drop(registry);
    let results = opsmith::Context::apply(&mut Runtime::new().eager(), call)?.into_vec();
    assert_close(results[0].as_typed()?, &[7.0, 8.0]);
    Ok(())
}

#[test]
fn tensorflow_cannot_take_a_users_op_for_its_own() -> Result<()> {
    let mut graph = Graph::new();
    let x = tf::constant([[1.0]]).build(&mut graph)?;
    nn::rms_norm(nn::mat_mul(x, x).build(&mut graph)?, tf::constant([1.0]).build(&mut graph)?)
        .build(&mut graph)?;
    let written = graph.to_graph_def()?;
    let ops: Vec<_> = written.node.iter().map(|node| &*node.op).collect();
    assert_eq!(ops, ["Const", "nn.MatMul", "Const", "RmsNorm"]);
    let back = Graph::from_graph_def(written, &Registry::of(&[&tf::DIALECT, &nn::DIALECT])?)?;
    assert_eq!(back.encode(Format::GraphDefText)?, graph.encode(Format::GraphDefText)?);
    Ok(())
}

#[test]
fn the_names_of_stock_ops_are_those_of_the_catalogue() {
    let dialects = [&tf::CATALOGUE];
    for op in Registry::of(&dialects).unwrap().ops() {
        assert!(op.is_stock(), "{op:?}");
    }
}
