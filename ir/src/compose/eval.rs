//! Evaluating expressions.

use super::number::{Form, Number, Wish};
use super::{Composer, Term};
use opsmith_model::body::{self, Binary, Unary};
use opsmith_model::compose::Helper;
use opsmith_model::{AttrValue, DType, Expr, Prefix, Result, bail};

impl<'a> Composer<'a> {
    // Each arm is one call, which keeps the frames of this recursion small.
    pub(super) fn eval(&mut self, expr: &'a Expr) -> Result<Term> {
        match expr {
            Expr::Name(name) => self.name(name),
            Expr::Prefix(Prefix::Neg, a) => self.eval_unary(Unary::Neg, a),
            Expr::Prefix(Prefix::Not, a) => self.eval_unary(Unary::Not, a),
            Expr::Infix(operator, a, b) => self.eval_binary((*operator).into(), a, b),
            Expr::Call(name, args) => self.function(name, args),
            Expr::Op(call) => self.call(call),
            Expr::Index(list, index) => self.eval_index(list, index),
            Expr::Cast(operand, to) => self.eval_cast(operand, to),
            Expr::If(condition, yes, no) => self.choose(condition, yes, no),
            Expr::Let(name, value, rest) => self.bind(std::slice::from_ref(name), value, rest),
            Expr::Unpack(names, value, rest) => self.bind(names, value, rest),
            Expr::List(items) | Expr::Tuple(items) => self.list(items),
            literal => Term::of_literal(literal),
        }
    }

    pub(super) fn name(&mut self, name: &str) -> Result<Term> {
        if let Some((_, term)) = self.variables.iter().rfind(|it| it.0 == name) {
            return Ok(term.clone());
        }
        if let Some(index) = self.def.attr_index(name) {
            let (kind, value) = (self.def.attrs[index].kind, self.bound.attrs[index].as_ref());
            return Ok(value.map_or(Term::Nothing, |value| Term::of_attr(kind, value)));
        }
        let constant = body::constant(name).map(|real| Number::real(real, Wish::Real).into());
        let dtype = || DType::from_name(name).map(|dtype| Term::Attr(dtype.into()));
        match self.dimension(name)?.or(constant).or_else(dtype) {
            Some(term) => Ok(term),
            None => bail!("`{name}` has no value in this use"),
        }
    }

    fn bind(&mut self, names: &'a [String], value: &'a Expr, rest: &'a Expr) -> Result<Term> {
        let value = self.eval(value)?;
        let terms = if names.len() == 1 { vec![value] } else { value.parts(names.len())? };
        let outer = self.variables.len();
        self.variables.extend(names.iter().map(String::as_str).zip(terms));
        let term = self.eval(rest);
        self.variables.truncate(outer);
        term
    }

    fn list(&mut self, items: &'a [Expr]) -> Result<Term> {
        let mut parts = Vec::new();
        for item in items {
            parts.push((self.eval(item.unspread())?, matches!(item, Expr::Spread(_))));
        }
        self.joined(parts)
    }

    fn eval_index(&mut self, list: &'a Expr, index: &'a Expr) -> Result<Term> {
        let (list, index) = (self.eval(list)?, self.eval(index)?);
        self.index(&list, index)
    }

    fn function(&mut self, name: &str, args: &'a [Expr]) -> Result<Term> {
        match (Unary::named(name), Binary::named(name), Helper::named(name), args) {
            (Some(function), _, _, [a]) => self.eval_unary(function, a),
            (_, Some(function), _, [a, b]) => self.eval_binary(function, a, b),
            (_, _, Some(helper), _) => {
                let args = args.iter().map(|arg| self.eval(arg)).collect::<Result<Vec<_>>>()?;
                self.helper(helper, &args)
            }
            _ => bail!("no op computes `{name}` of these arguments"),
        }
    }

    fn eval_unary(&mut self, function: Unary, a: &'a Expr) -> Result<Term> {
        match (function, self.eval(a)?) {
            (Unary::Not, Term::Attr(AttrValue::Bool(flag))) => Ok(Term::Attr((!flag).into())),
            (_, Term::Number(a)) => Number::new(Form::Unary(function, a)).map(Into::into),
            (_, a) => self.tensor(&a, None).and_then(|a| self.unary(function, a)).map(Into::into),
        }
    }

