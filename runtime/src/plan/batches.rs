//! Running the first layers of a convolutional network one image at a time.
//!
//! The tensors of a whole batch overflow the caches there, and the weights are small. So each thread
//! takes an image through all those layers, and waits for no other.

mod images;

pub(crate) use images::ByImage;

use super::products::{BATCH_NORMS, ints, is_one_of};
use super::routine::Opaque;
use super::specialize::{Node, Program, constant};
use super::{Source, Weights, lower, products, unread};
use crate::Runtime;
use crate::routines::known_type;
use crate::task::{Task, elementwise_shapes};
use opsmith_model::{DType, Fact, Result, Trait};
use rustc_hash::FxHashSet;
use std::ops::Range;

const CONVOLUTIONS: [&str; 3] = ["tf.Conv2D", "tf.Conv3D", "tf.DepthwiseConv2dNative"];
const REDUCTIONS: [&str; 3] = ["tf.Mean", "tf.Sum", "tf.Max"];

/// The other kernels that keep images apart, if they leave the size of the first axis as it is.
const LAYERS: [&str; 6] = [
    "tf.MaxPool",
    "tf.AvgPool",
    "tf.Pad",
    "tf.ConcatV2",
    "tf.ResizeBilinear",
    "tf.ResizeNearestNeighbor",
];

/// The operand and result of a layer stay in the cores' own caches if they have fewer elements.
const CACHED_LEN: usize = 1 << 19;

/// Puts one node in the place of each series that is best run image by image.
pub(super) fn split(
    runtime: &Runtime,
    weights: &mut Weights,
    program: &mut Program<'_>,
) -> Result<()> {
    let counts: Vec<_> = program.nodes.iter().map(|it| images(runtime, program, it)).collect();
    let mut last_readers = vec![0; program.facts.len()];
    let readers = program.nodes.iter().map(|node| &node.inputs).chain([&program.fetched]);
    for (position, inputs) in readers.enumerate() {
        inputs.iter().filter_map(Source::register).for_each(|it| last_readers[it] = position);
    }
    // From the end, so that a change moves no node that is yet to be looked at.
    let mut end = counts.len();
    for series in counts.chunk_by(|a, b| a == b).rev() {
        let nodes = end - series.len()..end;
        end = nodes.start;
        if let Some(count) = series[0]
            && let Some(nodes) = best_start(runtime, program, &last_readers, nodes, count)
        {
            replace(runtime, weights, program, nodes, count)?;
        }
    }
    Ok(())
}

/// The number of images, if a node has several of `f32` and makes each from that image alone.
fn images(runtime: &Runtime, program: &Program<'_>, node: &Node<'_>) -> Option<usize> {
    let is_plain = runtime.optimizes() && !node.is_root && !node.def.has(Trait::Stateful);
    let bound = node.bound.as_ref().filter(|_| is_plain)?;
    let shape = bound.results.first()?.ty.shape().sizes()?;
    let count = *shape.first().filter(|&&count| count > 1 && !shape.contains(&0))?;
    let has_images = |Fact { ty, .. }: &Fact| {
        let is_full = |sizes: &[usize]| sizes.first() == Some(&count) && !sizes.contains(&0);
        ty.dtype() == Some(DType::F32) && ty.shape().sizes().is_some_and(|it| is_full(&it))
    };
    let mut read = node.inputs.iter().filter_map(Source::register);
    if !(has_images(&bound.results[0]) && read.all(|it| has_images(&program.facts[it]))) {
        return None;
    }

    let is = |names: &[&str]| is_one_of(runtime, node, names);
    let registers = if is(&["tf.ConcatV2"]) { node.inputs.len() - 1 } else { 1 };
    let is_in_place =
        |(at, input): (usize, &Source)| constant(input).is_some() == (at >= registers);
    let has_constant_parameters = node.inputs.iter().enumerate().all(is_in_place);
    let keeps_apart = if is(&CONVOLUTIONS) || is(&LAYERS) {
        has_constant_parameters
    } else if is(&BATCH_NORMS) {
        has_constant_parameters && !bound.attr::<bool>(node.def, "is_training").ok()?
    } else if is(&REDUCTIONS) {
        let rank = known_type(&program.fact(&node.inputs[0])).1.len() as i64;
        has_constant_parameters && ints(&node.inputs[1])?.iter().all(|axis| axis % rank != 0)
    } else if runtime.kernel(node.def, &bound.attrs).is_some() || bound.results.len() > 1 {
        false
    } else if node.def.has(Trait::View) {
        has_constant_parameters
    } else {
        node.def.body()?;
        let (aligned, _) =
            elementwise_shapes(node.def, bound, &program.operands(&node.inputs)).ok()?;
        node.inputs.iter().zip(aligned).all(|(input, own)| {
            (own.len() == shape.len() && own[0] == count) == input.register().is_some()
        })
    };
    keeps_apart.then_some(count)
}

