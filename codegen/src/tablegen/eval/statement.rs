//! Carries out statements.

use super::expand::{Entry, Expansion, Loop};
use super::record::Setting;
use super::resolve::Scope;
use super::{Evaluator, Failed, Outcome};
use crate::tablegen::operator::{Operand, Operator};
use crate::tablegen::tree::{Children, Rule, Syntax};
use crate::tablegen::value::{Meaning, Place, Record, RecordId, Template, Type, Value};
use opsmith_model::words::did_you_mean;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The statements that surround the one being read.
#[derive(Default)]
pub(super) struct Context<'a> {
    pub lets: Vec<Setting<'a>>,
    /// The body of each open loop, the innermost last.
    pub loops: Vec<Vec<Entry<'a>>>,
    pub multiclass: Option<Multiclass<'a>>,
    pub multiclasses: FxHashMap<&'a str, Rc<Multiclass<'a>>>,
    /// The item type and the defs of each open `defset`.
    sets: Vec<(Type<'a>, Vec<Value<'a>>)>,
}

impl Context<'_> {
    /// Whether a def that is read now is only a pattern for later ones.
    pub fn is_deferred(&self) -> bool {
        self.multiclass.is_some() || !self.loops.is_empty()
    }
}

pub(super) struct Multiclass<'a> {
    template: Template<'a>,
    pub entries: Vec<Entry<'a>>,
    at: Place,
}

impl<'a> Evaluator<'a> {
    pub(super) fn run_unit(&mut self, unit: u32) {
        let outer = std::mem::replace(&mut self.unit, unit);
        let file = &self.program.units[unit as usize];
        _ = self.run_all(file.tree.statements(&file.source.text));
        self.unit = outer;
    }

    /// Goes on after an error, so that one run reports as many as it can.
    fn run_all(&mut self, statements: Children<'a>) -> Outcome {
        let mut outcome = Ok(());
        for statement in statements {
            if self.gave_up {
                return Err(Failed);
            }
            let head = statement.children().next().filter(|it| !it.range().is_empty());
            let head = self.at(head.unwrap_or(statement));
            self.statement = head;
            self.release_steps();
            let result = self.recurse(head, |this| this.run(statement));
            if result.is_err() {
                let named = |it: &Syntax| matches!(it.rule(), Rule::identifier | Rule::name);
                self.spoiled.extend(statement.children().find(named).map(Syntax::text));
            }
            outcome = outcome.and(result);
        }
        outcome
    }

    fn run(&mut self, statement: Syntax<'a>) -> Outcome {
        self.spend(1)?;
        let (rule, children) = (statement.rule(), statement.children());
        if matches!(rule, Rule::class | Rule::multiclass) && self.context.is_deferred() {
            let help = "move it to the top level".to_owned();
            return self.fail(
                self.statement,
                "a class cannot be inside a loop, `if` or multiclass".into(),
                help,
            );
        }
        match rule {
            Rule::def => self.def(children),
            Rule::class => self.scoped(|this| this.class(children)),
            Rule::multiclass => self.scoped(|this| this.multiclass(children)),
            Rule::defm => self.defm(children),
            Rule::defvar => self.defvar(statement),
            Rule::defset => self.defset(children),
            Rule::deftype => self.deftype(children),
            Rule::let_in => self.let_in(children),
            Rule::foreach => self.foreach(children),
            Rule::if_then => self.if_then(children),
            Rule::block => self.scoped(|this| this.run_all(children)),
            Rule::include => self.include(statement),
            _ => self.check(statement).and_then(|check| self.add_entry(Entry::Check(check))),
        }
    }

