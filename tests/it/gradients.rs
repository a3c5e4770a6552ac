//! Gradients against finite differences in f64.

mod control;
mod expressions;
mod variables;

use crate::refusal;
use insta::assert_snapshot;
use opsmith::ir::OpId;
use opsmith::passes::Gradients;
use opsmith::{DType, Graph, Result, Runtime, Shape, Tensor, Value, gradients, of, op, tf};

const STEP: f64 = 1e-6;

/// Numbers from 0.2 to 0.9, where most functions are defined and smooth.
fn random(rng: &mut fastrand::Rng, shape: &[usize]) -> Tensor<f64> {
    Tensor::from_fn(shape, |_| 0.2 + 0.7 * rng.f64()).unwrap()
}

/// Checks derivatives up to an order, with all, only the rank, and nothing known of each shape.
fn check(
    shapes: &[&[usize]],
    order: usize,
    build: impl Fn(&mut Graph, &[Value<f64>]) -> Result<Value<f64>>,
) -> Result<()> {
    let views: [fn(&[usize]) -> Shape; 3] =
        [Shape::of, |it| Shape::of_rank(it.len()), |_| Shape::UNKNOWN];
    for (seed, view) in views.into_iter().enumerate() {
        let (mut graph, rng) = (Graph::new(), &mut fastrand::Rng::with_seed(seed as u64));
        let g = &mut graph;
        let inputs = shapes.iter().map(|it| tf::placeholder(of::<f64>()).shape(view(it)).build(g));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let (mut y, mut pairs) = (build(g, &inputs)?, Vec::new());
        for _ in 0..order {
            // This gives each element a weight of its own.
            let loss = tf::sin(y).build(g)?;
            let found = gradients(g, loss, inputs.clone())?;
            y = found[found.len() - 1];
            pairs.push((loss, found));
        }
        graph.verify()?;

        let session = Runtime::new().session(graph);
        let run = |tensors: &[Tensor<f64>], fetch| {
            inputs
                .iter()
                .zip(tensors)
                .fold(session.run(), |run, (&it, x)| run.feed(it, x))
                .fetch(fetch)
        };
        let start: Vec<_> = shapes.iter().map(|shape| random(rng, shape)).collect();
        for (loss, found) in pairs {
            for (at, &gradient) in found.iter().enumerate() {
                let (gradient, way) = (run(&start, gradient)?, random(rng, shapes[at]));
                let moved = |by: f64| -> Result<f64> {
                    let mut tensors = start.clone();
                    tensors[at]
                        .data_mut()
                        .iter_mut()
                        .zip(way.data())
                        .for_each(|(x, way)| *x += by * way);
                    Ok(run(&tensors, loss)?.data().iter().sum())
                };
                let expected = (moved(STEP)? - moved(-STEP)?) / (2.0 * STEP);
                let slope: f64 = gradient.data().iter().zip(way.data()).map(|(a, b)| a * b).sum();
                let is_close = (slope - expected).abs() <= 1e-5 * expected.abs().max(1.0);
                if gradient.shape() != shapes[at] || !is_close {
                    let message = format!(
                        "input {at}, view {seed}: {gradient} has slope {slope}, not {expected}"
                    );
                    return Err(opsmith::Error::invalid(message));
                }
            }
        }
    }
    Ok(())
}

op! {
    dialect lab;

    Opaque(x: f64) -> (y: f64);

    /// Rounds, but passes the gradient straight through.
    Quantize(x: f64; step: float) -> (y: f64) { round(x / step) * step }
    gradient |g| g;

    Root(x: f64) -> (y: f64) { if x > 0 { sqrt(x) } else { 2 * x } }

    Kinks(x: f64) -> (y: f64) { max(x, 0) + 10 * min(0, x) + 100 * abs(x) }

    Outer(a: f64[m], b: f64[n]) -> (y: f64[m, n]) { sin(a) * b }

    ChannelScale(x: f64[n, c, ..s], scale: f64[c]) -> (y: f64[n, c, ..s]) { x * exp(scale) }

    Both(a: f64, b: f64) -> (sum: f64, second: f64) { (a + b * b, tanh(b)) }

    Repeat(x: f64[n]; times: int) -> (y: f64[times, n]) { x * x }

    Stats(x: f64) -> (total: f64, largest: f64);
    gradient |g, _| BroadcastTo(g, shape(x));
}

