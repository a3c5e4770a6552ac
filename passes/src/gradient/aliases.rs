//! The handles that stand for one variable, whose gradient is the sum of theirs.

use super::effects::Variable;
use super::reverse::Reverse;
use opsmith_ir::{Op, Result, Value, ValueId};
use opsmith_model::ensure;
use rustc_hash::FxHashMap;

impl Reverse<'_> {
    /// For each of `wrt`, the values whose gradients add up to its own.
    pub fn aliases(&self, wrt: &[ValueId]) -> Result<Vec<Vec<ValueId>>> {
        let mut named = FxHashMap::<_, Vec<_>>::default();
        let roots = self.source.ops().filter(|op| op.operands().is_empty());
        for handle in roots.flat_map(Op::results).map(Value::id) {
            if self.source.is_handle(handle)
                && self.origin(handle) == handle
                && let variable @ Variable::Named(_) = self.effects.variable(handle)
            {
                named.entry(variable).or_default().push(handle);
            }
        }
        let aliases = |&value: &ValueId| {
            if !self.source.is_handle(value) {
                return Ok(vec![value]);
            }
            let Some(handles) = named.get(&self.effects.variable(value)) else {
                return Ok(vec![self.origin(value)]);
            };
            for &handle in handles {
                let op = self.source.producer(handle)?;
                ensure!(
                    !op.block().is_some_and(|body| self.effects.has_entered(body)),
                    "{op} makes a handle of the variable inside a function; pass the handle in"
                );
            }
            Ok(handles.clone())
        };
        wrt.iter().map(aliases).collect()
    }
}
