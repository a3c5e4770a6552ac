//! Builds one record from its parents, the `let`s around it and its body.

use super::resolve::Scope;
use super::template::Arguments;
use super::{Evaluator, Outcome};
use crate::tablegen::tree::{Rule, Syntax};
use crate::tablegen::value::{
    Declaration, Field, Form, Meaning, Place, Record, RecordId, Type, Value, Variable,
};
use opsmith_model::words::did_you_mean;

/// One `field = value` of a `let`.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    name: &'a str,
    name_at: Place,
    /// The bits to set, if not the whole field.
    bits: Option<&'a [u32]>,
    value: Value<'a>,
    at: Place,
}

impl<'a> Evaluator<'a> {
    /// Reads `type name = value` into its declaration and the syntax of its name and value.
    pub(super) fn declaration(
        &mut self,
        syntax: Syntax<'a>,
    ) -> Outcome<(Declaration<'a>, Syntax<'a>, Option<Syntax<'a>>)> {
        let mut children = syntax.children();
        let may_stay_open = children.optional(Rule::field_keyword).is_some();
        let (ty, name) = (self.read_type(children.required())?, children.required());
        if name.text() == "NAME" {
            let help = "it always means the name of the def; choose another".to_owned();
            return self.fail(self.at(name), "`NAME` cannot be declared".into(), help);
        }
        Ok((Declaration { name: name.text(), ty, may_stay_open }, name, children.next()))
    }

    /// Reads a record's parents and body. It goes on after an error in the body, to find the rest.
    pub(super) fn fill_record(
        &mut self,
        record: RecordId,
        parents: Syntax<'a>,
        body: Syntax<'a>,
    ) -> Outcome {
        self.names.record = Some((record, self.names.locals.len()));
        let outcome = self.scoped(|this| {
            for parent in parents.children() {
                let (class, arguments) = this.parent(parent)?;
                this.inherit(record, class, &arguments, this.at(parent))?;
            }
            this.apply_lets(record)?;
            body.children().map(|item| this.body_item(record, item)).fold(Ok(()), Result::and)
        });
        self.names.record = None;
        self.out.records[record].is_broken = outcome.is_err();
        outcome
    }

    fn body_item(&mut self, record: RecordId, item: Syntax<'a>) -> Outcome {
        match item.rule() {
            Rule::setting => {
                let field = self.out.records[record].field(item.first().text());
                let setting =
                    self.setting(item, field.map_or(Type::Any, |it| it.declaration.ty))?;
                self.set(record, setting)
            }
            Rule::declaration => {
                let (declared, name, value) = self.declaration(item)?;
                let (declaration, at) = (&*self.arena.alloc(declared), self.at(name));
                let unset = self.fit_to_field(Value::Unset, declaration, at)?;
                self.pay_for_fields(1)?;
                self.add_field(record, Field { declaration, value: unset, at }, at)?;
                let Some(syntax) = value else { return Ok(()) };
                let value = self.value(syntax, declaration.ty)?;
                self.set(
                    record,
                    Setting {
                        name: declaration.name,
                        name_at: at,
                        bits: None,
                        value,
                        at: self.at(syntax),
                    },
                )
            }
            Rule::defvar => self.defvar(item),
            _ => self.check(item).map(|check| self.out.records[record].checks.push(check)),
        }
    }

    /// Adds a field, or gives a new value to the one that has its name.
    fn add_field(&mut self, record: RecordId, field: Field<'a>, at: Place) -> Outcome {
        self.search(self.out.records[record].fields.len(), "fields")?;
        match self.out.records[record].position(field.declaration.name) {
            None => self.out.records[record].fields.push(field),
            Some(index) => {
                let declaration = self.out.records[record].fields[index].declaration;
                let value = self.fit_to_field(field.value, declaration, at)?;
                self.out.records[record].fields[index] = Field { declaration, value, at: field.at };
            }
        }
        Ok(())
    }

