//! Taking in the nodes that prepare a product's operands.

use super::steps::Steps;
use super::{Net, Source, ints};
use crate::routines::{Form, Product};
use opsmith_cpu::Adjustment;

/// The most tensors that a left operand is read from.
const MAX_PIECES: usize = 64;

/// The most nodes that a prologue's steps come from: a scale, a bias and two bounds.
const MAX_STEPS: usize = 4;

impl Net<'_, '_> {
    /// Changes the product's two `inputs`, and appends those of its prologue.
    pub(super) fn absorb_before(&self, product: &mut Product, inputs: &mut Vec<Source>) {
        for (side, input) in inputs.iter_mut().enumerate() {
            while self.absorb_layout(product, side, input).is_some() {}
        }
        self.absorb_prologue(product, inputs);
    }

    /// Reads an operand through a transposition, or through padding with zeros.
    fn absorb_layout(&self, product: &mut Product, side: usize, input: &mut Source) -> Option<()> {
        let node = self.writer(input)?;
        match &mut product.form {
            Form::Contraction(contraction) => {
                let order = self.permutation(node)?;
                *contraction = contraction.rearranged(|labels| {
                    let transposed = labels[side].clone();
                    order.iter().zip(transposed).for_each(|(&axis, it)| labels[side][axis] = it);
                })?;
            }
            Form::Convolution { windows, .. } => {
                let is_padded = side == 0 && self.is_one_of(node, &["tf.Pad"]);
                let [0, 0, ref around @ .., 0, 0] = is_padded.then(|| ints(&node.inputs[1]))??[..]
                else {
                    return None;
                };
                let around = around.chunks(2).map(|it| [it[0], it[1]].map(|pad| pad as usize));
                *windows = windows.unpadded(&Vec::from_iter(around))?;
            }
        }
        product.absorbed[0].push(node.label());
        *input = node.inputs[0].clone();
        Some(())
    }

    fn absorb_prologue(&self, product: &mut Product, inputs: &mut Vec<Source>) -> Option<()> {
        let [rows, columns] = product.routine().ok()?.left_matrix()?;
        let fits = rows * columns > 0 && self.shape(&inputs[0]).last() == Some(&columns);
        if !(fits && Adjustment::applies_to(product.dtype)) {
            return None;
        }
        // Each source on the way back from the left operand, and its place in the node that reads it.
        let (mut chain, mut source) = (Vec::new(), &inputs[0]);
        while let Some(node) = self.writer(source).filter(|_| self.is_read_once(source)) {
            let shape = self.shape(source);
            let is_whole = |it: &Source| it.register().is_some() && self.shape(it) == shape;
            match node.inputs.iter().position(is_whole) {
                Some(operand) if chain.len() < MAX_STEPS => {
                    chain.push((node, operand));
                    source = &node.inputs[operand];
                }
                _ => break,
            }
        }
        let steps = |len: usize| {
            let start = Steps::before(product.dtype, columns);
            let mut nodes = chain[..len].iter().rev();
            Some((len, nodes.try_fold(start, |steps, &(node, at)| steps.then(self, node, at))?))
        };
        let (len, steps) = (0..=chain.len()).rev().find_map(steps)?;
        let source = chain[..len].last().map_or(&inputs[0], |&(node, at)| &node.inputs[at]);
        // Fusion does the steps for nothing in the loop of a body that only they read.
        let is_fused = self.writer(source).is_some_and(|node| node.def.body().is_some());
        let pieces = self.pieces(source);
        let is_read_once = self.is_read_once(source);
        if if len == 0 { pieces.len() == 1 || !is_read_once } else { is_fused && is_read_once } {
            return None;
        }

        let (adjustment, operands) = steps.finish();
        let widths = pieces.iter().filter_map(|piece| self.shape(piece).last().copied());
        product.prologue = Some((widths.collect(), adjustment));
        let join = self.writer(source).filter(|_| pieces.len() > 1);
        let nodes = chain[..len].iter().map(|link| link.0).chain(join);
        product.absorbed[0].extend(nodes.map(|node| node.label()));
        inputs[0] = pieces[0].clone();
        inputs.extend(pieces.into_iter().skip(1).chain(operands));
        Some(())
    }

    /// The tensors that `source` is made of, side by side along its last axis.
    fn pieces(&self, source: &Source) -> Vec<Source> {
        let (mut pieces, mut pending) = (Vec::new(), vec![source]);
        let last = self.shape(source).len() as i64 - 1;
        while let Some(source) = pending.pop() {
            let join = self.writer(source).filter(|node| self.is_one_of(node, &["tf.ConcatV2"]));
            let parts = join.and_then(|node| node.inputs.split_last()).filter(|(axis, parts)| {
                ints(axis).is_some_and(|axis| axis == [last] || axis == [-1])
                    && pieces.len() + pending.len() + parts.len() <= MAX_PIECES
            });
            match parts {
                Some((_, parts)) => pending.extend(parts.iter().rev()),
                None => pieces.push(source.clone()),
            }
        }
        pieces
    }
}
