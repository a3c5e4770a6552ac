//! Reads the syntax of a value.

use super::{Evaluator, Failed, Outcome, Values};
use crate::tablegen::operator::{Operand, Operator};
use crate::tablegen::tree::{Children, Rule, Syntax};
use crate::tablegen::value::{Call, Form, Meaning, Place, RecordId, Type, Value};
use opsmith_model::words::did_you_mean;
use rustc_hash::FxHashMap;

/// What identifiers stand for, beyond defs and classes.
#[derive(Default)]
pub(super) struct Names<'a> {
    /// Parameters, loop variables and inner `defvar`s, the innermost last.
    pub locals: Vec<(&'a str, Value<'a>)>,
    /// Where the innermost scope starts in `locals`; `None` at the top level.
    pub scope_start: Option<usize>,
    /// The record being read, and how many of `locals` its fields hide.
    pub record: Option<(RecordId, usize)>,
    /// Top-level `defvar`s and `defset`s.
    pub globals: FxHashMap<&'a str, Value<'a>>,
    pub types: FxHashMap<&'a str, Type<'a>>,
}

type Pieces<'a> = smallvec::SmallVec<[&'a str; 4]>;

/// What an identifier that is no variable means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unbound {
    /// A def or global.
    Global,
    /// Its own text, as in a def's name and after `#`.
    Text,
}

