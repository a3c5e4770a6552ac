//! What an expression has become, ready to be built in any context.

use super::Composer;
use crate::{Bound, Context, Definition, Graph, Handle, Op, ValueId};
use opsmith_model::{Fact, Result, Type};
use rustc_hash::FxHashMap;

/// Some ops, between inputs and outputs.
pub struct Sketch {
    pub(super) draft: Graph,
    pub(super) inputs: Vec<ValueId>,
    pub(super) outputs: Vec<ValueId>,
}

impl Sketch {
    /// The body of an op, of either kind, as other ops. It suits all operands that fit `operands`.
    pub fn of_body(def: &Definition, bound: &Bound, operands: &[Fact]) -> Result<Self> {
        let mut draft = Graph::new();
        let inputs: Vec<_> =
            operands.iter().map(|fact| draft.free_value(fact.clone()).id()).collect();
        let outputs = Composer::new(&mut draft, def, bound, &inputs).body()?;
        Ok(Self { draft, inputs, outputs })
    }

    /// The values that stand for the operands.
    pub fn inputs(&self) -> &[ValueId] {
        &self.inputs
    }

    /// The values that are the results.
    pub fn outputs(&self) -> &[ValueId] {
        &self.outputs
    }

    /// The ops that the outputs depend on, in order.
    pub fn ops(&self) -> Vec<Op<'_>> {
        self.draft.needed_for(self.outputs.iter().copied(), |_| false)
    }

    /// Builds the ops: adds them to a graph, runs them, or infers their results.
    pub fn build<H: Handle + Clone>(
        &self,
        cx: &mut impl Context<H>,
        operands: impl IntoIterator<Item = H>,
    ) -> Result<Vec<H>> {
        let mut handles: FxHashMap<_, _> = self.inputs.iter().copied().zip(operands).collect();
        self.ops().into_iter().try_for_each(|op| op.rebuild(cx, &mut handles).map(drop))?;
        Ok(self.outputs.iter().map(|output| handles[output].clone()).collect())
    }

    /// Adds what the body of a composite op tells of its results.
    pub(crate) fn infer(def: &Definition, bound: &mut Bound, operands: &[Fact]) -> Result<()> {
        let Self { draft, outputs, .. } = Self::of_body(def, bound, operands)?;
        for (result, output) in bound.results.iter_mut().zip(outputs) {
            let (stated, fact) = (result.ty.shape().clone(), draft.fact(output)?);
            result.ints = result.ints.take().or_else(|| fact.ints.clone());
            if let Type::Tensor(_, shape) = &mut result.ty {
                *shape = stated.merge(fact.ty.shape()).unwrap_or(stated);
            }
        }
        Ok(())
    }
}
