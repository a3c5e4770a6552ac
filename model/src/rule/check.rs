//! Checking a definition's shape rule before any use of it.

use super::functions::{self, FUNCTIONS};
use super::pattern::line_up;
use crate::words::{commas, count, did_you_mean};
use crate::{AttrDef, AttrKind, Expr, Fault, Infix, OpDef, Place, Prefix, Side};
use std::fmt;

/// The type of an expression in a shape rule.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Int,
    Float,
    Bool,
    Text,
    Dims,
    /// The elements of a tensor: a vector that also counts as an integer.
    Ints,
    Shapes,
    Operand,
    Operands,
    /// `_`
    Unknown,
}

impl Kind {
    fn of_attr(attr: &AttrDef) -> Option<Self> {
        Some(match (attr.kind, attr.list) {
            (AttrKind::Int, false) => Self::Int,
            (AttrKind::Float | AttrKind::Double, false) => Self::Float,
            (AttrKind::Bool, false) => Self::Bool,
            (AttrKind::String, false) => Self::Text,
            (AttrKind::Tensor, false) => Self::Operand,
            (AttrKind::Int, true) | (AttrKind::Shape, false) => Self::Dims,
            (AttrKind::Shape, true) => Self::Shapes,
            _ => return None,
        })
    }

    fn fits(self, wanted: Self) -> bool {
        use Kind::*;
        self == wanted
            || matches!(
                (self, wanted),
                (Unknown, _)
                    | (Ints, Int | Dims)
                    | (Int | Dims, Ints)
                    | (Int | Ints, Float)
                    | (Operand, Dims | Operands)
                    | (Operands, Shapes)
            )
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Int => "one integer",
            Self::Float => "a number",
            Self::Bool => "a condition",
            Self::Text => "a string",
            Self::Dims => "several dimensions",
            Self::Ints => "integers",
            Self::Shapes => "a list of shapes",
            Self::Operand => "one input",
            Self::Operands => "a group of inputs",
            Self::Unknown => "unknown",
        })
    }
}

struct Checker<'a> {
    def: &'a OpDef,
    place: Place,
    variables: Vec<(&'a str, Kind)>,
}

pub(crate) fn check(def: &OpDef) -> Vec<Fault> {
    let mut checker = Checker { def, place: Place::Op, variables: Vec::new() };
    let mut faults = Vec::new();
    for (index, input) in def.inputs.iter().enumerate() {
        checker.place = Place::Arg(Side::Input, index);
        faults.extend(input.shape.iter().filter_map(|pattern| checker.declare(pattern).err()));
    }
    if !faults.is_empty() {
        return faults;
    }
    for (place, arg) in def.placed_args() {
        checker.place = place;
        let mut check = |expr| match checker.kind(expr)? {
            Kind::Shapes if arg.is_handle() => Ok(()),
            found => checker.require(expr, found, Kind::Ints),
        };
        faults.extend(arg.shape.iter().chain(&arg.value).try_for_each(&mut check).err());
    }
    for (index, condition) in def.conditions.iter().enumerate() {
        checker.place = Place::Condition(index);
        faults.extend(checker.expect(condition, Kind::Bool).err());
    }
    faults.extend(check_alignment(def));
    faults
}

/// A body pairs elements by position, so its inputs must have the output's order of dimensions.
fn check_alignment(def: &OpDef) -> Option<Fault> {
    def.body.as_ref()?;
    if let Some(other) = def.outputs.iter().position(|it| it.shape != def.outputs[0].shape) {
        let fault = Fault::new(Place::Arg(Side::Output, other), "a body's outputs have one shape");
        return Some(fault.help("write it as the first output does".to_owned()));
    }
    let Expr::List(targets) = def.outputs.first()?.shape.as_ref()? else { return None };
    def.inputs.iter().enumerate().find_map(|(index, input)| {
        let Expr::List(items) = input.shape.as_ref()? else { return None };
        let error = line_up(items, targets).err()?;
        let help = "give the op a kernel instead of a body".to_owned();
        Some(Fault::new(Place::Arg(Side::Input, index), error.to_string()).help(help))
    })
}

