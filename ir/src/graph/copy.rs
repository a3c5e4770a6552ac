//! Building some ops of a graph again, in any context.

use super::{Graph, Op, Value, ValueId};
use crate::{Call, Context, Handle};
use opsmith_model::{Fact, Result, Side, bail};
use rustc_hash::{FxHashMap, FxHashSet};

impl Graph {
    /// A value that no op gives, for a graph that is only a draft of ops to build elsewhere.
    pub fn free_value(&mut self, fact: Fact) -> Value {
        self.push_value(Some(fact).into(), None, None)
    }

    /// Frees a name, by giving the op that has it another. Says which.
    pub fn vacate(&mut self, name: &str) -> Option<&str> {
        let op = self.names.get(name)?;
        let other = self.names.make_up(name, op);
        self.names.remove(name);
        Some(self.ops[op.index()].name.insert(other))
    }

    /// The ops that `values` depend on, in order, short of the values that are `given`.
    pub fn needed_for(
        &self,
        values: impl IntoIterator<Item = ValueId>,
        given: impl Fn(ValueId) -> bool,
    ) -> Vec<Op<'_>> {
        let (mut pending, mut seen) = (Vec::from_iter(values), FxHashSet::default());
        let mut needed = Vec::new();
        while let Some(value) = pending.pop() {
            if !given(value)
                && let Ok(op) = self.producer(value)
                && seen.insert(op.id())
            {
                pending.extend(op.reads());
                needed.push(op);
            }
        }
        needed.sort_unstable_by_key(|op| op.id());
        needed
    }
}

impl Op<'_> {
    /// The same use of the same op, on other operands. It has no name, device or control edges.
    pub fn call<H: Handle>(self, operands: impl IntoIterator<Item = H>) -> Result<Call<H>> {
        let def = self.definition().map_err(|error| error.within(self))?;
        let (Some(inputs), Some(outputs), []) =
            (self.groups(Side::Input), self.groups(Side::Output), self.regions())
        else {
            bail!("{self} holds regions or does not verify, so it cannot be built again");
        };
        let mut call = def.call();
        call.operands.extend(operands);
        (call.groups, call.attrs) = (inputs.clone(), self.stored_attrs().clone());
        let is_in_results =
            |attr| def.derivations(attr).next().is_some_and(|it| it.side == Side::Output);
        if def.attrs.iter().any(is_in_results) {
            call.attrs = self.attrs()?;
        }
        for (position, (output, range)) in def.outputs.iter().zip(outputs.ranges()).enumerate() {
            if def.needs_types(output) {
                let results = self.results().skip(range.start).take(range.len());
                let types = results.map(|result| self.graph.written_type(result).cloned());
                call.results.push((position, types.collect::<Result<_>>()?));
            }
        }
        Ok(call)
    }

    /// Builds the op in `cx`, where `handles` has what its operands are, and adds its results.
    pub fn rebuild<H: Handle + Clone>(
        self,
        cx: &mut impl Context<H>,
        handles: &mut FxHashMap<ValueId, H>,
    ) -> Result<H::Done> {
        let operands = self.operands().iter().map(|operand| handles.get(operand).cloned());
        let Some(operands) = operands.collect::<Option<Vec<_>>>() else {
            bail!("{self} reads a value from outside");
        };
        let (results, _, done) = cx.apply(self.call(operands)?)?.into_parts();
        handles.extend(self.results().map(Value::id).zip(results));
        Ok(done)
    }
}
