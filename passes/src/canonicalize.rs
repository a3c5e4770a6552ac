//! `canonicalize`

mod declared;
mod fold;
pub(crate) mod forward;

pub(crate) use fold::constant;

use crate::functional::Chooser;
use crate::liveness::Live;
use crate::regions::{call, result_types};
use crate::{Canonicalize, Pass, PassContext};
use declared::Rewrites;
use fold::Folder;
use forward::Forwarder;
use opsmith_ir::{Flow, Graph, Op, Result, Rewriter, Tensor, Visitor};

impl Pass for Canonicalize {
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph> {
        // An op that a rewrite leaves unread must not pass for a fetch in the next sweep.
        let fetched = context.fetched(graph)?;
        let names: Vec<_> = fetched.iter().map(|op| op.name().to_owned()).collect();
        let are_nodes =
            graph.output_keys().next().is_none() && fetched.iter().all(|op| op.block().is_none());
        let fetches =
            if are_nodes && context.fetches.is_empty() { &names } else { context.fetches };
        let context = &PassContext { fetches, ..*context };
        let mut folder = Folder::new(graph, context.evaluator, self.max_elements);
        let (mut simplest, mut allowance) = (None, declared::allowance(graph));
        for _ in 0..self.max_iterations {
            let graph = simplest.as_ref().unwrap_or(graph);
            let rewriter = context.rewriter(graph)?;
            let mut sweep = Sweep {
                live: Live::by_effects(&rewriter),
                forwarder: Forwarder::new(graph, |_, _| true),
                rewrites: Rewrites::new(graph),
                allowance: &mut allowance,
                folder: &mut folder,
                may_be_dead: graph.ops().any(Op::routes_values),
                has_bypassed: false,
                has_changed: false,
            };
            let simpler = rewriter.run(&mut sweep)?;
            // An identity may come back, to hold an edge or a type.
            let has_changed = sweep.has_changed
                || (sweep.has_bypassed && simpler.ops().len() < graph.ops().len());
            simplest = Some(simpler);
            if !has_changed {
                break;
            }
        }
        Ok(simplest.unwrap_or_else(|| graph.clone()))
    }
}

struct Sweep<'a, 's, 'e> {
    live: Live,
    forwarder: Forwarder,
    rewrites: Rewrites<'a>,
    allowance: &'s mut usize,
    folder: &'s mut Folder<'e>,
    /// Whether TensorFlow 1 control flow may make a value dead, as no constant is.
    may_be_dead: bool,
    has_bypassed: bool,
    has_changed: bool,
}

impl<'a> Visitor<'a> for Sweep<'a, '_, '_> {
    fn op(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        if !self.live.contains(op) {
            return Ok(true);
        }
        // In a graph region, an op may read a value that has yet to be copied.
        if self.may_be_dead || op.operands().iter().any(|&it| rewriter.value(it).is_err()) {
            return Ok(false);
        }
        if self.forwarder.bypass(rewriter, op)? {
            self.has_bypassed = true;
            return Ok(true);
        }
        let has_changed = self.folder.fold(rewriter, op)?
            || self.rewrites.apply(rewriter, op, self.allowance)?
            || self.choose_branch(rewriter, op)?
            || forward::drop_passed(rewriter, op, self.forwarder.passed(op), self)?;
        self.has_changed |= has_changed;
        Ok(has_changed)
    }
}

impl<'a> Sweep<'a, '_, '_> {
    /// Puts the branch that a constant chooses in the place of a conditional.
    fn choose_branch(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        let Some(Flow::Branch(branches)) = op.flow() else { return Ok(false) };
        let chooser = rewriter.value(op.operands()[0])?;
        let known = rewriter.graph().producer(chooser).ok().and_then(constant);
        let Some(position) = known.and_then(|it| position(op, it, branches.len())) else {
            return Ok(false);
        };
        rewriter.replace(op, |rewriter, operands| match op.callees().nth(position) {
            Some(function) => call(rewriter, op, function, &operands[1..], &result_types(op)?),
            None => rewriter.inline(branches[position], &[], self),
        })?;
        Ok(true)
    }
}

/// Which of an op's branches a scalar chooses.
fn position(op: Op<'_>, chooser: &Tensor, branches: usize) -> Option<usize> {
    match (chooser.shape(), chooser.elements::<bool>(), chooser.elements::<i32>()) {
        ([], Ok(flag), _) => Some(usize::from(!flag[0])),
        ([], _, Ok(index)) if Chooser::of(op) == Chooser::Index => {
            Some(usize::try_from(index[0]).unwrap_or(usize::MAX).min(branches - 1))
        }
        _ => None,
    }
}