impl<'a> Checker<'a> {
    fn fault(&self, message: String, help: impl Into<String>) -> Fault {
        Fault::new(self.place, message).help(help.into())
    }

    /// Records the dimensions that a pattern names.
    fn declare(&mut self, pattern: &'a Expr) -> Result<(), Fault> {
        let items = match pattern {
            Expr::If(_, yes, no) => return self.declare(yes).and_then(|()| self.declare(no)),
            Expr::List(items) => items,
            _ => return Err(self.fault(format!("`{pattern}` is not a shape"), "write `[m, ..s]`")),
        };
        if items.iter().filter(|item| matches!(item, Expr::Spread(_))).count() > 1 {
            let message = format!("`{pattern}` can be matched in several ways");
            return Err(self.fault(message, "use `..` once in an input's shape"));
        }
        for item in items {
            let Expr::Name(name) = item.unspread() else { continue };
            let kind = if matches!(item, Expr::Spread(_)) { Kind::Dims } else { Kind::Int };
            match self.lookup(name) {
                None => self.variables.push((name, kind)),
                Some(Kind::Operand | Kind::Operands) => {
                    let message = format!("`{name}` is an input, not a dimension");
                    return Err(self.fault(message, "give the dimension another name").at(name));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn lookup(&self, name: &str) -> Option<Kind> {
        let variable = self.variables.iter().rfind(|it| it.0 == name).map(|it| it.1);
        variable.or_else(|| Kind::of_attr(self.def.attr(name)?)).or_else(|| {
            let input = self.def.inputs.iter().find(|input| input.name == name)?;
            Some(if input.is_single() { Kind::Operand } else { Kind::Operands })
        })
    }

    fn expect(&mut self, expr: &'a Expr, wanted: Kind) -> Result<(), Fault> {
        let found = self.kind(expr)?;
        self.require(expr, found, wanted)
    }

    fn require(&self, expr: &Expr, found: Kind, wanted: Kind) -> Result<(), Fault> {
        if found.fits(wanted) {
            return Ok(());
        }
        let help = match (found, wanted) {
            (Kind::Operand, _) => format!("for its elements, write `value({expr})`"),
            (Kind::Dims, Kind::Int) => format!("write `..{expr}` for all, or `{expr}[0]` for one"),
            (Kind::Int, Kind::Dims) => {
                format!("write `{expr}` without `..`, or `[{expr}]` as a list")
            }
            _ => format!("put {wanted} here"),
        };
        let fault = self.fault(format!("expected {wanted}, but `{expr}` is {found}"), help);
        Err(if let Expr::Name(name) | Expr::Call(name, _) = expr { fault.at(name) } else { fault })
    }

    fn kind(&mut self, expr: &'a Expr) -> Result<Kind, Fault> {
        match expr {
            Expr::Int(_) => Ok(Kind::Int),
            Expr::Float(_) => Ok(Kind::Float),
            Expr::Bool(_) => Ok(Kind::Bool),
            Expr::String(_) => Ok(Kind::Text),
            Expr::Unknown => Ok(Kind::Unknown),
            Expr::Name(name) => self.lookup(name).ok_or_else(|| self.unknown_name(name)),
            Expr::Prefix(Prefix::Not, _) | Expr::Infix(Infix::And | Infix::Or, ..) => {
                self.all(expr.children(), Kind::Bool)
            }
            Expr::Infix(operator, a, b) if operator.is_comparison() => {
                let equality = matches!(operator, Infix::Eq | Infix::Ne);
                let (left, right) = (self.kind(a)?, self.kind(b)?);
                let compared = match (left, right) {
                    (Kind::Bool | Kind::Text | Kind::Dims, _) if equality => left,
                    (Kind::Ints, Kind::Dims) if equality => right,
                    _ => Kind::Float,
                };
                self.require(a, left, compared)?;
                self.require(b, right, compared).and(Ok(Kind::Bool))
            }
            Expr::Prefix(..) | Expr::Infix(..) => {
                expr.children().try_fold(Kind::Int, |widest, operand| {
                    let found = self.kind(operand)?;
                    self.require(operand, found, Kind::Ints)?;
                    let is_among = |kind: &Kind| [widest, found].contains(kind);
                    Ok([Kind::Dims, Kind::Ints].into_iter().find(is_among).unwrap_or(Kind::Int))
                })
            }
            Expr::Call(name, args) => self.call(name, args),
            Expr::Index(dims, index) => {
                self.expect(dims, Kind::Dims).and_then(|()| self.all([&**index], Kind::Int))
            }
            Expr::If(condition, yes, no) => {
                self.expect(condition, Kind::Bool)?;
                match self.kind(yes)? {
                    Kind::Unknown => self.kind(no),
                    kind => self.all([&**no], kind),
                }
            }
            Expr::Let(name, value, rest) => {
                let variable = (name.as_str(), self.kind(value)?);
                self.variables.push(variable);
                let kind = self.kind(rest);
                self.variables.pop();
                kind
            }
            Expr::List(items) => items.iter().try_for_each(|it| self.item(it)).map(|()| Kind::Dims),
            Expr::Spread(_) | Expr::Cast(..) | Expr::Tuple(_) | Expr::Op(_) | Expr::Unpack(..) => {
                Err(self
                    .fault(format!("a shape rule cannot hold `{expr}`"), "use integers and lists"))
            }
        }
    }

    fn all(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr>,
        kind: Kind,
    ) -> Result<Kind, Fault> {
        exprs.into_iter().try_for_each(|expr| self.expect(expr, kind)).map(|()| kind)
    }

    fn item(&mut self, item: &'a Expr) -> Result<(), Fault> {
        match item {
            Expr::Spread(dims) => match self.kind(dims)? {
                Kind::Shapes => Ok(()),
                found => self.require(dims, found, Kind::Dims),
            },
            dim => self.expect(dim, Kind::Int),
        }
    }

    fn call(&mut self, name: &str, args: &'a [Expr]) -> Result<Kind, Fault> {
        let Some(function) = functions::find(name) else {
            let names = || FUNCTIONS.iter().map(|function| function.name);
            let help = did_you_mean(name, names());
            let help = help.unwrap_or_else(|| format!("a shape rule can call {}", commas(names())));
            return Err(self.fault(format!("unknown shape function `{name}`"), help).at(name));
        };
        let params = function.params;
        if args.len() < params.len() || (args.len() > params.len() && !function.variadic) {
            let message = format!("`{name}` takes {}", count(params.len(), "argument"));
            return Err(self.fault(message, format!("give it {}", commas(params))).at(name));
        }
        for (index, arg) in args.iter().enumerate() {
            self.expect(arg, params[index.min(params.len() - 1)])?;
        }
        Ok(function.result)
    }

    fn unknown_name(&self, name: &str) -> Fault {
        if let Some(attr) = self.def.attr(name) {
            let message =
                format!("a shape rule cannot read the `{}` attr `{name}`", attr.type_name());
            return self.fault(message, "name a Rust function with `#[shape_fn(...)]`").at(name);
        }
        let attrs = self.def.attrs.iter().filter(|attr| Kind::of_attr(attr).is_some());
        let names = attrs.map(|attr| &attr.name).chain(self.def.inputs.iter().map(|it| &it.name));
        let known = self.variables.iter().map(|it| it.0).chain(names.map(String::as_str));
        let help = did_you_mean(name, known).filter(|_| name.len() > 1);
        let help =
            help.unwrap_or_else(|| format!("name it in an input's shape, as in `x: T[{name}]`"));
        self.fault(format!("unknown dimension `{name}`"), help).at(name)
    }
}
