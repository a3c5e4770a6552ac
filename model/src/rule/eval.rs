//! Evaluating the expressions of a shape rule.

use super::functions::{self, overflow, position};
use super::{ShapeContext, Value};
use crate::{Dims, Expr, Infix, Prefix, Result, Shape, ensure};
use smallvec::SmallVec;
use std::cmp::Ordering;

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
            Expr::If(..) => match self.chosen(expr)? {
                Some(arm) => self.eval(arm)?,
                None => Value::Unknown,
            },
            Expr::Let(name, value, rest) => {
                let mut inner = self.clone();
                inner.variables.push(Variable { name, value: self.eval(value)?, origin: None });
                inner.eval(rest)?
            }
            Expr::List(_) => Value::Dims(self.member_shape(expr, 0)?),
            Expr::Unknown | Expr::Spread(_) | Expr::Cast(..) | Expr::Tuple(_) => Value::Unknown,
        })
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

    /// The shape of one member of a group. A spread list of shapes gives each member its own.
    pub fn member_shape(&self, shape: &'a Expr, member: usize) -> Result<Shape> {
        let Some(Expr::List(items)) = self.chosen(shape)? else { return Ok(Shape::UNKNOWN) };
        let (mut dims, mut ranked) = (Dims::new(), true);
        for item in items {
            let Expr::Spread(spread) = item else {
                dims.push(self.eval(item)?.int());
                continue;
            };
            let part = match self.eval(spread)? {
                Value::Shapes(shapes) => shapes.into_iter().nth(member).unwrap_or_default(),
                value => value.dims(),
            };
            ranked &= part.rank().is_some();
            dims.extend_from_slice(part.dims().unwrap_or_default());
        }
        Ok(Shape(ranked.then_some(dims)))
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
    let (Some(a), Some(b)) = (a.int(), b.int()) else { return Ok(Value::Unknown) };
    ensure!(b != 0 || !matches!(operator, Infix::Div | Infix::Rem), "a size is divided by zero");
    let result = match operator {
        Infix::Add => a.checked_add(b),
        Infix::Sub => a.checked_sub(b),
        Infix::Mul => a.checked_mul(b),
        Infix::Div => a.checked_div_euclid(b),
        _ => a.checked_rem_euclid(b),
    };
    result.map(Value::Int).ok_or_else(overflow)
}

fn compare(operator: Infix, a: &Value<'_>, b: &Value<'_>) -> Option<bool> {
    let order = match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        (Value::Text(a), Value::Text(b)) => a.cmp(b),
        (Value::Float(a), Value::Float(b)) => a.total_cmp(b),
        (Value::Float(a), b) => a.total_cmp(&(b.int()? as f64)),
        (a, Value::Float(b)) => (a.int()? as f64).total_cmp(b),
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