/// The gradient of the sum of a function, at these points.
fn slopes(
    at: &[f64],
    build: impl Fn(&mut Graph, Value<f64>) -> Result<Value<f64>>,
) -> Result<Vec<f64>> {
    let mut graph = Graph::new();
    let x = tf::placeholder(of::<f64>()).build(&mut graph.named("x"))?;
    let y = build(&mut graph, x)?;
    let gradient = gradients(&mut graph, y, [x])?[0];
    Ok(Runtime::new().session(graph).feed(x, Tensor::vector(at)).fetch(gradient)?.data().into())
}

#[test]
fn bodies_line_up_and_broadcast() -> Result<()> {
    check(&[&[2], &[3]], 2, |g, x| lab::outer(x[0], x[1]).build(g))?;
    check(&[&[3]], 2, |g, x| lab::outer(x[0], x[0]).build(g))?;
    check(&[&[2, 3, 2], &[3]], 2, |g, x| lab::channel_scale(x[0], x[1]).build(g))?;
    check(&[&[2, 1], &[3]], 2, |g, x| Ok(lab::both(x[0], x[1]).build(g)?.second))?;
    check(&[&[2]], 2, |g, x| lab::repeat(x[0], 3).build(g))
}

#[test]
fn kinks_follow_tensorflow_and_an_arm_that_is_not_taken_adds_nothing() -> Result<()> {
    assert_eq!(slopes(&[-1.0, 0.0, 1.0], |g, x| lab::kinks(x).build(g))?, [-90.0, 1.0, 101.0]);
    assert_eq!(slopes(&[-1.0, 0.0, 4.0], |g, x| lab::root(x).build(g))?, [2.0, 2.0, 0.25]);
    assert_eq!(slopes(&[0.0], |g, x| tf::relu(x).build(g))?, [0.0]);
    let largest = |g: &mut Graph, x| tf::max(x, tf::constant(0).build(g)?).build(g);
    assert_eq!(slopes(&[3.0, 1.0, 3.0], largest)?, [0.5, 0.0, 0.5]);
    let product = |g: &mut Graph, x| tf::prod(x, tf::constant(0).build(g)?).build(g);
    assert_eq!(slopes(&[2.0, 0.0, 3.0], product)?, [0.0, 6.0, 0.0]);
    let running = |g: &mut Graph, x| tf::cumprod(x, tf::constant(0).build(g)?).build(g);
    assert_eq!(slopes(&[2.0, 0.0, 3.0, 0.0], running)?, [1.0, 8.0, 0.0, 0.0]);
    Ok(())
}

#[test]
fn a_declared_gradient_comes_before_the_body() -> Result<()> {
    assert_eq!(slopes(&[0.3], |g, x| lab::quantize(x, 0.5).build(g))?, [1.0]);
    Ok(())
}

#[test]
fn an_override_by_identity_is_followed() -> Result<()> {
    let overridden = |g: &mut Graph, x| {
        let rounded = tf::round(x).build(g)?;
        g.attrs_mut(g.producer(rounded)?.id())?.set("_gradient_op_type", "Identity");
        Ok(rounded)
    };
    assert_eq!(slopes(&[0.3], overridden)?, [1.0]);
    Ok(())
}

/// The first of `operands`, as `tf.custom_gradient` gives it.
fn custom(g: &mut Graph, operands: &[Value<f64>]) -> Result<Value<f64>> {
    let operands = Vec::from_iter(operands.iter().map(|it| it.into_dyn()));
    let first = tf::identity_n(operands).build(&mut g.named("custom"))?[0];
    g.attrs_mut(g.producer(first)?.id())?.set("_gradient_op_type", "CustomGradient-7");
    g.typed(first)
}

