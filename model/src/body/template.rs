//! A checked body, which dtypes and attr values turn into part of a formula.

use super::{Binary, Formula, Reg, Scalar, Term, Unary};
use crate::{AttrKind, AttrValue, DType, Error, OpDef, Real, Result, bail};

/// A definition's body, checked and flattened.
#[derive(Clone, Debug)]
pub struct Body {
    pub(super) steps: Vec<Step>,
    pub(super) outputs: Vec<Reg>,
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub ty: Ty,
    pub term: Term<Constant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ty {
    Fixed(DType),
    /// The dtype in the attr at this position.
    Attr(usize),
}

#[derive(Clone, Debug)]
pub(super) enum Constant {
    Literal(Scalar),
    Attr(usize),
    StringTest { attr: usize, text: String, equal: bool },
}

/// What a step demands of its dtype.
pub(super) struct Need {
    pub what: String,
    pub wanted: &'static str,
    pub met_by: fn(DType) -> bool,
}

impl Ty {
    pub const BOOL: Self = Self::Fixed(DType::Bool);

    pub fn name(self, def: &OpDef) -> &str {
        match self {
            Self::Fixed(dtype) => dtype.name(),
            Self::Attr(index) => &def.attrs[index].name,
        }
    }
}

impl Step {
    pub fn needs(&self, def: &OpDef) -> Option<Need> {
        let float = |what| Some(Need { what, wanted: "a float", met_by: DType::is_float });
        let number = |what: &str| {
            Some(Need {
                what: what.into(),
                wanted: "a number",
                met_by: |it| it.is_float() || it.is_int(),
            })
        };
        match &self.term {
            Term::Const(Constant::Literal(Scalar::Float(real))) if real.0.fract() != 0.0 => {
                float(format!("`{real}`"))
            }
            Term::Const(Constant::Attr(index)) => match &def.attrs[*index] {
                attr if attr.kind == AttrKind::Bool => None,
                attr if attr.kind == AttrKind::Int => number(&format!("`{}`", attr.name)),
                attr => float(format!("`{}`", attr.name)),
            },
            Term::Const(Constant::Literal(Scalar::Float(_) | Scalar::Int(_))) => {
                number("a literal")
            }
            Term::Unary(function, _) if function.needs_float() => {
                float(format!("`{function:?}`").to_lowercase())
            }
            Term::Binary(Binary::Atan2, ..) => float("`atan2`".into()),
            Term::Binary(function, ..) if function.needs_int() => Some(Need {
                what: "work on bits".into(),
                wanted: "an integer",
                met_by: DType::is_int,
            }),
            Term::Unary(Unary::Not, _) | Term::Binary(Binary::And | Binary::Or, ..) => None,
            Term::Binary(function, ..) if function.is_comparison() => None,
            Term::Unary(..) | Term::Binary(..) => number("arithmetic"),
            _ => None,
        }
    }
}

impl Body {
    /// Appends this body to `formula`, reading its inputs from `operands`. Returns its results.
    ///
    /// `def` is the definition that it was compiled from, and `attrs` has a value for each attr.
    pub fn inline(
        &self,
        formula: &mut Formula,
        def: &OpDef,
        attrs: &[Option<AttrValue>],
        operands: &[Reg],
    ) -> Result<Vec<Reg>> {
        let mut regs = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            let dtype = match step.ty {
                Ty::Fixed(dtype) => dtype,
                Ty::Attr(index) => crate::FromAttr::read(step.ty.name(def), attrs[index].as_ref())?,
            };
            if let Some(need) = step.needs(def).filter(|need| !(need.met_by)(dtype)) {
                return Err(Error::not_implemented(format_args!("{} in {dtype}", need.what)));
            }
            let term = match step.term {
                Term::Input(index) => {
                    regs.push(operands[index]);
                    continue;
                }
                Term::Const(ref constant) => Term::Const(constant.value(attrs)?.converted(dtype)?),
                Term::Unary(function, a) => Term::Unary(function, regs[a]),
                Term::Binary(function, a, b) => Term::Binary(function, regs[a], regs[b]),
                Term::Select(a, b, c) => Term::Select(regs[a], regs[b], regs[c]),
                Term::Cast(a) => Term::Cast(regs[a]),
            };
            regs.push(formula.push(dtype, term));
        }
        Ok(self.outputs.iter().map(|&output| regs[output]).collect())
    }
}

impl Constant {
    fn value(&self, attrs: &[Option<AttrValue>]) -> Result<Scalar> {
        Ok(match self {
            Self::Literal(scalar) => *scalar,
            Self::Attr(index) => match attrs[*index] {
                Some(AttrValue::Float(real)) => Scalar::Float(real),
                Some(AttrValue::Int(int)) => Scalar::Int(int),
                Some(AttrValue::Bool(flag)) => Scalar::Bool(flag),
                _ => bail!("the body reads an attr that has no value"),
            },
            Self::StringTest { attr, text, equal } => {
                Scalar::Bool((attrs[*attr] == Some(text.as_str().into())) == *equal)
            }
        })
    }
}

impl Scalar {
    fn converted(self, dtype: DType) -> Result<Self> {
        match self {
            Self::Int(int) if dtype.is_float() => Ok(Self::Float(Real(int as f64))),
            Self::Float(real) if dtype.is_int() => Self::Int(real.0 as i64).converted(dtype),
            Self::Int(int) if !dtype.holds(int) => {
                bail!("the body's {int} does not fit in {dtype}")
            }
            _ => Ok(self),
        }
    }
}
