//! All that keeps a program from running.

use crate::plan::{callees, with_callees};
use crate::runtime::{no_kernel, no_kernel_with};
use crate::{Runtime, actions};
use opsmith_ir::{Builtin, Definition, Op, Severity};
use opsmith_model::{AttrDef, AttrKind, AttrValue, Error, Trait};
use rustc_hash::FxHashMap;

impl Runtime {
    /// Why these ops, or those in the functions that they run, cannot run: they are unknown,
    /// invalid, or have no kernel. Each cause comes once, with the first op that has it.
    pub fn lacks<'a>(&self, ops: impl IntoIterator<Item = Op<'a>>) -> Vec<Error> {
        let (mut firsts, mut counts) = (Vec::new(), FxHashMap::<String, usize>::default());
        for op in with_callees(ops) {
            for cause in self.causes(op) {
                let count = counts.entry(cause.to_string()).or_default();
                *count += 1;
                firsts.extend((*count == 1).then_some((op, cause)));
            }
        }
        let placed = |(op, cause): (Op<'_>, Error)| match counts[&cause.to_string()] - 1 {
            0 => cause.within(op),
            others => cause.within(format_args!("{op} and {others} more")),
        };
        firsts.into_iter().map(placed).collect()
    }

    /// Why one op cannot run, in words that leave out its place.
    fn causes(&self, op: Op<'_>) -> Vec<Error> {
        if let Some(fault) = op.findings().iter().find(|it| it.severity == Severity::Error) {
            let cause = fault.message.strip_prefix(&format!("{op}: "));
            return vec![Error::invalid(cause.unwrap_or(&fault.message))];
        }
        let Ok(def) = op.definition() else { return Vec::new() };
        let is_frame = matches!(op.builtin(), Some(Builtin::Function | Builtin::Return));
        if is_frame || def.has(Trait::Placeholder) {
            return Vec::new();
        }
        let Ok(bound) = op.bind() else { return Vec::from_iter(self.lack_as_written(op, def)) };
        let node = actions::Use { runtime: self, def, bound: &bound, node: None };
        if let Err(error) = callees(op).and_then(|_| actions::module(&node)) {
            return vec![error];
        }
        if !self.supports(def, &bound.attrs) {
            return vec![no_kernel(def, &bound)];
        }
        self.expansion(op).map(|body| self.lacks(body.ops())).unwrap_or_default()
    }

    /// After an unknown or invalid op, operands have no types, so only attrs tell the dtypes.
    fn lack_as_written(&self, op: Op<'_>, def: &Definition) -> Option<Error> {
        let written = |attr: &AttrDef| {
            let value = op.stored_attrs().get(&attr.name).or(attr.default.as_ref());
            value.filter(|it| attr.admit(it).is_ok()).cloned()
        };
        let attrs: Vec<_> = def.attrs.iter().map(written).collect();
        let is_open = |(attr, value): (&AttrDef, &Option<AttrValue>)| {
            attr.kind == AttrKind::Type && !attr.list && !matches!(value, Some(AttrValue::Type(_)))
        };
        let may_run = if def.attrs.iter().zip(&attrs).any(is_open) {
            let coverage = self.coverage(def);
            coverage.is_complete() || !coverage.runs.is_empty()
        } else {
            self.supports(def, &attrs)
        };
        (!may_run).then(|| no_kernel_with(def, &attrs))
    }
}
