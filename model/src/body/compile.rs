//! Checking a body's types, and flattening it into steps.

use super::template::{Constant, Step, Ty};
use super::{Binary, Body, Reg, Scalar, Term, Unary};
use crate::words::{commas, count, did_you_mean};
use crate::{
    ArgDef, ArgType, AttrKind, DType, Expr, Fault, Infix, OpDef, Place, Prefix, Real, Side,
};
use std::collections::HashMap;

const CONSTANTS: [(&str, f64); 3] =
    [("PI", std::f64::consts::PI), ("INF", f64::INFINITY), ("NAN", f64::NAN)];

/// The value of `PI`, `INF` or `NAN`.
pub fn constant(name: &str) -> Option<f64> {
    CONSTANTS.iter().find(|it| it.0 == name).map(|it| it.1)
}

/// The message, and the suggestion, for a value of the wrong dtype.
pub(crate) fn mismatch(expr: &Expr, found: &str, wanted: impl ToString) -> (String, String) {
    let wanted = wanted.to_string();
    let message = format!("expected a value of type `{wanted}`, but `{expr}` is of type `{found}`");
    (message, format!("convert it: `{}`", Expr::Cast(expr.clone().into(), wanted)))
}

/// The type of a step. A literal takes the type of whatever it meets.
#[derive(Clone, Copy)]
enum Inference {
    Open,
    SameAs(Reg),
    Known(Ty),
}

struct Compiler<'a> {
    def: &'a OpDef,
    steps: Vec<(Inference, Term<Constant>)>,
    /// The name or call that each step came from, where there is one.
    origins: HashMap<Reg, &'a Expr>,
    variables: Vec<(&'a str, Reg)>,
}

impl Body {
    /// Checks and flattens the definition's body, if it has one.
    pub fn compile(def: &OpDef) -> Result<Option<Self>, Fault> {
        let Some(body) = &def.body else { return Ok(None) };
        let mut compiler =
            Compiler { def, steps: Vec::new(), origins: HashMap::new(), variables: Vec::new() };
        for (index, input) in def.inputs.iter().enumerate() {
            let ty = compiler.arg_type(input, Place::Arg(Side::Input, index))?;
            let reg = compiler.push(Inference::Known(ty), Term::Input(index));
            compiler.variables.push((&input.name, reg));
        }
        let outputs = compiler.results(body)?;
        let steps = (0..compiler.steps.len()).map(|reg| compiler.finished(reg));
        Ok(Some(Self { steps: steps.collect::<Result<_, _>>()?, outputs }))
    }
}

fn fault(message: impl Into<String>, help: impl Into<String>) -> Fault {
    Fault::new(Place::Body, message).help(help.into())
}

impl<'a> Compiler<'a> {
    fn arg_type(&self, arg: &ArgDef, place: Place) -> Result<Ty, Fault> {
        let ty = match &arg.ty {
            ArgType::Fixed(dtype) => Some(Ty::Fixed(*dtype)),
            ArgType::Attr(name) => self.def.attr_index(name).map(Ty::Attr),
            _ => None,
        };
        ty.filter(|_| arg.is_single()).ok_or_else(|| {
            Fault::new(place, format!("a body needs `{}` to be one tensor", arg.name))
                .help("give the op a kernel instead of a body".to_owned())
        })
    }

    fn results(&mut self, mut body: &'a Expr) -> Result<Vec<Reg>, Fault> {
        while let Expr::Let(name, value, rest) = body {
            self.define(name, value)?;
            body = rest;
        }
        let results =
            if let Expr::Tuple(items) = body { items } else { std::slice::from_ref(body) };
        let outputs = &self.def.outputs;
        if results.len() != outputs.len() {
            let (given, wanted) = (count(results.len(), "value"), count(outputs.len(), "output"));
            let message = format!("the body gives {given}, but the op has {wanted}");
            return Err(fault(message, "end in one value for each output, as in `(a, b)`"));
        }
        let mut regs = Vec::new();
        for (index, (result, output)) in results.iter().zip(outputs).enumerate() {
            let wanted = self.arg_type(output, Place::Arg(Side::Output, index))?;
            regs.push(self.typed(result, wanted)?);
        }
        Ok(regs)
    }

    fn define(&mut self, name: &'a str, value: &'a Expr) -> Result<(), Fault> {
        let reg = self.expr(value)?;
        self.variables.push((name, reg));
        Ok(())
    }

    fn push(&mut self, ty: Inference, term: Term<Constant>) -> Reg {
        self.steps.push((ty, term));
        self.steps.len() - 1
    }

    fn constant(&mut self, constant: Constant, is_bool: bool) -> Reg {
        let ty = if is_bool { Inference::Known(Ty::BOOL) } else { Inference::Open };
        self.push(ty, Term::Const(constant))
    }