#[test]
fn other_overrides_are_refused() {
    let wrapped = |g: &mut Graph, x| tf::round(x).build(g).and_then(|y| custom(g, &[y, x]));
    assert_snapshot!(refusal(slopes(&[], wrapped)), @"node `custom`: its gradient is `CustomGradient-7`, a custom rule that the program does not hold; take the gradient in TensorFlow, or remove the attr `_gradient_op_type` to differentiate the ops as they are");
    let overridden = |g: &mut Graph, x| {
        let rounded = tf::round(x).build(g)?;
        g.attrs_mut(g.producer(rounded)?.id())?.set("_gradient_op_type", "Neg");
        Ok(rounded)
    };
    assert!(refusal(slopes(&[], overridden)).starts_with("node `Round`: its gradient is `Neg`"));
}

#[test]
fn the_custom_gradients_of_tensorflows_activations_are_the_true_ones() -> Result<()> {
    check(&[&[3]], 2, |g, x| tf::tanh(x[0]).build(g).and_then(|y| custom(g, &[y, x[0]])))?;
    check(&[&[3], &[]], 2, |g, it| {
        let (x, beta) = (it[0], it[1]);
        let gate = tf::sigmoid(tf::mul(beta, x).build(g)?).build(g)?;
        tf::mul(x, gate).build(g).and_then(|y| custom(g, &[y, x, beta]))
    })
}

#[test]
fn a_product_with_a_logarithm_has_its_slope_at_zero() -> Result<()> {
    let three = |g: &mut Graph| tf::constant(3.0).build(g);
    let log = slopes(&[0.0], |g, x| tf::xlogy(x, three(g)?).build(g))?[0];
    let log1p = slopes(&[0.0], |g, x| tf::xlog1py(x, three(g)?).build(g))?[0];
    assert!((log - 3f64.ln()).abs() < 1e-12 && (log1p - 4f64.ln()).abs() < 1e-12);
    assert_eq!(slopes(&[0.0], |g, y| tf::xlogy(tf::zeros_like(y).build(g)?, y).build(g))?, [0.0]);
    Ok(())
}

#[test]
fn axes_may_count_from_the_end_and_indices_be_a_vector() -> Result<()> {
    check(&[&[2, 3, 4]], 2, |g, x| {
        tf::transpose(x[0], tf::constant([-1, 0, -2]).build(g)?).build(g)
    })?;
    check(&[&[4, 3], &[2, 3]], 2, |g, x| {
        // As little is known of the shape of the indices as of that of `x`.
        let zeros = tf::sum(tf::zeros_like(x[1]).build(g)?, tf::constant(1).build(g)?).build(g)?;
        let indices = tf::add_v2(zeros, tf::constant([3.0, 1.0]).build(g)?).build(g)?;
        let indices = tf::cast(indices, of::<i32>()).build(g)?;
        tf::tensor_scatter_update(x[0], indices, x[1]).build(g)
    })
}

#[test]
fn fake_quantization_passes_it_within_its_range_and_else_to_the_ends() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let x = tf::constant([[-2f32, 0.5], [0.5, 3.0], [4.0, 9.0]]).build(g)?;
    let (low, high) = (tf::constant(-1f32).build(g)?, tf::constant(2f32).build(g)?);
    let (lows, highs) = (tf::constant([-1f32, 0.0]).build(g)?, tf::constant([5f32, 2.0]).build(g)?);
    let fixed = tf::fake_quant_with_min_max_args(x).min(-1.0).max(2.0).build(g)?;
    let given = tf::fake_quant_with_min_max_vars(x, low, high).build(g)?;
    let each = tf::fake_quant_with_min_max_vars_per_channel(x, lows, highs).build(g)?;
    let found = [
        gradients(g, fixed, [x])?,
        gradients(g, given, [x, low, high])?,
        gradients(g, each, [x, lows, highs])?,
    ];
    let session = Runtime::new().session(graph);
    let [fixed, given, each] = found.map(|all| {
        Vec::from_iter(all.iter().map(|&it| session.run().fetch(it).unwrap().data().to_vec()))
    });
    let inside = [0., 1., 1., 0., 0., 0.];
    assert_eq!(fixed, [inside]);
    assert_eq!(given, [&inside[..], &[1.], &[3.]]);
    assert_eq!(each, [&[0., 1., 1., 0., 1., 0.][..], &[1., 0.], &[0., 2.]]);
    Ok(())
}

