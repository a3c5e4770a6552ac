//! Substitutes values for variables.

use super::{Evaluator, Outcome, Values};
use crate::tablegen::operator::Operator;
use crate::tablegen::value::{Check, Form, Meaning, Needs, Node, RecordId, Value, Variable};
use smallvec::SmallVec;

/// The variables that one substitution knows.
#[derive(Default)]
pub(super) struct Scope<'a> {
    bindings: SmallVec<[Binding<'a>; 6]>,
    /// What it can supply.
    supplies: Needs,
    /// The def that is being finished, and how far each of its fields has come.
    finishing: Option<(RecordId, Vec<Progress>)>,
}

struct Binding<'a> {
    variable: &'a Variable<'a>,
    value: Value<'a>,
    /// Whether it is a default, which may name other parameters and is resolved on first use.
    is_pending: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Waiting,
    Started,
    Reentered,
    Done,
}

impl<'a> Scope<'a> {
    pub fn with(mut self, variable: Value<'a>, value: Value<'a>) -> Self {
        self.bind(variable, value, false);
        self
    }

    pub fn bind(&mut self, variable: Value<'a>, value: Value<'a>, is_pending: bool) {
        if let Some(variable) = variable.variable() {
            self.supplies = self.supplies.and(Needs::of(variable));
            self.bindings.push(Binding { variable, value, is_pending });
        }
    }

    /// Undoes the latest `bind`.
    pub fn unbind(&mut self, variable: Value<'a>) {
        if variable.meaning().is_some() {
            self.bindings.pop();
        }
    }

    /// A scope after which no more defs will come.
    pub fn last_look() -> Self {
        Self { supplies: Needs::LAST_LOOK, ..Self::default() }
    }

    fn mark(&mut self, field: usize, reached: Progress) {
        if let Some((_, progress)) = &mut self.finishing {
            progress[field] = reached;
        }
    }

    fn is_last_look(&self) -> bool {
        self.supplies.meets(Needs::LAST_LOOK)
    }
}

