//! Putting constants in the place of ops.

use crate::Evaluator;
use opsmith_generated::tf;
use opsmith_ir::{AttrValue, DType, Fact, Graph, Op, Result, Rewriter, Tensor, known_tensor};
use opsmith_model::Trait;

/// How many elements folding may make in all, beyond a few for each that the program has.
const SPARE_ELEMENTS: usize = 1 << 26;
const ELEMENTS_PER_ELEMENT: usize = 8;

/// The value of an op that is a constant.
pub(crate) fn constant(op: Op<'_>) -> Option<&Tensor> {
    let mut values = op.stored_attrs().iter().filter(|_| op.has(Trait::Constant));
    values
        .find_map(|(_, it)| if let AttrValue::Tensor(tensor) = it { Some(&**tensor) } else { None })
}

pub(super) struct Folder<'e> {
    evaluator: Option<&'e dyn Evaluator>,
    max_elements: usize,
    budget: usize,
}

impl<'e> Folder<'e> {
    pub fn new(graph: &Graph, evaluator: Option<&'e dyn Evaluator>, max_elements: u64) -> Self {
        let held: usize = graph.ops().filter_map(constant).map(Tensor::len).sum();
        let budget = SPARE_ELEMENTS + ELEMENTS_PER_ELEMENT * held;
        Self {
            evaluator,
            max_elements: usize::try_from(max_elements).unwrap_or(usize::MAX),
            budget,
        }
    }

    /// Replaces an op if its results are known, and says whether it did.
    pub fn fold<'a>(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        let is_computed =
            !op.operands().is_empty() && op.results().len() > 0 && op.regions().is_empty();
        let must_stay = || {
            op.has_effects()
                || op.has(Trait::Placeholder)
                || op.has_trait("TF_NoConstantFold")
                || op.references().next().is_some()
        };
        if !is_computed {
            return Ok(false);
        }
        let inferred = op.results().map(|it| known_tensor(op.graph().fact(it.id()).ok()?));
        let (inferred, operands) = (inferred.collect::<Option<Vec<_>>>(), constants(rewriter, op));
        if (inferred.is_none() && operands.is_none()) || must_stay() {
            return Ok(false);
        }
        let Some(tensors) = inferred.or_else(|| self.evaluate(op, operands?)) else {
            return Ok(false);
        };
        rewriter.replace(op, |rewriter, _| {
            tensors.into_iter().map(|tensor| tf::constant(tensor).build(rewriter)).collect()
        })?;
        Ok(true)
    }

    fn evaluate(&mut self, op: Op<'_>, operands: Vec<Tensor>) -> Option<Vec<Tensor>> {
        let evaluator = self.evaluator?;
        let results =
            op.rebind(&operands.iter().map(Fact::constant).collect::<Vec<_>>()).ok()?.results;
        let size = |fact: &Fact| {
            fact.ty.dtype().filter(|it| ![DType::Resource, DType::Variant].contains(it))?;
            usize::try_from(fact.ty.shape().element_count()?).ok()
        };
        let size = results.iter().try_fold(0usize, |sum, fact| sum.checked_add(size(fact)?))?;
        let most = self.max_elements.max(operands.iter().map(Tensor::len).sum());
        self.budget = self.budget.checked_sub(size).filter(|_| size <= most)?;
        evaluator.evaluate(op.call(operands).ok()?)
    }
}

/// What the operands of an op have become, if all are constants.
fn constants<'a>(rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Option<Vec<Tensor>> {
    let operands = op.operands().iter().map(|&operand| {
        let operand = rewriter.value(operand).ok()?;
        constant(rewriter.graph().producer(operand).ok()?).cloned()
    });
    operands.collect()
}
