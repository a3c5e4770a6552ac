//! Putting other ops, or none, in the place of an op.

use super::Rewriter;
use crate::graph::{Builtin, Op, OpId, Value, ValueId};
use crate::{Context, Definition};
use opsmith_model::words::count;
use opsmith_model::{Result, ensure};
use smallvec::SmallVec;

/// The ops that a [`Rewriter`] adds where an edge, a name or a type needs an op to hold it.
#[derive(Clone)]
pub struct Glue {
    /// Takes and gives nothing.
    pub no_op: Definition,
    /// Gives its one operand.
    pub identity: Definition,
    /// Gives its list of operands.
    pub identity_n: Definition,
}

impl<'a> Rewriter<'a> {
    /// Lets the rewriter add these ops. Without them, a replacement by values that are there
    /// already loses the op's name and control edges.
    pub fn with_glue(self, glue: Glue) -> Self {
        Self { glue: Some(glue), ..self }
    }

    /// Has an op with this one's name give its results, whatever takes its place.
    pub fn keep(&mut self, op: OpId) {
        self.is_kept[op.index()] = true;
    }

    /// Whether [`Rewriter::keep`] was asked for an op of the source.
    pub fn is_kept(&self, op: Op<'a>) -> bool {
        self.is_kept[op.id().index()] && self.inlined.is_none()
    }

    /// Whether a control edge starts or ends at an op of the source.
    pub fn is_ordered(&self, op: Op<'a>) -> bool {
        !op.controls().is_empty() || self.is_awaited[op.id().index()]
    }

    /// Leaves out an op whose results nothing reads. What waited for it waits for its inputs.
    pub fn skip(&mut self, op: Op<'a>) -> Result<()> {
        if self.is_awaited[op.id().index()] {
            let inputs = self.inputs(op);
            self.wait_for(op, inputs)?;
        }
        Ok(())
    }

    /// Has the values that `build` gives stand for an op's results. It gets the new operands.
    ///
    /// The ops that it adds take over the op's device and control edges, and the one that gives
    /// all the values its name. Their effects are over before any of the values is read.
    pub fn replace(
        &mut self,
        op: Op<'a>,
        build: impl FnOnce(&mut Self, &[Value]) -> Result<Vec<Value>>,
    ) -> Result<()> {
        let (first, operands) = (self.target.ops.len(), self.operands(op)?);
        let values = build(self, &operands).map_err(|error| error.within(op))?;
        self.settle(op, first, values)
    }

    #[inline(never)]
    fn settle(&mut self, op: Op<'a>, first: usize, mut values: Vec<Value>) -> Result<()> {
        let wanted = op.results().len();
        let found = values.len();
        ensure!(found == wanted, "{op} has {}, but gets {found}", count(wanted, "result"));
        let (added, controls) = (self.added_since(first), self.controls(op));
        let mut effects = self.place(op, &added, &controls);
        let mut heir = added.last().copied().filter(|&last| {
            let last = Op::new(&self.target, last);
            last.name().is_empty() && last.results().eq(values.iter().copied())
        });
        let is_added =
            |it: &Value| self.target.producer(*it).is_ok_and(|it| it.id().index() >= first);
        let loses_edges =
            !effects.is_empty() || !(controls.is_empty() || values.iter().all(is_added));
        if heir.is_none() && (self.is_kept(op) || (loses_edges && wanted > 0)) {
            heir = self.pass_on(&values)?;
            if let Some(heir) = heir {
                self.place(op, &[heir], &controls);
                values = self.target.op(heir)?.results().collect();
            }
        }
        if let Some(heir) = heir {
            self.order(heir, std::mem::take(&mut effects).into_iter().filter(|&it| it != heir));
            self.pass_name(op, heir);
        }
        for (old, &new) in op.results().zip(&values) {
            self.map(old, new);
        }
        if self.is_awaited[op.id().index()] {
            let mut waits = self.inputs(op);
            waits.extend(effects.into_iter().chain(heir));
            let is_enough = |&heir: &OpId| self.target.op(heir).is_ok_and(Op::has_effects);
            self.wait_for(op, heir.filter(is_enough).map_or(waits, |heir| vec![heir]))?;
        }
        Ok(())
    }