    /// Runs `work` in a scope whose variables end with it.
    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.names.locals.len();
        let outer = self.names.scope_start.replace(start);
        let result = work(self);
        self.names.locals.truncate(start);
        self.names.scope_start = outer;
        result
    }

    fn include(&mut self, statement: Syntax<'a>) -> Outcome {
        let Some(&unit) =
            self.program.units[self.unit as usize].includes.get(&statement.range().start)
        else {
            let help = "write the file name right after `include`".to_owned();
            return self.fail(self.statement, "this `include` cannot be followed".into(), help);
        };
        self.run_unit(unit);
        Ok(())
    }

    fn class(&mut self, mut children: Children<'a>) -> Outcome {
        let name = children.required();
        let at = self.at(name);
        let class = match self.out.classes.get(name.text()) {
            None => self.add_record(Record::new(self.string(name.text()), at))?,
            Some(&class) => {
                let Record { fields, ancestors, at: first, .. } = &self.out.records[class];
                let was_only_declared = fields.is_empty()
                    && ancestors.is_empty()
                    && self.template_of(class).parameters.is_empty();
                if was_only_declared { class } else { self.redefined(name.text(), at, *first)? }
            }
        };
        self.out.classes.insert(name.text(), class);
        let template = self.template(name, children.optional(Rule::parameters));
        self.out.records[class].is_broken = template.is_err();
        self.out.records[class].template = Some(template?);
        self.fill_record(class, children.required(), children.required())
    }

    fn def(&mut self, mut children: Children<'a>) -> Outcome {
        let written = self.written_name(&mut children)?;
        let name = match written {
            Some(name) => self.qualify(name)?,
            None => self.next_anonymous_name(),
        };
        let def = self.add_record(Record {
            is_anonymous: written.is_none(),
            ..Record::new(name, self.statement)
        })?;
        self.fill_record(def, children.required(), children.required())?;
        self.add_entry(Entry::Def(def))
    }

    /// The name of a `def` or `defm`; `None` for an anonymous one.
    fn written_name(&mut self, children: &mut Children<'a>) -> Outcome<Option<Value<'a>>> {
        let Some(syntax) = children.optional(Rule::name) else { return Ok(None) };
        let name = self.value(syntax, Type::String)?;
        self.check_operand(name, Operand::Text, "a def's name", self.at(syntax))?;
        Ok(Some(name).filter(|&name| name != Value::Unset))
    }

    /// In a multiclass, puts `NAME` in front of a name that does not use it.
    fn qualify(&mut self, name: Value<'a>) -> Outcome<Value<'a>> {
        let Some(prefix) = self.context.multiclass.as_ref().map(|it| it.template.name) else {
            return Ok(name);
        };
        let mut pending = vec![name];
        while let Some(part) = pending.pop() {
            if part == prefix {
                return Ok(name);
            }
            self.spend(1)?;
            pending.extend(part.node().into_iter().flat_map(|node| node.operands));
        }
        self.paste(prefix, name, self.statement)
    }

    fn multiclass(&mut self, mut children: Children<'a>) -> Outcome {
        let name = children.required();
        let at = self.at(name);
        if let Some(first) = self.context.multiclasses.get(name.text()) {
            return self.redefined(name.text(), at, first.at);
        }
        let template = self.template(name, children.optional(Rule::parameters))?;
        let mut entries = Vec::new();
        for parent in children.required().children() {
            entries.extend(self.expand_multiclass(parent, template.name, false)?);
        }
        self.context.multiclass = Some(Multiclass { template, entries, at });
        let outcome = children.try_for_each(|body| self.run(body));
        let finished = self.context.multiclass.take().filter(|_| outcome.is_ok());
        self.context.multiclasses.extend(finished.map(|it| (name.text(), Rc::new(it))));
        outcome
    }

    fn expand_multiclass(
        &mut self,
        parent: Syntax<'a>,
        name: Value<'a>,
        is_last: bool,
    ) -> Outcome<Vec<Entry<'a>>> {
        let mut children = parent.children();
        let word = children.required();
        let Some(multiclass) = self.context.multiclasses.get(word.text()).map(Rc::clone) else {
            if self.spoiled.contains(word.text()) {
                return Err(Failed);
            }
            let help = did_you_mean(word.text(), self.context.multiclasses.keys())
                .unwrap_or("`defm` takes a multiclass first; for a class, write `def`".into());
            return self.fail(self.at(word), format!("unknown multiclass `{}`", word.text()), help);
        };
        let template = multiclass.template;
        let arguments = self.arguments(template, word, children.next())?;
        let scope: Scope =
            template.bind(&arguments.values, arguments.named).with(template.name, name);
        let mut expansion =
            Expansion { scope, is_last, kept: Some(Vec::new()), made_at: Some(self.at(parent)) };
        self.expand(&multiclass.entries, &mut expansion)?;
        Ok(expansion.kept.unwrap_or_default())
    }

    fn defm(&mut self, mut children: Children<'a>) -> Outcome {
        let name = self.written_name(&mut children)?.unwrap_or_else(|| self.next_anonymous_name());
        let name = self.qualify(name)?;
        let mut entries = Vec::new();
        for (index, parent) in children.required().children().enumerate() {
            if index > 0 && self.out.classes.contains_key(parent.first().text()) {
                let ((class, arguments), at) = (self.parent(parent)?, self.at(parent));
                self.for_each_def(&entries, &|this, def| this.inherit(def, class, &arguments, at))?;
            } else {
                entries.extend(self.expand_multiclass(
                    parent,
                    name,
                    !self.context.is_deferred(),
                )?);
            }
        }
        self.for_each_def(&entries, &Self::apply_lets)?;
        entries.into_iter().try_for_each(|entry| self.add_entry(entry))
    }

    pub(super) fn defvar(&mut self, statement: Syntax<'a>) -> Outcome {
        let mut children = statement.children();
        let name = children.required();
        let value = self.value(children.required(), Type::Any);
        if value.is_err() {
            self.spoiled.insert(name.text());
        }
        self.declare_variable(name, value?)
    }

    pub(super) fn declare_variable(&mut self, word: Syntax<'a>, value: Value<'a>) -> Outcome {
        match self.names.scope_start {
            None => self.declare_global(word, value),
            Some(start) if self.names.locals[start..].iter().any(|it| it.0 == word.text()) => {
                self.taken(word)
            }
            Some(_) => {
                self.names.locals.push((word.text(), value));
                self.search(self.names.locals.len(), "variables")
            }
        }
    }

    fn declare_global(&mut self, word: Syntax<'a>, value: Value<'a>) -> Outcome {
        let name = word.text();
        let is_taken =
            self.out.defs.contains_key(name) || self.names.globals.insert(name, value).is_some();
        if is_taken { self.taken(word) } else { Ok(()) }
    }

    fn taken(&mut self, word: Syntax<'a>) -> Outcome {
        let message = format!("`{}` is defined twice", word.text());
        self.fail(self.at(word), message, "choose another name".to_owned())
    }

    fn deftype(&mut self, mut children: Children<'a>) -> Outcome {
        let (word, ty) = (children.required(), self.read_type(children.required())?);
        let name = word.text();
        let is_taken =
            self.out.classes.contains_key(name) || self.names.types.insert(name, ty).is_some();
        if is_taken { self.taken(word) } else { Ok(()) }
    }

    fn defset(&mut self, mut children: Children<'a>) -> Outcome {
        let (ty, name) = (self.read_type(children.required())?, children.required());
        let Type::List(&item) = ty else {
            let help = format!("write `list<{}>`", self.out.show(ty));
            return self.fail(self.statement, "a `defset` is a list".into(), help);
        };
        self.context.sets.push((item, Vec::new()));
        let outcome = self.run_all(children.required().children());
        let (_, defs) = self.context.sets.pop().ok_or(Failed)?;
        let list = outcome.and_then(|()| self.list(&defs, item, self.at(name)))?;
        self.declare_global(name, list)
    }

    pub(super) fn add_to_sets(&mut self, def: RecordId) -> Outcome {
        for index in 0..self.context.sets.len() {
            let item = self.context.sets[index].0;
            let def = self.coerce(
                Value::Def(def),
                item,
                "an item of the defset",
                self.out.records[def].at,
            )?;
            self.context.sets[index].1.push(def);
        }
        Ok(())
    }

    fn let_in(&mut self, mut children: Children<'a>) -> Outcome {
        let settings = std::iter::from_fn(|| children.optional(Rule::setting));
        let settings =
            settings.map(|it| self.setting(it, Type::Any)).collect::<Outcome<Vec<_>>>()?;
        let outer = self.context.lets.len();
        self.context.lets.extend(settings);
        let outcome = self.scoped(|this| this.run_all(children));
        self.context.lets.truncate(outer);
        outcome
    }

    fn foreach(&mut self, mut children: Children<'a>) -> Outcome {
        let (name, source) = (children.required(), children.required());
        let at = self.at(source);
        let list = if source.rule() == Rule::range {
            self.range(source)?
        } else {
            let numbers: Vec<_> = self.fixed_ranges(source)?.into_iter().map(Value::Int).collect();
            self.list(&numbers, Type::Int, at)?
        };
        let list =
            if let Type::List(_) = self.type_of(list) { list } else { self.as_indices(list, at)? };
        let variable =
            self.variable(name.text(), Meaning::Named, self.type_of(list).item(), self.at(name))?;
        self.scoped(|this| {
            this.names.locals.push((name.text(), variable));
            this.read_loop(variable, list, children.required(), at)
        })
    }

    fn if_then(&mut self, mut children: Children<'a>) -> Outcome {
        let syntax = children.required();
        let (condition, at) = (self.value(syntax, Type::Any)?, self.at(syntax));
        self.check_operand(condition, Operand::Int, "`if`", at)?;
        let (once, never) =
            (self.list(&[Value::Unset], Type::Bit, at)?, self.list(&[], Type::Bit, at)?);
        for (branch, [yes, no]) in children.zip([[once, never], [never, once]]) {
            let list =
                self.apply(Operator::If, &[condition, yes, no], Type::List(&Type::Bit), at)?;
            self.scoped(|this| this.read_loop(Value::Unset, list, branch, at))?;
        }
        Ok(())
    }

    fn read_loop(
        &mut self,
        variable: Value<'a>,
        list: Value<'a>,
        body: Syntax<'a>,
        at: Place,
    ) -> Outcome {
        self.context.loops.push(Vec::new());
        let outcome = self.run_all(body.alone());
        let body = self.context.loops.pop().unwrap_or_default();
        self.statement = at;
        outcome.and_then(|()| self.add_entry(Entry::Loop(Loop { variable, list, body, at })))
    }
}