    fn eval_binary(&mut self, function: Binary, a: &'a Expr, b: &'a Expr) -> Result<Term> {
        let a = self.eval(a)?;
        match (function, a.flag()) {
            (Binary::And, Some(false)) | (Binary::Or, Some(true)) => Ok(a),
            (Binary::And | Binary::Or, Some(_)) => self.eval(b),
            _ => self.eval(b).and_then(|b| self.combine(function, a, b)),
        }
    }

    pub(super) fn combine(&mut self, function: Binary, a: Term, b: Term) -> Result<Term> {
        let known = match (&a, &b) {
            (Term::Number(a), Term::Number(b)) if !function.is_comparison() => {
                return Number::new(Form::Binary(function, a.clone(), b.clone())).map(Into::into);
            }
            (Term::Number(a), Term::Number(b)) => a.compare(function, b),
            (Term::Attr(a), Term::Attr(b)) if matches!(function, Binary::Eq | Binary::Ne) => {
                Some((a == b) == (function == Binary::Eq))
            }
            _ => None,
        };
        if let Some(flag) = known {
            return Ok(Term::Attr(flag.into()));
        }
        let [a, b] = self.alike(&a, &b)?;
        self.binary(function, a, b).map(Into::into)
    }

    /// Two terms as tensors, where a number takes the dtype of the other.
    fn alike(&mut self, a: &Term, b: &Term) -> Result<[crate::ValueId; 2]> {
        let dtype = self.forced([a, b]).unwrap_or(a.wish().max(b.wish()).dtype());
        Ok([self.tensor(a, Some(dtype))?, self.tensor(b, Some(dtype))?])
    }

    /// Takes one arm where the condition is known, and else each element from one of them.
    fn choose(&mut self, condition: &'a Expr, yes: &'a Expr, no: &'a Expr) -> Result<Term> {
        let condition = self.eval(condition)?;
        match condition.flag() {
            Some(holds) => self.eval(if holds { yes } else { no }),
            None => {
                let (yes, no) = (self.eval(yes)?, self.eval(no)?);
                self.blend(&condition, yes, no)
            }
        }
    }

    fn blend(&mut self, condition: &Term, yes: Term, no: Term) -> Result<Term> {
        let mask = self.tensor(condition, Some(DType::Bool))?;
        match (yes, no) {
            (Term::Number(yes), Term::Number(no)) => {
                Number::new(Form::Select(mask, yes, no)).map(Into::into)
            }
            (Term::List(yes), Term::List(no)) if yes.len() == no.len() => {
                let pairs = yes.iter().cloned().zip(no.iter().cloned());
                pairs.map(|(yes, no)| self.blend(&mask.into(), yes, no)).collect()
            }
            (Term::Nothing, Term::Nothing) => Ok(Term::Nothing),
            (yes, no) => {
                let [yes, no] = self.alike(&yes, &no)?;
                self.select(mask, yes, no).map(Into::into)
            }
        }
    }

    fn eval_cast(&mut self, operand: &'a Expr, to: &str) -> Result<Term> {
        let operand = self.eval(operand)?;
        self.convert(operand, to)
    }

    fn convert(&mut self, operand: Term, to: &str) -> Result<Term> {
        let Term::Attr(AttrValue::Type(to)) = self.name(to)? else { bail!("`{to}` is no dtype") };
        let value = match operand.int().filter(|_| operand.wish() == Wish::Int) {
            Some(int) => self.tensor(&int.into(), Some(to))?,
            None => self.tensor(
                &operand,
                Some(to).filter(|it| it.is_float() && operand.wish() > Wish::Int),
            )?,
        };
        self.cast(value, to).map(Into::into)
    }
}

impl Term {
    fn of_literal(expr: &Expr) -> Result<Self> {
        Ok(match expr {
            Expr::Int(int) => (*int).into(),
            Expr::Float(real) => Number::real(real.0, Wish::Real).into(),
            Expr::Bool(flag) => Self::Attr((*flag).into()),
            Expr::String(text) => Self::Attr(text.as_str().into()),
            Expr::Unknown => Self::Nothing,
            _ => bail!("`{expr}` must be inside a list"),
        })
    }
}