impl<'a> Evaluator<'a> {
    /// Reads a value. `expected` only gives a type to lists that have none of their own.
    pub(super) fn value(&mut self, syntax: Syntax<'a>, expected: Type<'a>) -> Outcome<Value<'a>> {
        let mut unbound = if syntax.rule() == Rule::name { Unbound::Text } else { Unbound::Global };
        let mut children = syntax.children();
        let at = self.at(syntax);
        let mut last = self.operand(&mut children, expected, unbound)?;
        let mut earlier = Values::new();
        for paste in children.filter(|paste| paste.children().next().is_some()) {
            let is_list = matches!(self.type_of(last), Type::List(_));
            unbound = if is_list { Unbound::Global } else { Unbound::Text };
            earlier.push(last);
            last = self.operand(&mut paste.children(), expected, unbound)?;
        }
        if earlier.is_empty() && syntax.children().any(|it| it.rule() == Rule::paste) {
            return self.trailing_paste(last, at);
        }
        let all = earlier.iter().chain([&last]);
        if !earlier.is_empty() && all.clone().all(|it| it.text().is_some()) {
            return self
                .join(all.clone().filter_map(|it| it.text()), all.clone().any(|it| it.is_code()));
        }
        earlier.iter().rev().try_fold(last, |right, &left| self.paste(left, right, at))
    }

    fn trailing_paste(&mut self, value: Value<'a>, at: Place) -> Outcome<Value<'a>> {
        if matches!(self.type_of(value), Type::List(_)) {
            Ok(value)
        } else {
            self.as_text(value, at)
        }
    }

    pub(super) fn paste(
        &mut self,
        left: Value<'a>,
        right: Value<'a>,
        at: Place,
    ) -> Outcome<Value<'a>> {
        if let ty @ Type::List(_) = self.type_of(left) {
            self.check_operand(right, Operand::List, "`#` after a list", at)?;
            return self.apply(Operator::ListConcat, &[left, right], ty, at);
        }
        let texts = [self.as_text(left, at)?, self.as_text(right, at)?];
        self.apply(Operator::StrConcat, &texts, Type::String, at)
    }

    fn as_text(&mut self, value: Value<'a>, at: Place) -> Outcome<Value<'a>> {
        self.check_operand(value, Operand::Comparable, "`#`", at)?;
        if self.type_of(value) == Type::String {
            Ok(value)
        } else {
            self.cast(value, Type::String, at)
        }
    }

    /// Reads a primary value with its suffixes.
    fn operand(
        &mut self,
        children: &mut Children<'a>,
        expected: Type<'a>,
        unbound: Unbound,
    ) -> Outcome<Value<'a>> {
        self.spend(1)?;
        let first = children.required();
        let (text, mut at) = (first.text(), self.at(first));
        let mut value = match first.rule() {
            Rule::identifier => match children.optional(Rule::arguments) {
                Some(arguments) => self.instance(first, arguments)?,
                None => self.identifier(first, unbound)?,
            },
            Rule::string => {
                let adjacent = std::iter::from_fn(|| children.optional(Rule::string));
                let mut pieces = Pieces::new();
                [first]
                    .into_iter()
                    .chain(adjacent)
                    .try_for_each(|it| self.unescape(it, &mut pieces))?;
                match pieces[..] {
                    [whole] => self.string(whole),
                    _ => self.join(pieces.iter().copied(), false)?,
                }
            }
            Rule::code => self.text(&text[2..text.len() - 2], true),
            Rule::integer => self.integer(text, at)?,
            Rule::list => self.list_literal(first, expected)?,
            Rule::bits => self.bits_literal(first)?,
            Rule::dag => self.dag_literal(first)?,
            Rule::operation => self.operation(first, expected)?,
            _ => Value::Unset,
        };
        while let Some(suffix) = children.clone().next().filter(|it| it.rule() != Rule::paste) {
            children.next();
            at.end = suffix.range().end;
            value = match suffix.rule() {
                Rule::member => self.member(value, suffix.first(), at)?,
                Rule::subscript => self.subscript(value, suffix, at)?,
                _ => self.bit_slice(value, suffix, at)?,
            };
        }
        Ok(value)
    }

    fn identifier(&mut self, syntax: Syntax<'a>, unbound: Unbound) -> Outcome<Value<'a>> {
        let (name, at) = (syntax.text(), self.at(syntax));
        let local = self.names.locals.iter().rposition(|(local, _)| *local == name);
        let record = self.names.record.map(|(record, hidden)| (&self.out.records[record], hidden));
        if let Some((record, hidden)) = record
            && local.is_none_or(|index| index < hidden)
            && let Some(field) = record.field(name)
        {
            return self.variable(name, Meaning::Named, field.declaration.ty, at);
        }
        if let Some(index) = local {
            return Ok(self.names.locals[index].1);
        }
        if let Ok(truth) = name.parse::<bool>() {
            return Ok(Value::Int(truth.into()));
        }
        if unbound == Unbound::Text {
            return Ok(self.string(name));
        }
        if let Some(&def) = self.out.defs.get(name) {
            return if self.out.records[def].is_broken { Err(Failed) } else { Ok(Value::Def(def)) };
        }
        if let Some(&global) = self.names.globals.get(name) {
            return Ok(global);
        }
        match record {
            Some((own, _)) if own.template.is_none() && own.name.text() == Some(name) => {
                self.cast(own.name, Type::Record(own.parents), at)
            }
            _ if self.spoiled.contains(name) => Err(Failed),
            _ if self.out.classes.contains_key(name) => self.fail(
                at,
                format!("`{name}` is a class, not a value"),
                format!("write `{name}<...>`"),
            ),
            _ => {
                let fields =
                    record.iter().flat_map(|(it, _)| &it.fields).map(|it| &it.declaration.name);
                let locals = self.names.locals.iter().map(|(local, _)| local);
                let known = self.out.defs.keys().chain(self.names.globals.keys()).chain(locals);
                let help = did_you_mean(name, known.chain(fields))
                    .unwrap_or("define it earlier, or include the file that does".into());
                self.fail(at, format!("unknown name `{name}`"), help)
            }
        }
    }

    fn instance(&mut self, name: Syntax<'a>, arguments: Syntax<'a>) -> Outcome<Value<'a>> {
        let class = self.class_named(name)?;
        let given = self.arguments(self.template_of(class), name, Some(arguments))?;
        let at = Place { end: arguments.range().end, ..self.at(name) };
        let call = self.arena.alloc(Call { class, named: given.named });
        self.build(Form::Instance(call), &given.values, self.class_type(class), at)
    }

    /// Adds the text that a string literal stands for to `pieces`.
    fn unescape(&mut self, syntax: Syntax<'a>, pieces: &mut Pieces<'a>) -> Outcome {
        let quoted = syntax.text();
        let mut rest = &quoted[1..quoted.len() - 1];
        while let Some((plain, escaped)) = rest.split_once('\\') {
            let meaning = match escaped.chars().next() {
                Some('n') => "\n",
                Some('t') => "\t",
                Some('\\' | '\'' | '"') => &escaped[..1],
                other => {
                    let message = format!("unknown escape `\\{}`", other.unwrap_or(' '));
                    let help = r#"the escapes are `\\`, `\'`, `\"`, `\t` and `\n`"#.to_owned();
                    return self.fail(self.at(syntax), message, help);
                }
            };
            pieces.extend([plain, meaning]);
            rest = &escaped[1..];
        }
        pieces.push(rest);
        Ok(())
    }

    pub(super) fn integer(&mut self, text: &str, at: Place) -> Outcome<Value<'a>> {
        if let Some(digits) = text.strip_prefix("0b") {
            let bits: Vec<_> =
                digits.bytes().rev().map(|digit| Value::Bit(digit == b'1')).collect();
            return self.bits(&bits, at);
        }
        let parsed = match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).map(|int| int as i64),
            None => text.parse().or_else(|_| text.parse::<u64>().map(|int| int as i64)),
        };
        parsed
            .map(Value::Int)
            .or_else(|_| self.fail(at, "this number does not fit in 64 bits".into(), None))
    }

    fn list_literal(&mut self, syntax: Syntax<'a>, expected: Type<'a>) -> Outcome<Value<'a>> {
        let (mut children, at) = (syntax.children(), self.at(syntax));
        let items = std::iter::from_fn(|| children.optional(Rule::value));
        let items =
            items.map(|item| self.value(item, expected.item())).collect::<Outcome<Values>>()?;
        let common = self.common_type(items.iter().copied(), at)?;
        let item = match children.next() {
            Some(given) => self.read_type(given)?,
            None if common == Type::Any => expected.item(),
            None => common,
        };
        if !self.is_convertible(common, item) {
            let (common, item) = (self.out.show(common), self.out.show(item));
            return self.fail(at, format!("the items have type `{common}`, not `{item}`"), None);
        }
        self.list(&items, item, at)
    }

    fn bits_literal(&mut self, syntax: Syntax<'a>) -> Outcome<Value<'a>> {
        let mut bits = Vec::new();
        for item in syntax.children() {
            let (value, at) = (self.value(item, Type::Any)?, self.at(item));
            match self.type_of(value) {
                Type::Bits(width) => {
                    self.spend(width as usize)?;
                    for index in (0..width).rev() {
                        bits.push(self.bit_of(value, index, at)?);
                    }
                }
                _ => bits.push(self.coerce(value, Type::Bit, "a bit", at)?),
            }
        }
        bits.reverse();
        self.bits(&bits, self.at(syntax))
    }

    fn dag_literal(&mut self, syntax: Syntax<'a>) -> Outcome<Value<'a>> {
        let mut children = syntax.children();
        let mut operands = Values::from_slice(&self.labelled(&mut children)?);
        for argument in children {
            operands.extend(self.labelled(&mut argument.children())?);
        }
        self.node(Form::Dag, &operands, Type::Dag, self.at(syntax))
    }

    /// Reads `value:$name`, either of which may be missing.
    fn labelled(&mut self, children: &mut Children<'a>) -> Outcome<[Value<'a>; 2]> {
        let value =
            children.optional(Rule::value).map(|it| self.value(it, Type::Any)).transpose()?;
        let name = children.optional(Rule::label).map(|it| self.string(&it.text()[1..]));
        Ok([value, name].map(|it| it.unwrap_or(Value::Unset)))
    }

    fn member(&mut self, value: Value<'a>, name: Syntax<'a>, at: Place) -> Outcome<Value<'a>> {
        if let Some(member) = self.member_of(value, name.text()) {
            return self.build(Form::Member(member), &[value], member.ty, at);
        }
        let ty = self.type_of(value);
        let classes = if let Type::Record(classes) = ty { classes } else { &[] };
        let fields = classes.iter().flat_map(|&class| &self.out.records[class].fields);
        let help = did_you_mean(name.text(), fields.map(|it| it.declaration.name));
        let message = format!("`{}` has no field `{}`", self.out.brief(value), name.text());
        self.fail(
            self.at(name),
            message,
            help.or(Some(format!("its type is `{}`", self.out.show(ty)))),
        )
    }

    fn subscript(&mut self, list: Value<'a>, syntax: Syntax<'a>, at: Place) -> Outcome<Value<'a>> {
        self.check_operand(list, Operand::List, "`[...]`", at)?;
        let ty = self.type_of(list);
        let mut children = syntax.children();
        let first = self.range(children.required())?;
        if self.fits(self.type_of(first), Operand::Int) && children.clone().next().is_none() {
            return self.apply(Operator::Item, &[list, first], ty.item(), at);
        }
        let mut indices = self.as_indices(first, at)?;
        for range in children.filter(|it| it.rule() == Rule::range) {
            let more = self.range(range).and_then(|it| self.as_indices(it, at))?;
            indices = self.paste(indices, more, at)?;
        }
        self.apply(Operator::Slice, &[list, indices], ty, at)
    }

    /// Reads `first...last` as a list, or a lone value as it is.
    pub(super) fn range(&mut self, syntax: Syntax<'a>) -> Outcome<Value<'a>> {
        let at = self.at(syntax);
        let ends =
            syntax.children().map(|it| self.value(it, Type::Any)).collect::<Outcome<Values>>()?;
        if let [lone] = ends[..] {
            return Ok(lone);
        }
        ends.iter().try_for_each(|&end| self.check_operand(end, Operand::Int, "a range", at))?;
        self.apply(Operator::Through, &ends, Type::List(&Type::Int), at)
    }

    /// An int or a list of ints, as a list.
    pub(super) fn as_indices(&mut self, value: Value<'a>, at: Place) -> Outcome<Value<'a>> {
        let ty = self.type_of(value);
        let list = if let Type::List(_) = ty { value } else { self.list(&[value], ty, at)? };
        self.coerce(list, Type::List(&Type::Int), "an index", at)
    }

    /// The numbers that `{1, 3...5}` lists, which must be known.
    pub(super) fn fixed_ranges(&mut self, syntax: Syntax<'a>) -> Outcome<Vec<i64>> {
        let mut numbers = Vec::new();
        for range in syntax.children() {
            let at = self.at(range);
            let indices = self.range(range).and_then(|it| self.as_indices(it, at))?;
            let Some(indices) = indices.list().filter(|_| indices.is_concrete()) else {
                let help = "use numbers that depend on no parameter or field".to_owned();
                return self.fail(at, "this range must be known here".into(), help);
            };
            numbers.extend(indices.iter().filter_map(|it| it.int()));
        }
        Ok(numbers)
    }

    /// The positions that `{7...4}` names among `width` bits, the last written first.
    pub(super) fn bit_positions(&mut self, syntax: Syntax<'a>, width: u32) -> Outcome<Vec<u32>> {
        let numbers = self.fixed_ranges(syntax)?;
        let positions = numbers.into_iter().rev().map(|number| match u32::try_from(number) {
            Ok(position) if position < width => Ok(position),
            _ => {
                let help = format!("there are {width} bits here, counted from 0");
                self.fail(self.at(syntax), format!("there is no bit {number}"), help)
            }
        });
        positions.collect()
    }

    fn bit_slice(&mut self, value: Value<'a>, syntax: Syntax<'a>, at: Place) -> Outcome<Value<'a>> {
        self.check_operand(value, Operand::Int, "`{...}`", at)?;
        let width = if let Type::Bits(width) = self.type_of(value) { width } else { 64 };
        let positions = self.bit_positions(syntax, width)?;
        let bits = positions.into_iter().map(|position| self.bit_of(value, position, at));
        let bits = bits.collect::<Outcome<Vec<_>>>()?;
        self.bits(&bits, at)
    }

    pub(super) fn check_operand(
        &mut self,
        value: Value<'a>,
        operand: Operand,
        user: &str,
        at: Place,
    ) -> Outcome {
        let ty = self.type_of(value);
        if self.fits(ty, operand) {
            return Ok(());
        }
        let message = format!(
            "{user} needs {}, but is given `{}`",
            operand.in_words(),
            self.out.brief(value)
        );
        self.fail(at, message, format!("that has type `{}`", self.out.show(ty)))
    }
}