    fn expr(&mut self, expr: &'a Expr) -> Result<Reg, Fault> {
        Ok(match expr {
            Expr::Int(int) => self.constant(Constant::Literal(Scalar::Int(*int)), false),
            Expr::Float(real) => self.constant(Constant::Literal(Scalar::Float(*real)), false),
            Expr::Bool(flag) => self.constant(Constant::Literal(Scalar::Bool(*flag)), true),
            Expr::Name(name) => {
                self.name(name).map_err(|it| self.blame(it, expr)).map(|it| self.trace(it, expr))?
            }
            Expr::Prefix(Prefix::Neg, operand) => self.unary(Unary::Neg, operand)?,
            Expr::Prefix(Prefix::Not, operand) => self.unary(Unary::Not, operand)?,
            Expr::Infix(operator, a, b) => match self.string_test(*operator, a, b) {
                Some(test) => self.constant(test, true),
                None => self.binary((*operator).into(), a, b)?,
            },
            Expr::Call(name, args) => self.call(name, args).map(|it| self.trace(it, expr))?,
            Expr::Cast(operand, to) => {
                let (operand, to) = (self.expr(operand)?, self.named_type(to)?);
                self.push(Inference::Known(to), Term::Cast(operand))
            }
            Expr::If(condition, yes, no) => {
                let condition = self.typed(condition, Ty::BOOL)?;
                let (yes, no) = self.alike(yes, no)?;
                self.push(Inference::SameAs(yes), Term::Select(condition, yes, no))
            }
            Expr::Let(name, value, rest) => {
                self.define(name, value)?;
                let reg = self.expr(rest)?;
                self.variables.pop();
                reg
            }
            _ => {
                let message = format!("a body cannot hold `{expr}`");
                return Err(fault(
                    message,
                    "a body computes one element from the inputs' elements",
                ));
            }
        })
    }

    fn trace(&mut self, reg: Reg, origin: &'a Expr) -> Reg {
        self.origins.entry(reg).or_insert(origin);
        reg
    }

    /// Points a fault at the first word of `culprit`, and at no other use of that word.
    fn blame(&self, fault: Fault, culprit: &Expr) -> Fault {
        fault.at_start_of(culprit, self.def, Place::Body)
    }

    fn name(&mut self, name: &str) -> Result<Reg, Fault> {
        use AttrKind::{Bool, Double, Float, Int};
        if let Some(&(_, reg)) = self.variables.iter().rfind(|it| it.0 == name) {
            return Ok(reg);
        }
        if let Some(index) = self.def.attr_index(name) {
            let attr = &self.def.attrs[index];
            if attr.list || attr.optional || !matches!(attr.kind, Bool | Double | Float | Int) {
                let message = format!("a body cannot compute with the attr `{name}`");
                return Err(fault(message, "it can read a float, an int or a bool").at(name));
            }
            return Ok(self.constant(Constant::Attr(index), attr.kind == Bool));
        }
        if let Some(real) = constant(name) {
            return Ok(self.constant(Constant::Literal(Scalar::Float(Real(real))), false));
        }
        let attrs = self.def.attrs.iter().filter(|attr| attr.kind != AttrKind::Type);
        let known = self.variables.iter().map(|it| it.0).chain(attrs.map(|it| it.name.as_str()));
        let known: Vec<_> = known.chain(CONSTANTS.map(|it| it.0)).collect();
        let help = did_you_mean(name, &known).filter(|_| name.len() > 1);
        let help = help.unwrap_or_else(|| format!("the names here are {}", commas(&known)));
        Err(fault(format!("unknown name `{name}`"), help).at(name))
    }

    fn named_type(&self, name: &str) -> Result<Ty, Fault> {
        let is_type = |index: &usize| self.def.attrs[*index].type_name() == "type";
        let attr = self.def.attr_index(name).filter(is_type).map(Ty::Attr);
        attr.or(DType::from_name(name).map(Ty::Fixed)).ok_or_else(|| {
            fault(format!("unknown type `{name}`"), "cast to a dtype or a type parameter").at(name)
        })
    }

    /// `mode == "fast"`, where `mode` is a string attr.
    fn string_test(&self, operator: Infix, a: &Expr, b: &Expr) -> Option<Constant> {
        let (Infix::Eq | Infix::Ne, Expr::Name(name), Expr::String(text)) = (operator, a, b) else {
            return None;
        };
        let attr =
            self.def.attr_index(name).filter(|&it| self.def.attrs[it].type_name() == "string")?;
        Some(Constant::StringTest { attr, text: text.clone(), equal: operator == Infix::Eq })
    }

    fn call(&mut self, name: &str, args: &'a [Expr]) -> Result<Reg, Fault> {
        let unary = Unary::named(name);
        match (unary, Binary::named(name), args) {
            (Some(function), _, [operand]) => self.unary(function, operand),
            (_, Some(function), [a, b]) => self.binary(function, a, b),
            (None, None, _) => {
                let names = Unary::FUNCTIONS.iter().map(|it| it.0);
                let names: Vec<_> = names.chain(Binary::FUNCTIONS.iter().map(|it| it.0)).collect();
                let help = did_you_mean(name, &names);
                let help = help.unwrap_or_else(|| format!("a body can call {}", commas(names)));
                Err(fault(format!("unknown function `{name}`"), help).at(name))
            }
            _ => {
                let (wanted, form) = if unary.is_some() { (1, "x") } else { (2, "x, y") };
                let message = format!("`{name}` takes {}", count(wanted, "argument"));
                Err(fault(message, format!("write `{name}({form})`")).at(name))
            }
        }
    }

