//! The gradients that treat each member of a group in its own way, which no expression can.

use opsmith_generated::tf;
use opsmith_ir::{DType, Graph, OpId, Result, Value};

type Seeds<'a> = &'a [Option<Value>];

pub(super) fn stitch(g: &mut Graph, op: OpId, seeds: Seeds<'_>) -> Result<Vec<Option<Value>>> {
    let operands = g.op(op)?.operands().to_vec();
    let indices = &operands[..operands.len() / 2];
    let mut gradients = vec![None; indices.len()];
    let Some(seed) = seeds[0] else { return Ok(vec![None; operands.len()]) };
    let (zero, one) = (tf::constant(0).build(g)?, tf::constant(1).build(g)?);

    // All rows are numbered. Of those with one index, the last gets the gradient.
    let (mut numbers, mut end) = (Vec::new(), zero);
    for &indices in indices {
        let start = end;
        end = tf::add_v2(start, tf::size(indices).build(g)?).build(g)?;
        let own = tf::range(start, end, one).build(g)?;
        numbers.push(tf::reshape(own, tf::shape(indices).build(g)?).build(g)?);
    }
    let len = tf::gather_v2(tf::shape(seed).build(g)?, zero, zero).build(g)?;
    let mut winners = tf::constant(-1).build(g)?;
    for (&indices, own) in indices.iter().zip(&numbers) {
        winners =
            tf::maximum(winners, tf::unsorted_segment_max(own, indices, len).build(g)?).build(g)?;
    }
    let rows = tf::unsorted_segment_sum(seed, winners, end).build(g)?;
    for own in numbers {
        gradients.push(Some(tf::gather_v2(rows, own, zero).build(g)?));
    }
    Ok(gradients)
}

pub(super) fn optional(
    graph: &mut Graph,
    op: OpId,
    seeds: Seeds<'_>,
) -> Result<Vec<Option<Value>>> {
    let types =
        graph.op(op)?.operands().iter().map(|&it| graph.ty(it)).collect::<Result<Vec<_>>>()?;
    let dtypes: Vec<DType> = types.iter().filter_map(|ty| ty.dtype()).collect();
    let shapes: Vec<_> = types.iter().map(|ty| ty.shape().clone()).collect();
    let Some(seed) = seeds[0] else { return Ok(vec![None; shapes.len()]) };
    let parts = tf::optional_get_value(graph.typed(seed)?, &shapes, dtypes).build(graph)?;
    Ok(parts.into_iter().map(Some).collect())
}
