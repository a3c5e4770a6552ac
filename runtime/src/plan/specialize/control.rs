//! The ops that run routines of their own.

use super::{Place, Specializer};
use crate::plan::listing::{Instr, Listing, MAX_REPEATED, changing};
use crate::plan::routine::{Control, Opaque, Routine, Selector};
use crate::plan::{Planner, Source};
use opsmith_ir::{Bound, Flow, Op};
use opsmith_model::{Fact, Result, Shape, Type};
use std::sync::Arc;

/// How many branches, one inside another, are inlined because their selectors are constants.
const MAX_CHOSEN: usize = 8;

impl<'g> Specializer<'g> {
    /// The branch that a constant selects, unless too many have been inlined.
    pub(super) fn chosen_branch(
        &mut self,
        op: Op<'_>,
        flow: Option<&Flow<'_>>,
        inputs: &[Place],
    ) -> Result<Option<Arc<Listing>>> {
        let (Some(Flow::Branch(bodies)), Some(Place::Now(Source::Constant(selector)))) =
            (flow, inputs.first())
        else {
            return Ok(None);
        };
        let body = bodies[Selector::of(op.op_name()).choose(selector, bodies.len())?];
        let branch = self.planner.library.function(body)?;
        self.chosen[1] += branch.instrs.len();
        Ok((self.chosen[0] < MAX_CHOSEN && self.chosen[1] <= MAX_REPEATED).then_some(branch))
    }

    pub(super) fn control(
        &mut self,
        op: Op<'g>,
        instr: &Instr,
        flow: Flow<'g>,
        inputs: Vec<Source>,
    ) -> Result<Vec<Source>> {
        let Planner { graph, library, .. } = self.planner;
        let dtypes = op.results().filter_map(|result| graph.ty(result).ok()?.dtype());
        let results: Vec<Fact> = dtypes.map(|it| Type::Tensor(it, Shape::UNKNOWN).into()).collect();
        let Flow::Loop { condition, body } = flow else {
            let (control, inputs) =
                Control::of_functions(library, (flow, Selector::of(op.op_name())), inputs)?;
            return self.push(op, instr, Err(Opaque::Control(control)), inputs, results);
        };
        let looped =
            instr.looped.clone().map_or_else(|| library.looped([condition, body], 0), Ok)?;
        let (control, passed) = Control::of_loop(&looped, inputs.clone());
        let results = changing(&results, &looped.is_invariant).cloned().collect();
        let changed = self.push(op, instr, Err(Opaque::Control(control)), passed, results)?;
        if instr.looped.is_some() {
            return Ok(changed);
        }
        // The listing did not know which values are invariant, and has slots for all.
        let mut changed = changed.into_iter();
        let all = inputs.into_iter().zip(&looped.is_invariant);
        Ok(all
            .filter_map(|(input, &stays)| if stays { Some(input) } else { changed.next() })
            .collect())
    }

    /// How to run a product of an invariant list's item by a constant, and the inputs for that.
    pub(super) fn ahead(
        &self,
        op: Op<'g>,
        instr: &Instr,
        bound: &Bound,
        inputs: &[Source],
    ) -> Option<(Control, Vec<Source>)> {
        let ("tf.MatMul", [item, weights @ Source::Constant(_)]) = (op.full_name(), inputs) else {
            return None;
        };
        let [list, index] = self.items.get(&item.register()?)?.clone();
        let is_transposed: bool = bound.attr(op.definition().ok()?, "transpose_a").ok()?;
        (!is_transposed && !instr.is_ordered && self.planner.runtime.optimizes()).then_some(())?;
        let product = Instr {
            inputs: vec![Source::Register(0), weights.clone()],
            outputs: 1..2,
            ..instr.clone()
        };
        let listing = Listing {
            arguments: vec![0],
            instrs: vec![product],
            results: vec![Source::Register(1)],
            slots: 2,
        };
        Some((
            Control::Ahead(Routine::plain(listing.into()).into()),
            vec![list, index, item.clone()],
        ))
    }
}