impl<'a> Evaluator<'a> {
    #[inline]
    pub(super) fn resolve(
        &mut self,
        value: Value<'a>,
        scope: &mut Scope<'a>,
    ) -> Outcome<Value<'a>> {
        match value {
            Value::Node(node) if node.needs.meets(scope.supplies) => {
                self.spend(1)?;
                self.recurse(node.at, |this| this.resolve_node(node, scope))
            }
            _ => Ok(value),
        }
    }

    fn resolve_node(&mut self, node: &'a Node<'a>, scope: &mut Scope<'a>) -> Outcome<Value<'a>> {
        let mut operands = Values::new();
        let mut looks_again = false;
        match node.form {
            Form::Variable(variable) => {
                let found = match (&scope.finishing, variable.meaning) {
                    (Some(_), Meaning::Named) => self.look_up_field(variable.name, scope)?,
                    (Some((def, _)), Meaning::OwnName) => Some(self.out.records[*def].name),
                    _ => self.look_up_binding(variable, scope)?,
                };
                return Ok(found.unwrap_or(Value::Node(node)));
            }
            Form::Bits => return self.resolve_bits(node, scope),
            // What cannot matter is left alone, which lets a class call itself under `!if`.
            Form::Operation(operator @ (Operator::If | Operator::And | Operator::Or), _) => {
                let first = self.resolve(node.operands[0], scope)?;
                match (operator, first.int()) {
                    (Operator::If, Some(0)) => return self.resolve(node.operands[2], scope),
                    (Operator::If, Some(_)) => return self.resolve(node.operands[1], scope),
                    (Operator::And, Some(int @ 0)) | (Operator::Or, Some(int @ -1)) => {
                        return Ok(Value::Int(int));
                    }
                    _ => operands.push(first),
                }
            }
            Form::Operation(operator, _) => {
                looks_again = operator.looks_for_defs() && scope.is_last_look()
            }
            _ => {}
        }
        self.spend(node.operands.len() / 4)?;
        for &operand in &node.operands[operands.len()..] {
            operands.push(self.resolve(operand, scope)?);
        }
        if !looks_again && are_identical(&operands, node.operands) {
            return Ok(Value::Node(node));
        }
        match self.fold(node.form, &operands, node.ty, node.at, scope.is_last_look())? {
            Some(folded) => Ok(folded),
            None => self.node(node.form, &operands, node.ty, node.at),
        }
    }

    fn resolve_bits(&mut self, node: &'a Node<'a>, scope: &mut Scope<'a>) -> Outcome<Value<'a>> {
        let mut bits = Vec::with_capacity(node.operands.len());
        // Neighbours mostly come from one expression, which is resolved once for them all.
        let mut last = (Value::Unset, Value::Unset);
        for &bit in node.operands {
            let (whole, index) = match bit {
                Value::Node(&Node { form: Form::BitOf(index), operands, .. }) => {
                    (operands[0], index)
                }
                _ => (bit, 0),
            };
            if !are_identical(&[whole], &[last.0]) {
                last = (whole, self.resolve(whole, scope)?);
            }
            let is_unchanged = are_identical(&[whole], &[last.1]);
            let resolved = if is_unchanged { bit } else { self.bit_of(last.1, index, node.at)? };
            // A finished def keeps saying which field an unset bit stands for.
            bits.push(if resolved == Value::Unset && scope.finishing.is_some() {
                bit
            } else {
                resolved
            });
        }
        if are_identical(&bits, node.operands) {
            Ok(Value::Node(node))
        } else {
            self.bits(&bits, node.at)
        }
    }

    fn look_up_binding(
        &mut self,
        variable: &Variable,
        scope: &mut Scope<'a>,
    ) -> Outcome<Option<Value<'a>>> {
        let Some(index) = scope
            .bindings
            .iter()
            .rposition(|it| std::ptr::eq(it.variable, variable) || it.variable == variable)
        else {
            return Ok(None);
        };
        if std::mem::take(&mut scope.bindings[index].is_pending) {
            scope.bindings[index].value = self.resolve(scope.bindings[index].value, scope)?;
        }
        Ok(Some(scope.bindings[index].value))
    }

    fn look_up_field(&mut self, name: &str, scope: &mut Scope<'a>) -> Outcome<Option<Value<'a>>> {
        let Some((def, _)) = scope.finishing else { return Ok(None) };
        let Some(index) = self.out.records[def].position(name) else { return Ok(None) };
        self.search(index, "fields")?;
        let progress = self.finish_field(index, scope)?;
        let value = self.out.records[def].fields[index].value;
        if progress != Progress::Started || value.operands_of(Form::Bits).is_none() {
            return Ok(Some(value).filter(|&it| progress == Progress::Done && it != Value::Unset));
        }
        // One bit of a field may depend on another.
        scope.mark(index, Progress::Reentered);
        let bits = self.resolve(value, scope)?;
        scope.mark(index, Progress::Started);
        Ok(Some(bits))
    }

    /// Resolves a field of the def being finished, unless that is under way already.
    fn finish_field(&mut self, index: usize, scope: &mut Scope<'a>) -> Outcome<Progress> {
        let Some((def, ref progress)) = scope.finishing else { return Ok(Progress::Waiting) };
        if progress[index] != Progress::Waiting {
            return Ok(progress[index]);
        }
        scope.mark(index, Progress::Started);
        self.resolve_field(def, index, scope)?;
        scope.mark(index, Progress::Done);
        Ok(Progress::Done)
    }

    #[inline]
    fn resolve_field(&mut self, record: RecordId, index: usize, scope: &mut Scope<'a>) -> Outcome {
        let field = self.out.records[record].fields[index];
        if field.value.needs().meets(scope.supplies) {
            let value = self.resolve(field.value, scope)?;
            self.out.records[record].fields[index].value =
                self.fit_to_field(value, field.declaration, field.at)?;
        }
        Ok(())
    }

    /// Substitutes throughout a record.
    pub(super) fn resolve_record(&mut self, record: RecordId, scope: &mut Scope<'a>) -> Outcome {
        self.out.records[record].name = self.resolve(self.out.records[record].name, scope)?;
        for index in 0..self.out.records[record].fields.len() {
            if scope.finishing.is_some() {
                self.finish_field(index, scope)?;
            } else {
                self.resolve_field(record, index, scope)?;
            }
        }
        for index in 0..self.out.records[record].checks.len() {
            let check = self.out.records[record].checks[index];
            self.out.records[record].checks[index] = self.resolve_check(check, scope)?;
        }
        Ok(())
    }

    /// Lets a def's fields see one another's final values.
    pub(super) fn resolve_own_fields(&mut self, def: RecordId) -> Outcome {
        let record = &self.out.records[def];
        if record.checks.is_empty() && record.fields.iter().all(|it| it.value.is_concrete()) {
            return Ok(());
        }
        let finishing = Some((def, vec![Progress::Waiting; record.fields.len()]));
        let supplies = Needs::FIELDS.and(Needs::LAST_LOOK);
        self.resolve_record(def, &mut Scope { supplies, finishing, ..Scope::default() })
    }

    pub(super) fn resolve_check(
        &mut self,
        check: Check<'a>,
        scope: &mut Scope<'a>,
    ) -> Outcome<Check<'a>> {
        let condition = check.condition.map(|it| self.resolve(it, scope)).transpose()?;
        Ok(Check { condition, message: self.resolve(check.message, scope)?, ..check })
    }
}

/// Whether resolving left these values as they were. Only nodes can change.
fn are_identical<'a>(new: &[Value<'a>], old: &[Value<'a>]) -> bool {
    new.iter().zip(old).all(|pair| match pair {
        (Value::Node(new), Value::Node(old)) => std::ptr::eq(*new, *old),
        (Value::Text(_), Value::Text(_)) => true,
        (new, old) => new == old,
    })
}