/// The first of some nodes, as far as they save most reading from memory and end in one tensor.
fn best_start(
    runtime: &Runtime,
    program: &Program<'_>,
    last_readers: &[usize],
    nodes: Range<usize>,
    count: usize,
) -> Option<Range<usize>> {
    let len = |source: &Source| known_type(&program.fact(source)).1.iter().product::<usize>();
    let (mut live, mut saved, mut best) = (FxHashSet::default(), 0, (1, None));
    for (position, node) in nodes.clone().zip(&program.nodes[nodes.clone()]) {
        // Only a first result has images.
        if node.outputs.clone().skip(1).any(|other| last_readers[other] > position) {
            break;
        }
        live.insert(node.outputs.start);
        for register in node.inputs.iter().filter_map(Source::register) {
            if last_readers[register] == position {
                live.remove(&register);
            }
        }
        let result = len(&Source::Register(node.outputs.start));
        if is_one_of(runtime, node, &CONVOLUTIONS) {
            // Each image reads the weights again, and Winograd's method makes them larger.
            let (touched, weights) = (len(&node.inputs[0]) + result, len(&node.inputs[1]));
            saved += if touched > CACHED_LEN { touched as i64 } else { 0 };
            saved -= (2 * weights * count) as i64;
        }
        // The last result is copied.
        if live.len() == 1 && saved - result as i64 >= best.0 {
            best = (saved - result as i64, Some(nodes.start..position + 1));
        }
    }
    best.1
}

fn replace(
    runtime: &Runtime,
    weights: &mut Weights,
    program: &mut Program<'_>,
    positions: Range<usize>,
    count: usize,
) -> Result<()> {
    let mut nodes: Vec<_> = program.nodes.drain(positions.clone()).collect();
    let last = &nodes[nodes.len() - 1];
    let (op, def, result) = (last.op, last.def, last.outputs.start);
    let (mut facts, mut inputs, mut seen) =
        (program.facts.clone(), Vec::new(), FxHashSet::default());
    for node in &mut nodes {
        let read = node.inputs.iter().filter_map(Source::register);
        inputs.extend(read.filter(|&register| seen.insert(register)));
        seen.insert(node.outputs.start);
        node.bound.iter_mut().for_each(|bound| keep_one(&mut bound.results[0]));
    }
    seen.into_iter().for_each(|register| keep_one(&mut facts[register]));

    let mut image = Program { nodes, facts, fetched: vec![Source::Register(result)] };
    products::find(runtime, &mut image);
    let steps = lower::steps(runtime, weights, &image)?;
    let task = ByImage::new(runtime.cpu(), count, steps, &image.facts, &inputs, result);
    let node = Node {
        op,
        def,
        bound: None,
        opaque: Some(Opaque::Indexed(Task::ByImage(task.into()).into())),
        inputs: inputs.into_iter().map(Source::Register).collect(),
        outputs: result..result + 1,
        is_root: false,
        product: None,
    };
    program.nodes.insert(positions.start, node);
    Ok(())
}

/// Makes what is known of a batch that of one image.
fn keep_one(fact: &mut Fact) {
    let (dtype, mut shape) = known_type(fact);
    shape[0] = 1;
    *fact = unread(dtype, &shape);
}
