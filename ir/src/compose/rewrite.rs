//! Matching a declared rewrite, and building what replaces the match.

use super::{Composer, Sketch, Term};
use crate::{Definition, Graph, Op, ValueId};
use opsmith_model::compose::{OpCall, Rewrite};
use opsmith_model::{AttrValue, Expr, Result, Shape, Side, Trait};

/// What the names of a pattern stand for.
#[derive(Clone, PartialEq)]
enum Capture {
    Value(ValueId),
    Group(Vec<ValueId>),
    Attr(opsmith_model::AttrKind, AttrValue),
}

struct Matcher<'a> {
    graph: &'a Graph,
    author: &'a Definition,
    captures: Vec<(&'a str, Capture)>,
}

impl Sketch {
    /// What a rewrite in the definition of `author` puts in the place of `op`, and the values to
    /// build that on. `None` if it does not match, or is not known to give the same types.
    pub fn of_rewrite(
        op: Op<'_>,
        author: &Definition,
        rewrite: &Rewrite,
    ) -> Result<Option<(Self, Vec<ValueId>)>> {
        let mut matcher = Matcher { graph: op.graph(), author, captures: Vec::new() };
        let Expr::Op(root) = &rewrite.pattern else { return Ok(None) };
        if matcher.op(root, op).is_none() {
            return Ok(None);
        }
        let (mut draft, mut sources, mut inputs) = (Graph::new(), Vec::new(), Vec::new());
        let mut input = |value: ValueId| {
            sources.push(value);
            inputs.push(draft.free_value(op.graph().fact(value)?.clone()).id());
            Ok(inputs[inputs.len() - 1])
        };
        let operands = op.operands().iter().map(|&it| input(it)).collect::<Result<Vec<_>>>()?;
        let mut variables = Vec::new();
        for (name, capture) in matcher.captures {
            let term = match capture {
                Capture::Value(value) => input(value)?.into(),
                Capture::Group(members) => {
                    members.into_iter().map(&mut input).collect::<Result<_>>()?
                }
                Capture::Attr(kind, value) => Term::of_attr(kind, &value),
            };
            variables.push((name, term));
        }
        let (def, bound) = (op.definition()?, op.bind()?);
        let mut composer =
            Composer { author, variables, ..Composer::new(&mut draft, def, &bound, &operands) };
        if let Some(guard) = &rewrite.guard
            && composer.eval(guard)?.flag() != Some(true)
        {
            return Ok(None);
        }
        // A pattern says nothing of dtypes and shapes, so some matches cannot be rewritten.
        let outputs = composer.results(&rewrite.replacement).ok();
        Ok(outputs.map(|outputs| (Self { draft, inputs, outputs }, sources)))
    }
}

/// Each method gives `None` unless its pattern matches.
impl<'a> Matcher<'a> {
    fn op(&mut self, pattern: &'a OpCall, op: Op<'a>) -> Option<()> {
        let def = op.definition().ok().filter(|def| def.name == pattern.name)?;
        let is_meant = self.author.callee(pattern).is_ok_and(|it| it.dialect == def.dialect);
        let groups = op.groups(Side::Input).filter(|_| is_meant && !op.has_effects())?;
        for ((input, range), pattern) in
            def.inputs.iter().zip(groups.ranges()).zip(&pattern.operands)
        {
            match (pattern, &op.operands()[range]) {
                (_, &[only]) if input.is_single() => self.value(pattern, only)?,
                (Expr::Name(name), members) => {
                    self.capture(name, Capture::Group(members.into()))?
                }
                (Expr::List(patterns), members) if patterns.len() == members.len() => patterns
                    .iter()
                    .zip(members)
                    .try_for_each(|(it, &member)| self.value(it, member))?,
                (pattern, _) => (*pattern == Expr::Unknown).then_some(())?,
            }
        }
        for (attr, value) in def.attrs.iter().zip(op.bind().ok()?.attrs) {
            let fits = match pattern.attrs.iter().find(|it| it.0 == attr.name) {
                Some((name, None) | (_, Some(Expr::Name(name)))) => {
                    self.capture(name, Capture::Attr(attr.kind, value?)).is_some()
                }
                Some((_, Some(Expr::Unknown))) => true,
                Some((_, Some(literal))) => literal.literal(attr.kind) == Some(value?),
                None if pattern.forwards || def.derivations(attr).next().is_some() => true,
                None => value == attr.default,
            };
            fits.then_some(())?;
        }
        Some(())
    }

    fn value(&mut self, pattern: &'a Expr, value: ValueId) -> Option<()> {
        match pattern {
            Expr::Unknown => Some(()),
            Expr::Name(name) => self.capture(name, Capture::Value(value)),
            Expr::Op(call) => {
                // An edge may be there to delay what reads the result.
                let is_plain = |op: &Op| op.results().len() == 1 && op.controls().is_empty();
                self.op(call, self.graph.producer(value).ok().filter(is_plain)?)
            }
            literal => self.constant(literal, value),
        }
    }

    /// A number is a constant scalar, and a list a constant vector of integers.
    fn constant(&self, literal: &Expr, value: ValueId) -> Option<()> {
        let op = self.graph.producer(value).ok().filter(|op| op.controls().is_empty())?;
        let fact = self
            .graph
            .fact(value)
            .ok()
            .filter(|_| op.definition().is_ok_and(|it| it.has(Trait::Constant)))?;
        let ints = Shape(fact.ints.clone()).known().unwrap_or_default();
        let is_real = |real: f64| fact.real.is_some_and(|it| it.0.to_bits() == real.to_bits());
        let fits = match (literal, fact.ty.shape().rank()?) {
            (Expr::Int(int), 0) => ints[..] == [*int] || is_real(*int as f64),
            (Expr::Float(real), 0) => is_real(real.0),
            (Expr::List(items), 1) => {
                fact.ints.is_some()
                    && items.iter().cloned().eq(ints.iter().map(|&it| Expr::Int(it)))
            }
            _ => false,
        };
        fits.then_some(())
    }

    /// A name that stands twice must mean the same.
    fn capture(&mut self, name: &'a str, capture: Capture) -> Option<()> {
        match self.captures.iter().find(|it| it.0 == name) {
            Some((_, earlier)) => (*earlier == capture).then_some(()),
            None => {
                self.captures.push((name, capture));
                Some(())
            }
        }
    }
}