    /// The ops of the block that is being filled, from position `first` of the graph on.
    pub(super) fn added_since(&self, first: usize) -> Vec<OpId> {
        let here = self.target.open.last().copied();
        let ids = (first..self.target.ops.len())
            .map(|it| OpId { graph: self.target.id, index: it as u32 });
        let added = ids.map(|id| Op::new(&self.target, id));
        added.filter(|it| it.data().block == here && it.symbol().is_none()).map(Op::id).collect()
    }

    /// Gives new ops the device and the inputs of `op`, and gives those whose effects need edges.
    fn place(&mut self, op: Op<'a>, added: &[OpId], controls: &[OpId]) -> Vec<OpId> {
        let (mut effects, mut inputs) = (Vec::new(), None);
        for &id in added {
            let device = &mut self.target.ops[id.index()].node.device;
            if device.is_empty() {
                op.device().clone_into(device);
            }
            let new = Op::new(&self.target, id);
            let is_added = |it: OpId| it >= added[0];
            let reads_added =
                |&it: &ValueId| self.target.producer(it).is_ok_and(|it| is_added(it.id()));
            let is_first = !new.operands().iter().any(reads_added);
            let follows_effect = new.controls().iter().any(|it| effects.binary_search(it).is_ok());
            if self.is_dataflow() && new.has_effects() {
                effects.push(id);
                if !follows_effect {
                    // An operand of `op` may be all that puts another effect before this one.
                    let read = self.producers(new.operands().iter().copied());
                    let inputs = inputs.get_or_insert_with(|| self.inputs(op));
                    let unread = inputs.iter().filter(|it| read.binary_search(it).is_err());
                    self.order(id, unread.copied());
                }
            } else if is_first {
                self.order(id, controls.iter().copied());
            }
        }
        effects
    }

    /// The new ops that must have run before `op` could.
    fn inputs(&self, op: Op<'a>) -> Vec<OpId> {
        let read = op.reads().into_iter().filter_map(|it| self.values[it.index()]);
        let mut inputs = self.producers(read);
        inputs.extend(self.controls(op));
        inputs
    }

    /// The ops of the block that is being filled which give these values, in order.
    fn producers(&self, values: impl Iterator<Item = ValueId>) -> Vec<OpId> {
        let here = self.target.open.last().copied();
        let data = values.map(|it| &self.target.values[it.index()]);
        let mut ops: Vec<_> = data.filter(|it| it.block == here).filter_map(|it| it.op).collect();
        ops.sort_unstable();
        ops.dedup();
        ops
    }

    /// Has the edges that start at `op` start at `waits`, joined so that they do not multiply.
    fn wait_for(&mut self, op: Op<'a>, waits: Vec<OpId>) -> Result<()> {
        let joint = if waits.len() > 1 && self.is_dataflow() { self.pass_on(&[])? } else { None };
        self.waits[op.id().index()] = match joint {
            Some(joint) => {
                self.order(joint, waits);
                [joint].into()
            }
            None if self.is_dataflow() => waits.into(),
            None => SmallVec::new(),
        };
        Ok(())
    }

    /// Adds an op that gives these values, if there is glue and they are tensors.
    fn pass_on(&mut self, values: &[Value]) -> Result<Option<OpId>> {
        let is_tensor = |&it: &Value| self.target.ty(it).is_ok_and(|ty| ty.dtype().is_some());
        let Some(glue) = self.glue.as_ref().filter(|_| values.iter().all(is_tensor)) else {
            return Ok(None);
        };
        let call = match *values {
            [] => glue.no_op.call(),
            [value] => glue.identity.call().operand(value),
            _ => glue.identity_n.call().operands(values.iter().copied()),
        };
        Ok(Some(self.target.apply(call)?.done()))
    }

    /// What an operand of `op` has become, with its old type if a signature demands exactly that.
    pub(super) fn fitted(&mut self, op: Op<'a>, operand: ValueId) -> Result<ValueId> {
        let new = self.value(operand)?;
        if matches!(op.builtin(), Some(Builtin::Return | Builtin::Call))
            && let Ok(wanted) = self.source.written_type(operand)
            && self.target.written_type(new).is_ok_and(|found| found != wanted)
            && let Some(identity) = self.pass_on(&[new])?
            && let Some(fitted) = self.target.op(identity)?.results().next()
        {
            self.write_type(fitted.id(), wanted);
            return Ok(fitted.id());
        }
        Ok(new.id())
    }
}
