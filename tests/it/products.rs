//! What products take in: the steps that a plan has, and their results against those of each op alone.

use opsmith::runtime::Profile;
use opsmith::{Graph, Result, Runtime, Tensor, Value, of, tf};

type Build = fn(&mut Graph, Value<f32>) -> Result<Value<f32>>;

fn noise(shape: &[usize]) -> Tensor<f32> {
    let seed = shape.iter().sum::<usize>();
    Tensor::from_fn(shape, |at| ((at + seed) * 7919 % 211) as f32 / 211.0 - 0.5).unwrap()
}

fn weights(g: &mut Graph, shape: &[usize]) -> Result<Value<f32>> {
    tf::constant(noise(shape)).build(g)
}

/// The labels of the steps, in order of name, once the results have been checked.
fn steps(shape: &[usize], build: Build) -> Result<Vec<String>> {
    let mut profile = Profile::default();
    let mut run = |runtime: Runtime| {
        let mut graph = Graph::new();
        let x = tf::placeholder(of::<f32>()).build(&mut graph.named("x"))?;
        let y = build(&mut graph, x)?;
        profile = Profile::default();
        runtime.session(graph).feed(x, noise(shape)).profile(&mut profile).fetch(y)
    };
    let (expected, found) = (run(Runtime::new().unoptimized())?, run(Runtime::new())?);
    assert_eq!(found.shape(), expected.shape());
    for (found, expected) in found.data().iter().zip(expected.data()) {
        assert!(
            (found - expected).abs() <= 2e-5 * expected.abs().max(1.0),
            "{found} for {expected}"
        );
    }
    let mut labels: Vec<_> = profile.entries().iter().map(|it| it.0.to_owned()).collect();
    labels.sort();
    Ok(labels)
}

fn convolve(g: &mut Graph, x: Value<f32>, filter: [usize; 4]) -> Result<Value<f32>> {
    tf::conv2d(x, weights(g, &filter)?, &[1, 1, 1, 1], tf::Conv2dPadding::Valid).build(g)
}

fn normalize(g: &mut Graph, x: Value<f32>, channels: usize) -> Result<Value<f32>> {
    let scaled = tf::mul(x, weights(g, &[channels])?).build(g)?;
    tf::add_v2(scaled, weights(g, &[1, 1, 1, channels])?).build(g)
}

/// Padding, a 3 × 3 convolution of 16 channels, batch norm, a residual and a rectifier.
fn block(g: &mut Graph, x: Value<f32>) -> Result<Value<f32>> {
    let padding = tf::constant([[0, 0], [2, 0], [1, 1], [0, 0]]).build(g)?;
    let padded = tf::pad(x, padding).build(g)?;
    let convolved = convolve(g, padded, [3, 3, 16, 16])?;
    let normal = normalize(g, convolved, 16)?;
    tf::relu6(tf::add_v2(x, normal).build(g)?).build(g)
}

#[test]
fn a_residual_block_is_one_step() -> Result<()> {
    assert_eq!(steps(&[2, 9, 11, 16], block)?, ["Pad + Conv2D + Mul + AddV2 + AddV2 + Relu6"]);
    Ok(())
}

#[test]
fn a_large_batch_runs_image_by_image() -> Result<()> {
    let found = steps(&[5, 64, 64, 16], |g, x| {
        let features = block(g, x)?;
        let axes = tf::constant([1, 2]).build(g)?;
        let means = tf::mean(features, axes).keep_dims(true).build(g)?;
        let gated = tf::mul(features, means).build(g)?;
        let y = convolve(g, gated, [1, 1, 16, 2])?;
        // This mixes the images, so it must see them all.
        tf::sum(y, tf::constant([0]).build(g)?).build(g)
    })?;
    assert_eq!(found, ["3 steps, image by image", "Sum"]);
    Ok(())
}

#[test]
fn a_pointwise_convolution_reads_the_pieces_of_a_concatenation() -> Result<()> {
    let found = steps(&[2, 5, 3, 7], |g, x| {
        let (axis, other) = (tf::constant(3).build(g)?, convolve(g, x, [1, 1, 7, 20])?);
        let inner = tf::concat_v2([x, other], axis).build(g)?;
        let outer = tf::concat_v2([inner, x], axis).build(g)?;
        let normal = normalize(g, outer, 34)?;
        let active = tf::relu(normal).build(g)?;
        convolve(g, active, [1, 1, 34, 5])
    })?;
    assert_eq!(found, ["ConcatV2 + Mul + AddV2 + Relu + Conv2D", "Conv2D"]);
    Ok(())
}

#[test]
fn attention_heads_are_never_transposed() -> Result<()> {
    let found = steps(&[2, 9, 3, 40], |g, x| {
        let order = tf::constant([0, 2, 1, 3]).build(g)?;
        let heads = tf::transpose(x, order).build(g)?;
        let scores = tf::einsum([x, x], "aecd,abcd->acbe").build(g)?;
        let mixed = tf::batch_mat_mul_v2(scores, heads).build(g)?;
        tf::transpose(mixed, order).build(g)
    })?;
    assert_eq!(found, ["Einsum", "Transpose + BatchMatMulV2 + Transpose"]);
    Ok(())
}

#[test]
fn steps_that_do_not_commute_keep_their_order() -> Result<()> {
    let found = steps(&[4, 4], |g, x| {
        let [left, right] = [weights(g, &[4, 4])?, x].map(|it| tf::mat_mul(x, it).build(g));
        let sum = tf::add_v2(left?, right?).build(g)?;
        let scaled = tf::mul(sum, weights(g, &[4])?).build(g)?;
        let by_row = tf::add_v2(scaled, weights(g, &[4, 1])?).build(g)?;
        tf::sub(weights(g, &[4])?, by_row).build(g)
    })?;
    assert_eq!(found, ["MatMul", "MatMul + AddV2 + Mul + AddV2 + Sub"]);
    Ok(())
}
