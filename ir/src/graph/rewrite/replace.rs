//! Putting other ops, or none, in the place of an op.

use super::Rewriter;
use crate::graph::{Op, OpId, Value};
use crate::{Context, Definition};
use opsmith_model::words::count;
use opsmith_model::{Result, ensure};

/// The ops that a [`Rewriter`] adds where an edge, a name or a type needs an op to hold it.
#[derive(Clone)]
pub struct Glue {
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

    /// Has a new op stand for `op`, with the same operands and control edges.
    pub fn merge(&mut self, op: Op<'a>, twin: OpId) -> Result<()> {
        let results: Vec<_> = self.target.op(twin)?.results().collect();
        if self.is_kept(op) {
            return self.replace(op, |_, _| Ok(results));
        }
        op.results().zip(results).for_each(|(old, new)| self.map(old, new));
        self.wait_for(op, vec![twin])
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
        let (found, wanted) = (values.len(), op.results().len());
        ensure!(found == wanted, "{op} has {}, but gets {found}", count(wanted, "result"));
        let (added, inputs) = (self.added_since(first), self.inputs(op));
        let effects = self.place(op, &added, &inputs);
        let heir = added.last().copied().filter(|&last| {
            let last = Op::new(&self.target, last);
            last.name().is_empty() && last.results().take(wanted.max(1)).eq(values.iter().copied())
        });
        let mut waits = [inputs.clone(), effects.clone()].concat();
        let mut gates = Vec::new();
        if let Some(heir) = heir {
            self.order(heir, effects.iter().copied().filter(|&effect| effect != heir));
            waits = if added.len() > 1 { [inputs, vec![heir]].concat() } else { vec![heir] };
            // A region op gets its edges when its regions become functions.
            let new = Op::new(&self.target, heir);
            let is_new = new.regions().is_empty() && new.full_name() != op.full_name();
            if is_new && self.is_dataflow() && self.needs_edges(heir) {
                gates = self.gate(op, &mut values, &[heir])?;
            }
        } else if !effects.is_empty() || values.iter().any(|&it| self.skips(it, first, &inputs)) {
            waits = self.joined(waits)?;
            gates = self.gate(op, &mut values, &waits)?;
        }
        // TensorFlow inlines a call under its name, and aborts if it meets a node such as
        // `cond/Identity` there.
        let is_call = |op: Op<'_>| op.full_name().ends_with("Call");
        let call = heir.filter(|&heir| is_call(Op::new(&self.target, heir)) && !is_call(op));
        self.wishes.extend(call.map(|call| (call, format!("{}/call", op.name()).into())));
        let bearer = match (heir.filter(|_| call.is_none()), &gates[..]) {
            (Some(heir), _) if gates.is_empty() || !self.is_kept(op) => Some(heir),
            (_, &[gate]) if wanted == 1 => Some(gate),
            _ if self.is_kept(op) => self.bearer(op, &mut values, &waits)?,
            _ => None,
        };
        op.results().zip(values).for_each(|(old, new)| self.map(old, new));
        bearer.into_iter().for_each(|bearer| self.pass_name(op, bearer));
        self.wait_for(op, waits)
    }

    /// Whether a value from before position `first` may be there before one of `inputs` is over.
    fn skips(&mut self, value: Value, first: usize, inputs: &[OpId]) -> bool {
        if inputs.is_empty() || self.target.producer(value).is_ok_and(|it| it.id().index() >= first)
        {
            return false;
        }
        let anchors = self.anchors([value.id()]);
        inputs.iter().any(|input| !anchors.contains(input))
    }

    /// Passes each of the values for `op` that is needed through an op that waits for `waits`.
    /// One op for all would not do: TensorFlow's optimiser takes an `IdentityN` apart.
    fn gate(&mut self, op: Op<'a>, values: &mut [Value], waits: &[OpId]) -> Result<Vec<OpId>> {
        let mut gates = Vec::new();
        for (old, value) in op.results().zip(values) {
            if self.is_read[old.id().index()] || self.is_kept(op) {
                gates.extend(self.bearer(op, std::slice::from_mut(value), waits)?);
            }
        }
        Ok(gates)
    }

    /// Passes values through one op on the device of `op`, which waits for `waits`.
    fn bearer(&mut self, op: Op<'a>, values: &mut [Value], waits: &[OpId]) -> Result<Option<OpId>> {
        let Some(bearer) = self.pass_on(values)? else { return Ok(None) };
        self.target.set_device(bearer, op.device())?;
        self.order_sparsely(bearer, waits);
        values.iter_mut().zip(self.target.op(bearer)?.results()).for_each(|(old, new)| *old = new);
        Ok(Some(bearer))
    }

    /// Gives new ops the device and the `inputs` of `op`, and gives those whose effects need edges.
    fn place(&mut self, op: Op<'a>, added: &[OpId], inputs: &[OpId]) -> Vec<OpId> {
        for id in added.iter().filter(|_| !op.device().is_empty()) {
            let new = &mut self.target.ops[id.index()];
            if new.essence.device.is_empty() {
                new.essence_mut().device = op.device().into();
            }
        }
        if !self.is_dataflow() {
            return Vec::new();
        }
        let mut unread = inputs.to_vec();
        if !inputs.is_empty() {
            let read = added.iter().flat_map(|&id| Op::new(&self.target, id).reads());
            let read = self.anchors(read.collect::<Vec<_>>());
            unread.retain(|input| read.binary_search(input).is_err());
            unread.extend(self.controls(op));
        }
        let mut effects = Vec::new();
        for &id in added {
            let new = Op::new(&self.target, id);
            let read = self.producers(new.reads());
            let follows = |ops: &[OpId]| {
                read.iter().chain(new.controls()).any(|it| ops.binary_search(it).is_ok())
            };
            let has_effects = new.has_effects();
            let awaited = match has_effects {
                true if !follows(&effects) => inputs,
                false if !follows(added) => &unread,
                _ => &[],
            };
            self.order_sparsely(id, awaited);
            effects.extend(has_effects.then_some(id));
        }
        effects
    }

    /// Adds an op that gives these values, if there is glue and they are tensors.
    pub(super) fn pass_on(&mut self, values: &[Value]) -> Result<Option<OpId>> {
        let is_tensor = |&it: &Value| self.target.ty(it).is_ok_and(|ty| ty.dtype().is_some());
        let Some(glue) = self.glue.as_ref().filter(|_| values.iter().all(is_tensor)) else {
            return Ok(None);
        };
        let call = match *values {
            [] => return self.no_op().map(Some),
            [value] => glue.identity.call().operand(value),
            _ => glue.identity_n.call().operands(values.iter().copied()),
        };
        Ok(Some(self.target.apply(call)?.done()))
    }
}
