//! Finishes a def: resolves its own fields, runs its assertions and makes it known.

use super::resolve::Scope;
use super::{Evaluator, Failed, Outcome, Values};
use crate::tablegen::operator::Operator;
use crate::tablegen::tree::Syntax;
use crate::tablegen::value::{
    Call, Check, Field, Form, Meaning, Node, Place, Record, RecordId, Type, Value,
};
use opsmith_syntax::Diagnostic;

impl<'a> Evaluator<'a> {
    /// The anonymous def that `Class<arguments>` stands for.
    pub(super) fn instantiate(
        &mut self,
        call: &'a Call<'a>,
        arguments: &[Value<'a>],
        at: Place,
    ) -> Outcome<RecordId> {
        self.spend(arguments.iter().map(|it| it.weight() as usize).sum())?;
        let known: &rustc_hash::FxHashMap<(&Call, &[Value]), RecordId> = &self.instances;
        if let Some(&def) = known.get(&(call, arguments)) {
            return Ok(def);
        }
        let name = self.next_anonymous_name();
        let def = self.add_record(Record { is_anonymous: true, ..Record::new(name, at) })?;
        let mut scope = self.template_of(call.class).bind(arguments, call.named);
        self.recurse(at, |this| {
            this.copy_class(def, call.class, &mut scope, at)?;
            this.out.defs.insert(this.out.records[def].label(), def);
            this.resolve_own_fields(def)
        })?;
        self.instances.insert((call, self.arena.alloc_slice_copy(arguments)), def);
        self.publish(def).map(|()| def)
    }

    /// Finishes a def that a statement made.
    pub(super) fn add_def(&mut self, def: RecordId) -> Outcome {
        let Record { name, at, is_anonymous, .. } = self.out.records[def];
        let name = self.resolve(name, &mut Scope::last_look())?;
        let Some(text) = name.text() else {
            return self.unresolved(name, "the name of this def", at);
        };
        self.out.records[def].name = match self.out.defs.get(text) {
            None => name,
            Some(_) if is_anonymous => self.next_anonymous_name(),
            Some(&first) => return self.redefined(text, at, self.out.records[first].at),
        };
        self.out.defs.insert(self.out.records[def].label(), def);
        let outcome = self.resolve_own_fields(def).and_then(|()| self.require_resolved(def));
        self.out.records[def].is_broken = outcome.is_err();
        outcome.and_then(|()| self.publish(def)).and_then(|()| self.add_to_sets(def))
    }

    pub(super) fn redefined<T>(&mut self, name: &str, at: Place, first: Place) -> Outcome<T> {
        let error = Diagnostic::new(self.program.span(at), format!("`{name}` is defined twice"))
            .help("rename one, or guard the file against being included twice".to_owned())
            .note(self.program.span(first), "it was first defined here");
        self.report(error, at)
    }

    fn publish(&mut self, def: RecordId) -> Outcome {
        self.out.order.push(def);
        self.spend(
            self.out.records[def].fields.iter().map(|it| it.value.weight() as usize / 8).sum(),
        )?;
        let checks = std::mem::take(&mut self.out.records[def].checks);
        checks.into_iter().map(|check| self.run_check(check)).fold(Ok(()), Result::and)
    }

    fn require_resolved(&mut self, def: RecordId) -> Outcome {
        // Bits may go on naming the bits of other fields, as an instruction's encoding does.
        let names_field = |bit: &Value| match bit.node() {
            Some(Node { form: Form::BitOf(_), operands: [whole], .. }) => {
                whole.meaning() == Some(Meaning::Named)
            }
            _ => bit.is_concrete() || bit.meaning().is_some(),
        };
        let is_open = |field: &&Field| match field.value.operands_of(Form::Bits) {
            _ if field.value.is_concrete() || field.declaration.may_stay_open => false,
            Some(bits) => !bits.iter().all(names_field),
            None => true,
        };
        let record = &self.out.records[def];
        let Some(field) = record.fields.iter().find(is_open) else { return Ok(()) };
        self.unresolved(
            field.value,
            &format!("`{}` of `{}`", field.declaration.name, record.label()),
            field.at,
        )
    }

    /// Reports the innermost expression that keeps `value` from being known.
    pub(super) fn unresolved<T>(
        &mut self,
        mut value: Value<'a>,
        what: &str,
        at: Place,
    ) -> Outcome<T> {
        let is_cause =
            |it: &&Value| !it.is_concrete() && !matches!(it.meaning(), Some(Meaning::Local(_)));
        while let Some(&inner) = value.node().and_then(|node| node.operands.iter().find(is_cause)) {
            value = inner;
        }
        let help = match value.node().map(|node| node.form) {
            Some(Form::Variable(field)) => {
                format!("`{}` is unset, or depends on itself", field.name)
            }
            Some(Form::Operation(
                Operator::Head | Operator::Tail | Operator::Item | Operator::Slice,
                _,
            )) => "the list is too short".into(),
            Some(Form::Operation(Operator::Cast, to)) => {
                format!("the value is no `{}`", self.out.show(*to))
            }
            _ => "an operand is unset, or of a type that the operator cannot use".into(),
        };
        let message =
            format!("{what} cannot be worked out: `{}` has no value", self.out.brief(value));
        self.fail(value.node().map_or(at, |node| node.at), message, help)
    }

    /// Reads an `assert` or a `dump`.
    pub(super) fn check(&mut self, syntax: Syntax<'a>) -> Outcome<Check<'a>> {
        let values =
            syntax.children().map(|it| self.value(it, Type::Any)).collect::<Outcome<Values>>()?;
        let (&message, condition) = values.split_last().ok_or(Failed)?;
        Ok(Check { condition: condition.first().copied(), message, at: self.at(syntax.first()) })
    }

    pub(super) fn run_check(&mut self, check: Check<'a>) -> Outcome {
        let Check { condition, message, at } =
            self.resolve_check(check, &mut Scope::last_look())?;
        if condition.and_then(Value::int).is_some_and(|truth| truth != 0) {
            return Ok(());
        }
        let text = match message {
            Value::Text(text) => text.text.to_owned(),
            Value::Def(def) => self.out.show(&self.out.records[def]).to_string(),
            _ => self.out.show(message).to_string(),
        };
        self.spend(text.len() / 8)?;
        match condition {
            None => self.out.dumps.push((at, text)),
            Some(open) if open.int().is_none() => self.unresolved(open, "this condition", at)?,
            Some(_) => self.fail(at, format!("assertion failed: {text}"), None)?,
        }
        Ok(())
    }
}
