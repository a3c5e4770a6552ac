//! Building the ops of the draft that have turned out to be needed.

use super::reverse::Reverse;
use crate::decompose::rebuild_as_stock;
use opsmith_generated::tf;
use opsmith_ir::{FuncRef, Op, OpId, Result, Type, Value, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

impl Reverse<'_> {
    /// The ops that give `outputs` from values that are `given`. Fails if one cannot run again.
    fn repeated(
        &self,
        outputs: &[ValueId],
        given: impl Fn(ValueId) -> bool,
    ) -> Result<Vec<Op<'_>>> {
        let ops = self.draft.needed_for(outputs.iter().copied(), given);
        ops.iter().find_map(|op| self.unrepeatable.get(&op.id())).cloned().map_or(Ok(ops), Err)
    }

    /// Adds the gradients to the graph. Gives them, and in order the new ops that read variables.
    pub fn build_top_level(&mut self, gradients: &[ValueId]) -> Result<(Vec<ValueId>, Vec<OpId>)> {
        let is_old = |value: ValueId| value.index() < self.source.value_count();
        self.repeated(gradients, is_old)?;
        let ops = self.draft.needed_for(gradients.iter().copied(), is_old);
        let read = ops.iter().flat_map(|op| op.operands()).chain(gradients);
        let mut values = read.filter(|&&it| is_old(it)).map(|&it| (it, it)).collect();
        rebuild_as_stock(&mut self.extended, &ops, &mut values)?;
        let built: Vec<_> = gradients.iter().map(|it| values[it]).collect();
        let operands = ops.iter().filter(|op| op.has_effects()).flat_map(|op| op.operands());
        let handles = operands.filter(|&&it| self.draft.is_handle(it));
        self.read_again = handles.map(|&it| self.variable(it)).collect();
        let added = self.extended.ops().skip(self.source.ops().len());
        let reads: Vec<_> = added
            .filter(|op| op.block().is_none() && op.symbol().is_none() && op.has_effects())
            .map(Op::id)
            .collect();
        if built.len() < 2 || !ops.iter().any(|op| op.has_effects()) {
            return Ok((built, reads));
        }
        // No update of a variable, which takes its gradient, may overtake a read for another.
        let joined = tf::identity_n(built).build(&mut self.extended)?;
        Ok((joined.into_iter().map(Value::id).collect(), reads))
    }

    /// Adds a function from `inputs` to `outputs` of the draft. Says whether it has effects.
    ///
    /// It computes the second of each of `replaced` first, and reads that for the first.
    pub fn build_function(
        &mut self,
        stem: &str,
        inputs: &[ValueId],
        outputs: &[ValueId],
        replaced: &[(ValueId, ValueId)],
    ) -> Result<(FuncRef, bool)> {
        let types =
            inputs.iter().map(|&it| self.draft.ty(it).cloned()).collect::<Result<Vec<Type>>>()?;
        let has_effects = self.repeated(outputs, |_| false)?.iter().any(|op| op.has_effects());
        let first = self.draft.needed_for(replaced.iter().map(|it| it.1), |_| false);
        let done: FxHashSet<_> = first.iter().flat_map(|op| op.results()).map(Value::id).collect();
        let rest = self.draft.needed_for(outputs.iter().copied(), |it| done.contains(&it));
        let name = loop {
            self.functions += 1;
            let name = format!("{stem}_{}", self.functions);
            if self.extended.symbol(None, &name).is_none() {
                break name;
            }
        };
        let function = self.extended.function(&name, &types, |graph, arguments| {
            let arguments = arguments.iter().map(|it| it.id());
            let mut values: FxHashMap<_, _> = inputs.iter().copied().zip(arguments).collect();
            rebuild_as_stock(graph, &first, &mut values)?;
            for (old, new) in replaced {
                values.insert(*old, values[new]);
            }
            rebuild_as_stock(graph, &rest, &mut values)?;
            outputs.iter().map(|it| graph.typed(values[it])).collect()
        })?;
        self.extended.attrs_mut(function)?.set("sym_visibility", "private");
        Ok((name.as_str().into(), has_effects))
    }
}
