//! Builds one record: its parameters, parents and body, and the checks on the finished def.

use super::resolve::Scope;
use super::{Evaluator, Failed, Outcome, Values};
use crate::tablegen::operator::Operator;
use crate::tablegen::tree::{Rule, Syntax};
use crate::tablegen::value::{
    Call, Check, Declaration, Field, Form, Meaning, Node, Parameter, Place, Record, RecordId,
    Template, Type, Value,
};
use opsmith_model::words::{count, did_you_mean};
use opsmith_syntax::Diagnostic;

/// The arguments of a class or multiclass: those given by position, then those given by name.
pub(super) struct Arguments<'a> {
    pub values: Values<'a>,
    /// The parameter of each named one.
    pub named: &'a [usize],
}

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

impl<'a> Template<'a> {
    /// Binds each parameter to its argument or default.
    pub(super) fn bind(self, values: &[Value<'a>], named: &[usize]) -> Scope<'a> {
        let mut scope = Scope::default();
        let positional = values.len() - named.len();
        for (index, parameter) in self.parameters.iter().enumerate() {
            let by_name = || Some(positional + named.iter().position(|&it| it == index)?);
            match (Some(index).filter(|&it| it < positional).or_else(by_name), parameter.default) {
                (Some(given), _) => scope.bind(parameter.variable, values[given], false),
                (None, default) => {
                    scope.bind(parameter.variable, default.unwrap_or(Value::Unset), true)
                }
            }
        }
        scope
    }
}

impl<'a> Evaluator<'a> {
    /// Reads the parameters of `owner`, and brings them and `NAME` into scope.
    pub(super) fn template(
        &mut self,
        owner: Syntax<'a>,
        syntax: Option<Syntax<'a>>,
    ) -> Outcome<Template<'a>> {
        let qualified = self.join([owner.text(), ":NAME"].into_iter(), false)?;
        let name =
            self.new_local(qualified.text().unwrap_or_default(), Type::String, self.at(owner))?;
        self.names.locals.push(("NAME", name));
        let mut parameters = Vec::new();
        for declaration in syntax.iter().flat_map(|it| it.children()) {
            let (declared, word, default) = self.declaration(declaration)?;
            let at = self.at(word);
            let default = match default {
                Some(syntax) => {
                    let value = self.value(syntax, declared.ty)?;
                    Some(self.fit_to_field(value, &declared, self.at(syntax))?)
                }
                None => None,
            };
            let variable = self.new_local(declared.name, declared.ty, at)?;
            self.declare_variable(word, variable)?;
            parameters.push(Parameter { name: declared.name, variable, default });
        }
        Ok(Template { parameters: self.arena.alloc_slice_copy(&parameters), name })
    }

    pub(super) fn template_of(&self, class: RecordId) -> Template<'a> {
        self.out.records[class].template.unwrap_or(Template { parameters: &[], name: Value::Unset })
    }

    /// Reads `type name = value` into its declaration and the syntax of its name and value.
    fn declaration(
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

    /// Reads the arguments that follow `owner`, and checks them against its parameters.
    pub(super) fn arguments(
        &mut self,
        template: Template<'a>,
        owner: Syntax<'a>,
        syntax: Option<Syntax<'a>>,
    ) -> Outcome<Arguments<'a>> {
        let (parameters, owner_name) = (template.parameters, owner.text());
        let (mut values, mut named) = (Values::new(), Vec::new());
        let mut children = syntax.iter().flat_map(|it| it.children()).peekable();
        while let Some(mut argument) = children.next() {
            let at = self.at(argument);
            let mut index = values.len();
            if let Some(assigned) = children.next_if(|it| it.rule() == Rule::assigned) {
                let name = self.plain_name(argument)?;
                let Some(found) = parameters.iter().position(|it| it.name == name) else {
                    let help = did_you_mean(name, parameters.iter().map(|it| it.name));
                    return self.fail(
                        at,
                        format!("`{owner_name}` has no parameter `{name}`"),
                        help,
                    );
                };
                if found < values.len() - named.len() || named.contains(&found) {
                    return self.fail(
                        at,
                        format!("`{name}` is given twice"),
                        "remove one".to_owned(),
                    );
                }
                (index, argument) = (found, assigned.first());
                named.push(index);
            } else if !named.is_empty() {
                let help = "write it as `name = value`, or move it to the front".to_owned();
                return self.fail(at, "an argument by position follows one by name".into(), help);
            }
            let Some(parameter) = parameters.get(index) else {
                let message =
                    format!("`{owner_name}` takes {}", count(parameters.len(), "argument"));
                return self.fail(at, message, "remove this one".to_owned());
            };
            let ty = self.type_of(parameter.variable);
            let value = self.value(argument, ty)?;
            values.push(self.coerce(value, ty, parameter.name, self.at(argument))?);
        }
        let mut left_out = parameters.iter().enumerate().skip(values.len() - named.len());
        if let Some((_, missing)) =
            left_out.find(|(at, it)| it.default.is_none() && !named.contains(at))
        {
            let help = format!(
                "give it a value of type `{}`",
                self.out.show(self.type_of(missing.variable))
            );
            return self.fail(
                self.at(owner),
                format!("`{owner_name}` needs the argument `{}`", missing.name),
                help,
            );
        }
        Ok(Arguments { values, named: self.arena.alloc_slice_copy(&named) })
    }

    /// Reads a parent class with its arguments.
    pub(super) fn parent(&mut self, syntax: Syntax<'a>) -> Outcome<(RecordId, Arguments<'a>)> {
        let mut children = syntax.children();
        let name = children.required();
        let class = self.class_named(name)?;
        Ok((class, self.arguments(self.template_of(class), name, children.next())?))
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
        self.spend(self.out.records[record].fields.len() / 64)?;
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
        } else if let Value::Node(Node { form: Form::Variable(variable), .. }) = value
            && (variable.meaning, variable.name) == (Meaning::Field, name)
        {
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

    fn copy_class(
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
        if self.out.records[record].fields.is_empty() {
            self.out.records[record].fields = fields;
        } else {
            fields.into_iter().try_for_each(|field| self.add_field(record, field, at))?;
        }
        let parents = match self.out.records[record].parents {
            [] => &ancestors[ancestors.len() - 1..],
            earlier => self.most_derived(&[earlier, &[class]].concat()),
        };
        let heir = &mut self.out.records[record];
        (heir.parents, heir.ancestors) = (parents, ancestors);
        heir.checks.extend(checks);
        self.resolve_record(record, scope)
    }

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
                whole.meaning() == Some(Meaning::Field)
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
            format!("{what} cannot be worked out: `{}` has no value", self.out.show(value));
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
