//! The types that the new graph is written with.

use super::Rewriter;
use crate::graph::executor::{FETCH, YIELD};
use crate::graph::{Builtin, Op, Typing, Value, ValueId};
use opsmith_model::{ArgDef, ArgType, Fact, Result, Type};

impl<'a> Rewriter<'a> {
    /// Has the copy of a value of the source written with a type that says more.
    pub fn refine(&mut self, old: impl Into<ValueId>, ty: Type) {
        self.types.insert(old.into(), ty);
    }

    /// The type that the copy of a value of the source is written with.
    pub fn written_type(&self, old: impl Into<ValueId>) -> Result<&Type> {
        let old = old.into();
        self.types.get(&old).map_or_else(|| self.source.written_type(old), Ok)
    }

    /// A new value, written with another type that holds for it. That takes glue.
    pub fn retyped(&mut self, value: Value, ty: &Type) -> Result<Value> {
        if self.target.written_type(value)? == ty {
            return Ok(value);
        }
        let Some(identity) = self.pass_on(&[value])? else { return Ok(value) };
        let retyped = self.target.op(identity)?.results().next().unwrap_or(value);
        self.write_type(retyped.id(), ty.clone());
        Ok(retyped)
    }

    /// Whether `new` is known and written as `old` is. It is quick where they share all that.
    fn is_unchanged(&self, old: ValueId, new: ValueId) -> bool {
        self.source.typing(old) == self.target.typing(new) && !self.types.contains_key(&old)
    }

    pub(super) fn pass_type(&mut self, old: ValueId, new: ValueId) {
        if !self.is_unchanged(old, new)
            && let Ok(ty) = self.written_type(old)
            && self.target.written_type(new) != Ok(ty)
        {
            self.write_type(new, ty.clone());
        }
    }

    /// Has a new value written with this type, of which inference may know more.
    fn write_type(&mut self, value: ValueId, ty: Type) {
        let Typing { fact: Some(fact), written } = &mut self.target.values[value.index()].typing
        else {
            return;
        };
        if fact.ty != ty
            && let Some(merged) = Fact::clone(fact).merge(&ty.clone().into())
            && merged.ty != fact.ty
        {
            *fact = merged.into();
        }
        *written = (fact.ty != ty).then(|| ty.into());
    }

    /// What an operand of `op` has become, in a type that `op` takes.
    pub(super) fn fitted(&mut self, op: Op<'a>, operand: ValueId) -> Result<ValueId> {
        let new = self.value(operand)?;
        if self.is_unchanged(operand, new.id()) {
            return Ok(new.id());
        }
        // What holds a terminator has the types of its operands, and is refined with them.
        let is_end =
            || op.builtin() == Some(Builtin::Return) || [YIELD, FETCH].contains(&op.full_name());
        let wanted = match !self.types.is_empty() && is_end() {
            true => self.written_type(operand),
            false => self.source.written_type(operand),
        };
        match (wanted, self.target.written_type(new)) {
            (Ok(wanted), Ok(found)) if wanted != found && !op.takes_instead(found, wanted) => {
                self.retyped(new, &wanted.clone()).map(Value::id)
            }
            _ => Ok(new.id()),
        }
    }
}

impl Op<'_> {
    /// Whether it is sure to take an operand of the type `found` where it took one of `wanted`.
    fn takes_instead(self, found: &Type, wanted: &Type) -> bool {
        let is_constrained = |input: &ArgDef| matches!(input.ty, ArgType::Constraint(_));
        let says_more = found.shape().merge(wanted.shape()).as_ref() == Some(found.shape());
        self.kind().definition().is_some_and(|def| !def.inputs.iter().any(is_constrained))
            || (self.full_name().starts_with("tf.") && says_more)
    }
}
