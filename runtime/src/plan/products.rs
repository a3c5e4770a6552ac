//! The nodes that run as matrix products, whose constant weights are packed once.

use super::Weights;
use super::specialize::{Node, Program, constant};
use crate::routines::Product;
use crate::task::{Task, output_dtypes};
use crate::{Runtime, Sizes};
use opsmith_model::Result;
use opsmith_model::body::Formula;

/// Marks each node that runs as a product.
pub(super) fn find(runtime: &Runtime, program: &mut Program<'_>) {
    for position in 0..program.nodes.len() {
        let Node { def, bound, inputs, .. } = &program.nodes[position];
        let product = |bound| runtime.product(def, bound, &program.operands(inputs));
        program.nodes[position].product = bound.as_ref().and_then(product);
    }
}

/// The task of a node that is a product, with an epilogue and the shapes of its other inputs. The
/// task reads the node's inputs, and then those.
pub(super) fn task(
    runtime: &Runtime,
    weights: &mut Weights,
    node: &Node<'_>,
    epilogue: Option<(&Formula, &[Sizes])>,
) -> Result<Option<Task>> {
    let Some(Product { routine, dtype, b_shape, transposes_b }) = &node.product else {
        return Ok(None);
    };
    let (mut routine, mut dtypes) = (routine()?, vec![*dtype]);
    if let Some((formula, shapes)) = epilogue {
        let shapes: Vec<_> = shapes.iter().map(Sizes::as_slice).collect();
        (routine, dtypes) = (routine.with_epilogue(formula, &shapes)?, output_dtypes(formula));
    }
    let packed = constant(&node.inputs[1])
        .map(|b| weights.packed(runtime.cpu(), &b.clone().reshaped(b_shape)?, *transposes_b));
    Ok(Some(Task::Product(routine.into(), packed.transpose()?, dtypes)))
}
