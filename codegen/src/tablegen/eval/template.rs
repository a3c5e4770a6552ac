//! The parameters of classes and multiclasses, and the arguments that are given for them.

use super::resolve::Scope;
use super::{Evaluator, Outcome, Values};
use crate::tablegen::tree::{Rule, Syntax};
use crate::tablegen::value::{Parameter, RecordId, Template, Type, Value};
use opsmith_model::words::{count, did_you_mean};

/// The arguments of a class or multiclass: those given by position, then those given by name.
pub(super) struct Arguments<'a> {
    pub values: Values<'a>,
    /// The parameter of each named one.
    pub named: &'a [usize],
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
}
