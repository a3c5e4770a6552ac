//! Evaluating the expressions of a shape rule.

use super::arithmetic::{self, calculate};
use super::functions::{self, position};
use super::{ShapeContext, Value};
use crate::{Expr, Infix, Prefix, Result, Shape, ensure};
use smallvec::SmallVec;
use std::cmp::Ordering;

/// The most elements of one list. Each `let` could double it.
const MAX_LIST: usize = 1 << 10;
/// The most elements of the lists for all members of a group.
const MAX_LISTS: usize = 1 << 20;

/// The names that an expression can use: the op's attrs and inputs, and dimensions.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub cx: ShapeContext<'a>,
    pub variables: SmallVec<[Variable<'a>; 4]>,
}

#[derive(Clone)]
pub(super) struct Variable<'a> {
    pub name: &'a str,
    pub value: Value<'a>,
    /// The operand whose pattern gave the value.
    pub origin: Option<usize>,
}

impl<'a> Scope<'a> {
    pub fn eval(&self, expr: &'a Expr) -> Result<Value<'a>> {
        Ok(match expr {
            Expr::Int(int) => Value::Int(*int),
            Expr::Float(real) => Value::Float(real.0),
            Expr::Bool(flag) => Value::Bool(*flag),
            Expr::String(text) => Value::Text(text.as_str().into()),
            Expr::Name(name) => self.lookup(name),
            Expr::Prefix(Prefix::Not, flag) => self.eval(flag)?.flag().map(|flag| !flag).into(),
            Expr::Prefix(Prefix::Neg, int) => apply(Infix::Sub, &Value::Int(0), &self.eval(int)?)?,
            Expr::Infix(operator @ (Infix::And | Infix::Or), a, b) => {
                self.connect(*operator == Infix::Or, a, b)?.into()
            }
            Expr::Infix(operator, a, b) => apply(*operator, &self.eval(a)?, &self.eval(b)?)?,
            Expr::Call(name, args) => {
                let args: Result<SmallVec<[_; 3]>> = args.iter().map(|it| self.eval(it)).collect();
                functions::call(name, &args?)?
            }
            Expr::Index(dims, index) => {
                match (self.eval(dims)?.dims().0, self.eval(index)?.int()) {
                    (Some(dims), Some(index)) => dims[position(index, dims.len())?].into(),
                    _ => Value::Unknown,
                }
            }
            Expr::If(condition, yes, no) => match self.eval(condition)?.flag() {
                Some(holds) => self.eval(if holds { yes } else { no })?,
                None => match (self.eval(yes), self.eval(no)) {
                    (Ok(yes), Ok(no)) => yes.or(no),
                    _ => Value::Unknown,
                },
            },
            Expr::Let(..) => self.block(expr)?,
            Expr::List(items) => self.list(items)?,
            Expr::Unknown | Expr::Spread(_) | Expr::Cast(..) | Expr::Tuple(_) => Value::Unknown,
            Expr::Op(_) | Expr::Unpack(..) => Value::Unknown,
        })
    }

    /// A run of `let`s and what follows, in one copy of the scope.
    fn block(&self, mut expr: &'a Expr) -> Result<Value<'a>> {
        let mut inner = self.clone();
        while let Expr::Let(name, value, rest) = expr {
            let value = inner.eval(value)?;
            inner.variables.push(Variable { name, value, origin: None });
            expr = rest;
        }
        inner.eval(expr)
    }

    fn lookup(&self, name: &str) -> Value<'a> {
        if let Some(variable) = self.variables.iter().rfind(|it| it.name == name) {
            return variable.value.clone();
        }
        let def = self.cx.def;
        match (def.attr_index(name), def.inputs.iter().position(|input| input.name == name)) {
            (Some(index), _) => {
                Value::of_attr(def.attrs[index].kind, self.cx.attrs[index].as_ref())
            }
            (_, Some(group)) => Value::Operands(self.cx.group(group).into()),
            _ => Value::Unknown,
        }
    }

    /// The arm that a chain of `if`s takes; `None` if a condition is unknown.
    pub fn chosen(&self, mut expr: &'a Expr) -> Result<Option<&'a Expr>> {
        while let Expr::If(condition, yes, no) = expr {
            let Some(holds) = self.eval(condition)?.flag() else { return Ok(None) };
            expr = if holds { yes } else { no };
        }
        Ok(Some(expr))
    }

    /// One shape; or, where a list of shapes is spread, one for each member of a group.
    fn list(&self, items: &'a [Expr]) -> Result<Value<'a>> {
        let (mut parts, mut len, mut members) = (SmallVec::<[_; 4]>::new(), 0, None);
        for item in items {
            let part = match item {
                Expr::Spread(dims) => self.eval(dims)?,
                dim => Value::Dims([self.eval(dim)?.int()].into_iter().collect()),
            };
            len += part.longest().max(1);
            members = members.max(part.members());
            ensure!(len <= MAX_LIST, "a list is past the limit of {MAX_LIST} elements");
            ensure!(
                len * members.unwrap_or(1) <= MAX_LISTS,
                "the shapes of a group are past the limit of {MAX_LISTS} sizes"
            );
            parts.push(part);
        }
        let joined = |member| Shape::chain(parts.iter().map(|part| part.member(member)));
        Ok(match members {
            Some(members) => Value::Shapes((0..members).map(joined).collect()),
            None => Value::Dims(joined(0)),
        })
    }

    /// `||` if `decisive` is true, else `&&`. The right side may rely on the left, as in Rust.
    fn connect(&self, decisive: bool, a: &'a Expr, b: &'a Expr) -> Result<Option<bool>> {
        Ok(match self.eval(a)?.flag() {
            Some(left) if left == decisive => Some(decisive),
            Some(_) => self.eval(b)?.flag(),
            None => self.eval(b).ok().and_then(|it| it.flag()).filter(|&right| right == decisive),
        })
    }
}

fn apply<'a>(operator: Infix, a: &Value<'a>, b: &Value<'a>) -> Result<Value<'a>> {
    if operator.is_comparison() {
        return Ok(compare(operator, a, b).into());
    }
    arithmetic::each(a, b, |a, b| calculate(operator, a, b))
}

fn compare(operator: Infix, a: &Value<'_>, b: &Value<'_>) -> Option<bool> {
    let order = match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        (Value::Text(a), Value::Text(b)) => a.cmp(b),
        (Value::Float(_), _) | (_, Value::Float(_)) => match order_of_floats(real(a)?, real(b)?) {
            Some(order) => order,
            None => return Some(operator == Infix::Ne),
        },
        // An order holds for a vector if it holds for each element.
        (Value::Dims(Shape(Some(all))), Value::Int(_))
            if !matches!(operator, Infix::Eq | Infix::Ne) =>
        {
            let each = all.iter().map(|&element| compare(operator, &element.into(), b));
            return each
                .clone()
                .find(|&holds| holds == Some(false))
                .unwrap_or(each.clone().all(|it| it.is_some()).then_some(true));
        }
        (Value::Dims(a), Value::Dims(b)) if matches!(operator, Infix::Eq | Infix::Ne) => {
            match a.merge(b) {
                None => Ordering::Less,
                Some(_) => a.known().and(b.known()).and(Some(Ordering::Equal))?,
            }
        }
        _ => a.int()?.cmp(&b.int()?),
    };
    Some(match operator {
        Infix::Eq => order.is_eq(),
        Infix::Ne => order.is_ne(),
        Infix::Lt => order.is_lt(),
        Infix::Le => order.is_le(),
        Infix::Gt => order.is_gt(),
        _ => order.is_ge(),
    })
}

fn real(value: &Value<'_>) -> Option<f64> {
    if let Value::Float(real) = value { Some(*real) } else { value.int().map(|int| int as f64) }
}

/// A `float` attr equals the literal that it was rounded from.
fn order_of_floats(a: f64, b: f64) -> Option<Ordering> {
    let rounds_to = |a: f64, b: f64| f64::from(a as f32) == b;
    if rounds_to(a, b) || rounds_to(b, a) { Some(Ordering::Equal) } else { a.partial_cmp(&b) }
}