    pub(super) fn setting(
        &mut self,
        syntax: Syntax<'a>,
        expected: Type<'a>,
    ) -> Outcome<Setting<'a>> {
        let mut children = syntax.children();
        let name = children.required();
        let ranges =
            children.optional(Rule::bit_ranges).or_else(|| children.optional(Rule::angle_ranges));
        let bits = ranges.map(|it| self.bit_positions(it, u32::MAX)).transpose()?;
        let value = children.required();
        Ok(Setting {
            name: name.text(),
            name_at: self.at(name),
            bits: bits.map(|bits| &*self.arena.alloc_slice_copy(&bits)),
            value: self.value(value, expected)?,
            at: self.at(value),
        })
    }

    pub(super) fn apply_lets(&mut self, record: RecordId) -> Outcome {
        (0..self.context.lets.len())
            .try_for_each(|index| self.set(record, self.context.lets[index]))
    }

    fn set(
        &mut self,
        record: RecordId,
        Setting { name, name_at, bits, mut value, at }: Setting<'a>,
    ) -> Outcome {
        let owner = &self.out.records[record];
        let Some(index) = owner.position(name) else {
            let help = did_you_mean(name, owner.fields.iter().map(|it| it.declaration.name))
                .unwrap_or(format!("declare it with a type instead of `let`: `int {name} = ...`"));
            return self.fail(name_at, format!("`{}` has no field `{name}`", owner.label()), help);
        };
        let Field { declaration, value: old, .. } = owner.fields[index];
        if let Some(positions) = bits {
            let mut all = old.operands_of(Form::Bits).unwrap_or_default().to_vec();
            let new = self.coerce(value, Type::Bits(positions.len() as u32), name, at)?;
            for (&position, from) in positions.iter().zip(0..) {
                let Some(bit) = all.get_mut(position as usize) else {
                    let help = format!("its type is `{}`", self.out.show(declaration.ty));
                    return self.fail(name_at, format!("`{name}` has no bit {position}"), help);
                };
                *bit = self.bit_of(new, from, at)?;
            }
            value = self.bits(&all, at)?;
        } else if value.variable() == Some(&Variable { meaning: Meaning::Named, name }) {
            let help = "a field hides a parameter of the same name; rename one".to_owned();
            return self.fail(at, format!("`{name}` is set to itself"), help);
        }
        let value = self.fit_to_field(value, declaration, at)?;
        self.out.records[record].fields[index] = Field { declaration, value, at };
        Ok(())
    }

    pub(super) fn inherit(
        &mut self,
        record: RecordId,
        class: RecordId,
        arguments: &Arguments<'a>,
        at: Place,
    ) -> Outcome {
        let heir = &self.out.records[record];
        if record == class || heir.ancestors.contains(&class) {
            let message =
                format!("`{}` is a `{}` already", heir.label(), self.out.records[class].label());
            return self.fail(at, message, "remove this parent".to_owned());
        }
        let name = match heir.template {
            Some(own) => own.name,
            // Each copy of an anonymous pattern gets a number of its own.
            None if heir.is_anonymous && self.context.is_deferred() => {
                self.variable("NAME", Meaning::OwnName, Type::String, at)?
            }
            None => heir.name,
        };
        let template = self.template_of(class);
        let mut scope = template.bind(&arguments.values, arguments.named).with(template.name, name);
        self.copy_class(record, class, &mut scope, at)
    }

    pub(super) fn copy_class(
        &mut self,
        record: RecordId,
        class: RecordId,
        scope: &mut Scope<'a>,
        at: Place,
    ) -> Outcome {
        let Record { fields, checks, ancestors, .. } = &self.out.records[class];
        let (fields, checks) = (fields.clone(), checks.clone());
        let lineage = [self.out.records[record].ancestors, ancestors, &[class]];
        let lineage = lineage.iter().copied().flatten().copied();
        let ancestors =
            bumpalo::collections::Vec::from_iter_in(lineage, self.arena).into_bump_slice();
        self.pay_for_fields(fields.len() + checks.len() + ancestors.len() / 8)?;
        self.search(ancestors.len(), "classes")?;
        if self.out.records[record].fields.is_empty() {
            self.out.records[record].fields = fields;
        } else {
            fields.into_iter().try_for_each(|field| self.add_field(record, field, at))?;
        }
        let parents = match self.out.records[record].parents {
            [] => &ancestors[ancestors.len() - 1..],
            earlier => {
                let is_implied = |it: &RecordId| self.out.records[class].ancestors.contains(it);
                let mut parents: Vec<_> =
                    earlier.iter().copied().filter(|it| !is_implied(it)).collect();
                parents.insert(parents.partition_point(|&it| it < class), class);
                self.arena.alloc_slice_copy(&parents)
            }
        };
        let heir = &mut self.out.records[record];
        (heir.parents, heir.ancestors) = (parents, ancestors);
        heir.checks.extend(checks);
        self.resolve_record(record, scope)
    }
}
