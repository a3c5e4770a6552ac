//! ODS predicates, evaluated with three values.
//!
//! A predicate is C++. The subset that real files use is parsed, and the rest is opaque: its value
//! is unknown, and so is that of whatever depends on it.

mod classes;
mod functions;
mod methods;
mod parse;
mod subject;
mod token;
mod value;

#[cfg(test)]
mod tests;

pub(crate) use subject::Subject;
pub(crate) use value::{Value, dialect_parts};

use classes::Class;
use opsmith_model::ods::Predicate;
use opsmith_model::{OpDef, Side};
use std::cmp::Ordering;

/// True, false, or `None` for unknown.
pub(crate) type Truth = Option<bool>;

/// A C++ function of these arguments; a method's object is the first. `None` is unknown.
type Function = for<'a> fn(&[Value<'a>]) -> Option<Value<'a>>;

/// A parsed predicate, or a part of one.
pub(crate) enum Expr {
    Opaque,
    Literal(Value<'static>),
    /// `$_self`, or a lambda's parameter, by its distance from the outermost.
    Variable(usize),
    /// `$_op`
    Op,
    Argument(Side, usize),
    Attr(usize),
    /// Each part has this truth value, or else the whole has the other: `&&` is `Every(true, _)`.
    Every(bool, Vec<Expr>),
    Not(Box<Expr>),
    Binary(&'static str, Box<[Expr; 2]>),
    /// `a ? b : c`
    Choice(Box<[Expr; 3]>),
    List(Vec<Expr>),
    Call(Function, Vec<Expr>),
    Isa(Class, Box<Expr>),
    /// A lambda's body, and a list for each item of which it has this truth value.
    ForEach(bool, Box<[Expr; 2]>),
    /// A lambda's body, and its argument.
    Apply(Box<[Expr; 2]>),
}

/// Whether each truth value is `wanted`, as `&&` (true) or `||` (false) would say it.
pub(crate) fn every(wanted: bool, parts: impl IntoIterator<Item = Truth>) -> Truth {
    let mut whole = Some(wanted);
    for part in parts {
        match part {
            Some(part) if part != wanted => return Some(part),
            Some(_) => {}
            None => whole = None,
        }
    }
    whole
}

impl Expr {
    /// Parses a predicate of `def`.
    pub fn new(predicate: &Predicate, def: &OpDef) -> Self {
        let each = |parts: &[Predicate]| parts.iter().map(|part| Self::new(part, def)).collect();
        match predicate {
            Predicate::Cpp(cpp) => parse::expression(cpp, def).unwrap_or(Self::Opaque),
            Predicate::All(parts) => Self::Every(true, each(parts)),
            Predicate::Any(parts) => Self::Every(false, each(parts)),
            Predicate::Not(part) => Self::Not(Self::new(part, def).into()),
        }
    }

    /// Whether some part of it can never be evaluated.
    pub fn is_opaque(&self) -> bool {
        let parts: &[Self] = match self {
            Self::Opaque => return true,
            Self::Literal(_)
            | Self::Variable(_)
            | Self::Op
            | Self::Argument(..)
            | Self::Attr(_) => &[],
            Self::Every(_, parts) | Self::List(parts) | Self::Call(_, parts) => parts,
            Self::Not(part) | Self::Isa(_, part) => std::slice::from_ref(part),
            Self::Binary(_, parts) | Self::ForEach(_, parts) | Self::Apply(parts) => &**parts,
            Self::Choice(parts) => &**parts,
        };
        parts.iter().any(Self::is_opaque)
    }

    /// Whether it holds of `this`, which is `$_self`, in `subject`.
    pub fn holds<'a>(&self, this: Value<'a>, subject: &Subject<'a>) -> Truth {
        Evaluation { subject, variables: vec![Some(this)], fuel: FUEL }.truth(self)
    }
}

/// The steps that one predicate may take. Only loops inside loops come near it.
const FUEL: usize = 1 << 22;

struct Evaluation<'s, 'a> {
    subject: &'s Subject<'a>,
    variables: Vec<Option<Value<'a>>>,
    fuel: usize,
}

impl<'a> Evaluation<'_, 'a> {
    fn truth(&mut self, expr: &Expr) -> Truth {
        self.value(expr)?.truth()
    }

    fn values(&mut self, exprs: &[Expr]) -> Option<Vec<Value<'a>>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn apply(&mut self, body: &Expr, argument: Option<Value<'a>>) -> Option<Value<'a>> {
        self.variables.push(argument);
        let value = self.value(body);
        self.variables.pop();
        value
    }

    fn value(&mut self, expr: &Expr) -> Option<Value<'a>> {
        self.fuel = self.fuel.checked_sub(1)?;
        Some(match expr {
            Expr::Opaque => return None,
            Expr::Literal(value) => value.clone(),
            Expr::Variable(position) => self.variables[*position].clone()?,
            Expr::Op => Value::Subject(self.subject.clone()),
            Expr::Argument(side, group) => self.subject.argument(*side, *group),
            Expr::Attr(position) => self.subject.attr(*position)?,
            Expr::Every(wanted, parts) => {
                every(*wanted, parts.iter().map(|it| self.truth(it)))?.into()
            }
            Expr::Not(part) => (!self.truth(part)?).into(),
            Expr::Binary(operator, parts) => {
                binary(operator, &self.value(&parts[0])?, &self.value(&parts[1])?)?
            }
            Expr::Choice(parts) => {
                let taken = if self.truth(&parts[0])? { 1 } else { 2 };
                self.value(&parts[taken])?
            }
            Expr::List(items) => Value::List(self.values(items)?),
            Expr::Call(function, arguments) => function(&self.values(arguments)?)?,
            Expr::Isa(class, part) => class.has(&self.value(part)?)?.into(),
            Expr::ForEach(wanted, parts) => {
                let items = self.value(&parts[1])?.items()?.into_iter();
                every(*wanted, items.map(|item| self.apply(&parts[0], Some(item))?.truth()))?.into()
            }
            Expr::Apply(parts) => {
                let argument = self.value(&parts[1]);
                self.apply(&parts[0], argument)?
            }
        })
    }
}

fn binary<'a>(operator: &str, left: &Value<'a>, right: &Value<'a>) -> Option<Value<'a>> {
    let order = |test: fn(Ordering) -> bool| Some(test(left.compare(right)?).into());
    let arithmetic = match operator {
        "==" => return left.equals(right).map(Into::into),
        "!=" => return left.equals(right).map(|equal| (!equal).into()),
        "<" => return order(Ordering::is_lt),
        "<=" => return order(Ordering::is_le),
        ">" => return order(Ordering::is_gt),
        ">=" => return order(Ordering::is_ge),
        "+" => i128::checked_add,
        "-" => i128::checked_sub,
        "*" => i128::checked_mul,
        "/" => i128::checked_div,
        "%" => i128::checked_rem,
        "&" => |a, b| Some(a & b),
        "|" => |a, b| Some(a | b),
        _ => return None,
    };
    arithmetic(left.int()?, right.int()?).map(Value::Int)
}
