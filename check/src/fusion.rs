//! The op among neighbours that a plan may fuse with it, against the same ops one by one.

use crate::array::Array;
use crate::compare::{Way, agree};
use crate::fault::{Checked, Property};
use crate::program::{Known, Program};
use crate::trial::Trial;
use fastrand::Rng;
use opsmith_generated::tf;
use opsmith_ir::{Result, Tensor, Value};
use opsmith_runtime::Runtime;

pub fn test(trial: &Trial, runtime: &Runtime, tolerance: f64) -> Checked {
    let program = surround(trial, &mut trial.rng()).map_err(|error| {
        Property::Shapes.fault(format_args!("it runs, but a graph refuses it: {error}"))
    })?;
    let (fused, unfused) = (program.run(runtime)?, program.run(&runtime.clone().unoptimized())?);
    let compared = match &unfused {
        Ok(_) => agree(Property::Fusion, Way("fused", &fused), Way("unfused", &unfused), tolerance),
        Err(error) => Err(Property::Fusion.fault(format_args!("it runs only alone: {error}"))),
    };
    compared.map_err(|fault| fault.shown_by(&program))
}

fn surround(trial: &Trial, rng: &mut Rng) -> Result<Program> {
    let known = [Known::All, Known::Rank, Known::Nothing][rng.usize(..3)];
    let mut program = Program::around(trial, |program, name, operand| match rng.u8(..5) {
        0 => program.constant(operand),
        1 if operand.dtype.is_float() => {
            let negated = Array::from_fn(operand.dtype, &operand.shape, |at| -operand.values[at]);
            tf::neg(program.feed(name, &negated, known)?).build(&mut program.graph)
        }
        2 if operand.shape.len() >= 2 => {
            let fed = program.feed(name, &transposed(operand), known)?;
            let mut order: Vec<_> = (0..operand.shape.len() as i32).collect();
            order.swap(operand.shape.len() - 2, operand.shape.len() - 1);
            let order = tf::constant(order).build(&mut program.graph)?;
            tf::transpose(fed, order).build(&mut program.graph)
        }
        _ => program.feed(name, operand, known),
    })?;
    for at in 0..program.fetches.len() {
        let result = program.fetches[at];
        program.fetches[at] = follow(&mut program, result, rng)?;
    }
    Ok(program)
}

/// Perhaps more ops on a result.
fn follow(program: &mut Program, result: Value, rng: &mut Rng) -> Result<Value> {
    let (choice, ty) = (rng.u8(..3), program.graph.ty(result)?.clone());
    let Some(dtype) = ty.dtype().filter(|it| it.is_float() && choice > 0) else {
        return Ok(result);
    };
    let last = ty.shape().dims().and_then(<[_]>::last);
    let width = last.copied().flatten().map(|size| size as usize);
    let bias =
        program.constant(&Array::from_fn(dtype, width.as_slice(), |at| at as f64 % 3.0 - 1.0))?;
    let graph = &mut program.graph;
    let rectified = tf::relu(tf::add_v2(result, bias).build(graph)?).build(graph)?;
    if choice == 1 || last.is_none() {
        return Ok(rectified);
    }
    tf::sum(rectified, tf::constant(Tensor::scalar(-1i32)).build(graph)?).build(graph)
}

/// With the last two axes swapped.
fn transposed(array: &Array) -> Array {
    let (mut shape, rank) = (array.shape.clone(), array.shape.len());
    let (rows, columns) = (shape[rank - 2], shape[rank - 1]);
    shape.swap(rank - 2, rank - 1);
    Array::from_fn(array.dtype, &shape, |at| {
        let within = at % (rows * columns);
        array.values[at - within + within % rows * columns + within / rows]
    })
}