    fn unary(&mut self, function: Unary, operand: &'a Expr) -> Result<Reg, Fault> {
        let operand = match function {
            Unary::Not => self.typed(operand, Ty::BOOL)?,
            _ => self.expr(operand)?,
        };
        Ok(self.push(Inference::SameAs(operand), Term::Unary(function, operand)))
    }

    fn binary(&mut self, function: Binary, a: &'a Expr, b: &'a Expr) -> Result<Reg, Fault> {
        let (a, b) = match function {
            Binary::And | Binary::Or => (self.typed(a, Ty::BOOL)?, self.typed(b, Ty::BOOL)?),
            _ => self.alike(a, b)?,
        };
        let ty = if function.is_comparison() {
            Inference::Known(Ty::BOOL)
        } else {
            Inference::SameAs(a)
        };
        Ok(self.push(ty, Term::Binary(function, a, b)))
    }

    /// The step that decides the type of `reg`, and that type if it is known yet.
    fn decider(&self, mut reg: Reg) -> (Reg, Option<Ty>) {
        loop {
            match self.steps[reg].0 {
                Inference::SameAs(other) => reg = other,
                Inference::Known(ty) => return (reg, Some(ty)),
                Inference::Open => return (reg, None),
            }
        }
    }

    fn typed(&mut self, expr: &'a Expr, wanted: Ty) -> Result<Reg, Fault> {
        let reg = self.expr(expr)?;
        match self.decider(reg) {
            (open, None) => self.steps[open].0 = Inference::Known(wanted),
            (_, Some(found)) if found == wanted => {}
            (_, Some(found)) => return Err(self.mismatch(expr, found, wanted)),
        }
        Ok(reg)
    }

    fn alike(&mut self, a: &'a Expr, b: &'a Expr) -> Result<(Reg, Reg), Fault> {
        let regs = (self.expr(a)?, self.expr(b)?);
        match (self.decider(regs.0), self.decider(regs.1)) {
            ((_, Some(left)), (_, Some(right))) if left != right => {
                return Err(self.mismatch(b, right, left));
            }
            ((open, None), (other, _)) | ((other, _), (open, None)) if open != other => {
                self.steps[open].0 = Inference::SameAs(other);
            }
            _ => {}
        }
        Ok(regs)
    }

    fn mismatch(&self, expr: &Expr, found: Ty, wanted: Ty) -> Fault {
        let (message, help) = mismatch(expr, found.name(self.def), wanted.name(self.def));
        self.blame(fault(message, help), expr)
    }

    /// The dtype of steps that meet only literals and attrs: the one that suits those.
    fn unforced(&self, decider: Reg) -> DType {
        let alike = (0..self.steps.len()).filter(|&reg| self.decider(reg).0 == decider);
        let wish = |reg: Reg| match &self.steps[reg].1 {
            Term::Const(Constant::Attr(attr)) => match self.def.attrs[*attr].kind {
                AttrKind::Double => (3, DType::F64),
                AttrKind::Float => (2, DType::F32),
                _ => (0, DType::I64),
            },
            Term::Const(Constant::Literal(Scalar::Float(_))) => (1, DType::F64),
            Term::Unary(function, _) if function.needs_float() => (1, DType::F64),
            _ => (0, DType::I64),
        };
        alike.map(wish).max().map_or(DType::I64, |(_, dtype)| dtype)
    }

    /// A step with its type settled. It must work for at least one dtype that the type can be.
    fn finished(&mut self, reg: Reg) -> Result<Step, Fault> {
        let (decider, ty) = self.decider(reg);
        let ty = ty.unwrap_or_else(|| Ty::Fixed(self.unforced(decider)));
        self.steps[decider].0 = Inference::Known(ty);
        let step = Step { ty, term: self.steps[reg].1.clone() };
        let dtypes = match &step.ty {
            Ty::Fixed(dtype) => std::slice::from_ref(dtype),
            Ty::Attr(index) => &self.def.attrs[*index].dtypes,
        };
        match step.needs(self.def) {
            Some(need) if !dtypes.is_empty() && !dtypes.iter().any(|&it| (need.met_by)(it)) => {
                let message =
                    format!("{} needs {}, not `{}`", need.what, need.wanted, ty.name(self.def));
                let fault = fault(message, "convert the operand with `as`");
                Err(self
                    .origins
                    .get(&reg)
                    .into_iter()
                    .fold(fault, |it, origin| self.blame(it, origin)))
            }
            _ => Ok(step),
        }
    }
}
