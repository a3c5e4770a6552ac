//! Taking in the nodes that finish a product's result.

use super::steps::Steps;
use super::{Net, Source};
use crate::routines::{Form, Product};
use opsmith_model::Trait;

impl Net<'_, '_> {
    /// Appends the adjustment's operands to `inputs`. Gives the position of the last node that the
    /// product at `position` has taken in, and the register of its result.
    pub(super) fn absorb_after(
        &mut self,
        position: usize,
        product: &mut Product,
        inputs: &mut Vec<Source>,
    ) -> (usize, usize) {
        let (mut last, mut result) = (position, self.program.nodes[position].outputs.start);
        let columns = |product: &Product| product.routine().map_or(0, |routine| routine.columns());
        let mut steps = Steps::after(product.dtype, columns(product));
        while let (1, Some(reader)) = self.readers[result]
            && let Some(node) = self.removable(reader)
            && let Some(operand) = node.inputs.iter().position(|it| it.register() == Some(result))
        {
            if let Some(more) = steps.clone().then(self, node, operand) {
                steps = more;
            } else if let Form::Contraction(contraction) = &mut product.form
                && last == position
                && let Some(order) = self.permutation(node)
                && let Some(transposed) = contraction.rearranged(|[.., labels]| {
                    *labels = order.iter().map(|&axis| labels[axis]).collect();
                })
            {
                *contraction = transposed;
                steps = Steps::after(product.dtype, columns(product));
            } else if !(operand == 0 && node.def.has(Trait::View) && !self.has_kernel(node)) {
                break;
            }
            product.absorbed[1].push(node.label());
            (last, result) = (reader, node.outputs.start);
            self.is_absorbed[reader] = true;
        }
        let (adjustment, operands) = steps.finish();
        product.adjustment = adjustment;
        product.shape = Some(self.shape(&Source::Register(result)));
        inputs.extend(operands);
        (last, result)
    }
}
