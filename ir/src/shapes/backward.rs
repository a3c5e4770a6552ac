//! The gradients of convolution and pooling. Each checks that the op itself would give the shape
//! of the gradient that comes in.

use super::sliding::{convolved_by, convolved_depthwise, pooled};
use opsmith_model::rule::{Inferred, ShapeContext};
use opsmith_model::{Result, Shape, bail, ensure};

type Forward = fn(&ShapeContext<'_>, &Shape, &Shape, usize) -> Result<Shape>;

/// The shape that the input called `name` holds.
fn stated(cx: &ShapeContext<'_>, name: &str, spatial: usize) -> Result<Shape> {
    let sizes = cx.ints(name)?;
    ensure!(sizes.iter().flatten().flatten().all(|&it| it >= 0), "`{name}` is negative");
    Ok(sizes.map_or(Shape::of_rank(spatial + 2), |sizes| Shape(Some(sizes))))
}

fn checked(
    cx: &ShapeContext<'_>,
    name: &str,
    forward: Shape,
    result: Shape,
) -> Result<Vec<Inferred>> {
    ensure!(forward.merge(cx.shape(name)?).is_some(), "`{name}` must have shape {forward}");
    Ok(vec![result.into()])
}

fn for_input(cx: &ShapeContext<'_>, forward: Forward, spatial: usize) -> Result<Vec<Inferred>> {
    let input = stated(cx, "input_sizes", spatial)?;
    checked(cx, "out_backprop", forward(cx, &input, cx.shape("filter")?, spatial)?, input)
}

fn for_filter(cx: &ShapeContext<'_>, forward: Forward, spatial: usize) -> Result<Vec<Inferred>> {
    let filter = stated(cx, "filter_sizes", spatial)?;
    checked(cx, "out_backprop", forward(cx, cx.shape("input")?, &filter, spatial)?, filter)
}

/// `filter_sizes`.
pub fn conv2d_backprop_filter(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    for_filter(cx, convolved_by, 2)
}

/// `filter_sizes`.
pub fn conv3d_backprop_filter(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    for_filter(cx, convolved_by, 3)
}

/// `input_sizes`.
pub fn conv3d_backprop_input(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    for_input(cx, convolved_by, 3)
}

/// `filter_sizes`.
pub fn depthwise_backprop_filter(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    for_filter(cx, convolved_depthwise, 2)
}

/// `input_sizes`.
pub fn depthwise_backprop_input(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    for_input(cx, convolved_depthwise, 2)
}

fn for_pool(
    cx: &ShapeContext<'_>,
    output: &str,
    input: Shape,
    spatial: usize,
) -> Result<Vec<Inferred>> {
    let Some(input) = input.merge(&Shape::of_rank(spatial + 2)) else {
        bail!("images must have rank {}, but have shape {input}", spatial + 2);
    };
    checked(cx, output, pooled(cx, &input, spatial)?, input)
}

fn for_max_pool(cx: &ShapeContext<'_>, spatial: usize) -> Result<Vec<Inferred>> {
    for_pool(cx, "orig_output", cx.shape("orig_input")?.clone(), spatial)
}

/// The shape of `orig_input`.
pub fn max_pool2d_grad(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    for_max_pool(cx, 2)
}

/// The shape of `orig_input`.
pub fn max_pool3d_grad(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    for_max_pool(cx, 3)
}

/// `orig_input_shape`.
pub fn avg_pool2d_grad(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    for_pool(cx, "grad", stated(cx, "orig_input_shape", 2)?, 2)
}

/// `orig_input_shape`.
pub fn avg_pool3d_grad(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    for_pool(cx, "grad", stated(cx, "orig_input_shape", 3)?, 3)
}