#[test]
fn a_crop_pulls_on_the_pixels_around_each_point_and_on_its_box() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let image = tf::constant(Tensor::new([1, 2, 2, 1], [0f32, 1.0, 10.0, 11.0])?).build(g)?;
    // The crop has two points side by side, of which the second is outside the image.
    let boxes = tf::constant([[0f32, 0.5, 0.5, 1.5]]).build(g)?;
    let (index, size) = (tf::constant([0]).build(g)?, tf::constant([1, 2]).build(g)?);
    let crops = tf::crop_and_resize(image, boxes, index, size).build(g)?;
    let found = gradients(g, crops, [image, boxes])?;
    let session = Runtime::new().session(graph);
    assert_eq!(session.run().fetch(found[0])?.data(), [0.375, 0.375, 0.125, 0.125]);
    assert_eq!(session.run().fetch(found[1])?.data(), [5.0, 1.0, 5.0, 0.0]);
    Ok(())
}

#[test]
fn list_differences_and_optionals() -> Result<()> {
    check(&[&[4]], 2, |g, x| {
        let second = tf::gather(x[0], tf::constant([1]).build(g)?).build(g)?;
        Ok(tf::list_diff(x[0], second).build(g)?.out)
    })?;
    check(&[&[2], &[3, 1]], 2, |g, x| {
        let optional = tf::optional_from_value((x[0], x[1])).build(g)?;
        let shapes = [Shape::UNKNOWN, Shape::UNKNOWN];
        let parts = tf::optional_get_value(optional, &shapes, [DType::F64; 2]).build(g)?;
        let product = tf::mul(parts[0], parts[1]).build(g)?;
        g.typed(product)
    })
}

#[test]
fn integers_and_stop_gradient_stop_it() -> Result<()> {
    let whole =
        |g: &mut Graph, x| tf::cast(tf::cast(x, of::<i32>()).build(g)?, of::<f64>()).build(g);
    assert_eq!(slopes(&[1.5], whole)?, [0.0]);
    let stopped = |g: &mut Graph, x| tf::mul(x, tf::stop_gradient(x).build(g)?).build(g);
    assert_eq!(slopes(&[1.5], stopped)?, [1.5]);
    Ok(())
}

#[test]
fn a_missing_gradient_is_an_error() -> Result<()> {
    let opaque = |g: &mut Graph, x| lab::opaque(x).build(&mut g.named("y"));
    assert_snapshot!(refusal(slopes(&[], opaque)), @"node `y`: not implemented: a gradient for lab.Opaque");
    let largest = |g: &mut Graph, x| Ok(lab::stats(x).build(g)?.largest);
    assert_snapshot!(refusal(slopes(&[], largest)), @"node `Stats`: not implemented: a gradient for `largest` of lab.Stats");

    // It is none where nothing asks for it.
    let mut graph = Graph::new();
    let x = tf::constant(2.0).build(&mut graph)?;
    let beside = lab::opaque(tf::stop_gradient(x).build(&mut graph)?).build(&mut graph)?;
    let y = tf::mul(x, beside).build(&mut graph)?;
    gradients(&mut graph, y, [x]).map(drop)
}

#[test]
fn a_gradient_may_be_a_rust_function() -> Result<()> {
    fn negated(graph: &mut Graph, _: OpId, seeds: &[Option<Value>]) -> Result<Vec<Option<Value>>> {
        Ok(vec![seeds[0].map(|seed| tf::neg(seed).build(graph)).transpose()?])
    }
    let mut graph = Graph::new();
    let x = tf::constant([2.0]).build(&mut graph)?;
    let y = lab::root(x).build(&mut graph)?;
    let found = Gradients::default().with(lab::RootView::DEF, negated).build(&mut graph, y, [x])?;
    assert_eq!(Runtime::new().session(graph).run().fetch(found[0])?.data(), [-1.0]);
    Ok(())
}

#[test]
fn a_long_chain_needs_no_deep_stack() -> Result<()> {
    let chain = |g: &mut Graph, x| (0..3000).try_fold(x, |x, _| tf::neg(x).build(g));
    assert_eq!(slopes(&[1.0], chain)?, [1.0]);
    Ok(())
}
