//! What ODS demands of an op beyond its signature.

use super::{attribute, type_traits, upstream};
use crate::mlir::Attribute;
use crate::predicate::{Expr, Subject, Truth, Value};
use crate::verify::{self, Demand};
use crate::{Attrs, Op};
use opsmith_model::ods::{OdsTrait, Predicate};
use opsmith_model::words::commas;
use opsmith_model::{ArgType, AttrValue, Error, OpDef, Result, Side};
use std::fmt;

/// A definition's constraints, parsed.
pub(crate) struct Constraints(Vec<Constraint>);

/// One demand, with its position in the definition.
enum Constraint {
    Argument(Side, usize, Expr),
    Attr(usize, Expr),
    Region(usize, Expr),
    Predicate(usize, Expr),
    Types(type_traits::Rule),
    Structure(verify::Rule),
    Upstream(&'static upstream::Rule),
    /// A trait that only its C++ can check.
    Cpp(usize),
}

/// A constraint that could not be evaluated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unchecked {
    /// What it demands, in words.
    pub demand: String,
    /// The trait or interface that it belongs to, by which a hook may name it.
    pub trait_name: Option<String>,
}

impl fmt::Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.demand)
    }
}

/// The constraints of a definition that cannot be evaluated in full, and so need a hook.
pub fn unchecked(def: &OpDef) -> Vec<Unchecked> {
    let is_opaque = |constraint: &&Constraint| match constraint {
        Constraint::Argument(.., expr)
        | Constraint::Attr(_, expr)
        | Constraint::Region(_, expr)
        | Constraint::Predicate(_, expr) => expr.is_opaque(),
        Constraint::Types(_) | Constraint::Structure(_) | Constraint::Upstream(_) => false,
        Constraint::Cpp(_) => true,
    };
    Constraints::new(def).0.iter().filter(is_opaque).filter_map(|it| it.unchecked(def)).collect()
}

impl Constraints {
    pub fn new(def: &OpDef) -> Self {
        let parse = |it: &Predicate| (*it != Predicate::default()).then(|| Expr::new(it, def));
        let mut all = Vec::new();
        for side in [Side::Input, Side::Output] {
            for (group, arg) in def.args(side).iter().enumerate() {
                if let ArgType::Constraint(it) = &arg.ty {
                    all.extend(
                        parse(&it.predicate).map(|it| Constraint::Argument(side, group, it)),
                    );
                }
            }
        }
        for (position, attr) in def.attrs.iter().enumerate() {
            let expr = attr.ods.as_ref().and_then(|it| parse(&it.predicate));
            all.extend(expr.map(|it| Constraint::Attr(position, it)));
        }
        for (position, region) in def.regions.iter().enumerate() {
            all.extend(parse(&region.predicate).map(|it| Constraint::Region(position, it)));
        }
        for (position, OdsTrait { name, predicate, .. }) in def.ods_traits.iter().enumerate() {
            match (type_traits::named(name), verify::demand(name)) {
                (Some(rule), _) => all.push(Constraint::Types(rule)),
                (_, Some(Demand::Nothing)) => {}
                (_, Some(Demand::Just(rule))) => all.push(Constraint::Structure(rule)),
                (_, Some(Demand::AtLeast(rule))) => {
                    all.extend([Constraint::Structure(rule), Constraint::Cpp(position)]);
                }
                (None, None) if predicate.is_none() => all.push(Constraint::Cpp(position)),
                (None, None) => {}
            }
            let expr = predicate.as_ref().and_then(parse);
            all.extend(expr.map(|it| Constraint::Predicate(position, it)));
        }
        if !def.ods_traits.is_empty() {
            all.extend(upstream::rules(def).map(Constraint::Upstream));
        }
        Self(all)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether there is more to check of an op with these attrs than [its place](Self::check_place).
    pub fn need_binding(&self, def: &OpDef, attrs: &Attrs) -> bool {
        let is_unread = |(name, value): (&str, &AttrValue)| {
            matches!(value, AttrValue::Foreign(_))
                && def.attr(name).is_some_and(|attr| !attribute::admits_any_text(attr))
        };
        self.0.iter().any(|it| !matches!(it, Constraint::Structure(_)))
            || attrs.iter().any(is_unread)
    }

    /// Checks the constraints on where an op is, and on what it holds.
    pub fn check_place(&self, op: Op<'_>) -> Result<()> {
        self.0.iter().try_for_each(|it| match it {
            Constraint::Structure(rule) => rule(op),
            _ => Ok(()),
        })
    }

    /// Fails on the first constraint that is broken; gives those that may or may not be.
    pub fn check(&self, subject: &Subject) -> Result<Vec<Unchecked>> {
        let mut unknown = Vec::new();
        for constraint in &self.0 {
            if constraint.check(subject)?.is_none() {
                unknown.extend(constraint.unchecked(subject.def));
            }
        }
        for (attr, value) in subject.def.attrs.iter().zip(&subject.bound.attrs) {
            if let Some(AttrValue::Foreign(text)) = value
                && attribute::check_text(attr, text)?.is_none()
            {
                let demand = format!("the contents of `{}`", attr.name);
                unknown.push(Unchecked { demand, trait_name: None });
            }
        }
        Ok(unknown)
    }
}

/// An error for false; `None` for unknown.
fn judge(truth: Truth, fault: impl FnOnce() -> String) -> Result<Option<()>> {
    if truth == Some(false) { Err(Error::invalid(fault())) } else { Ok(truth.map(drop)) }
}

fn summary(words: &str) -> &str {
    if words.is_empty() { "what its predicate admits" } else { words }
}

impl Constraint {
    /// `None` if it is unknown whether the constraint holds.
    fn check(&self, subject: &Subject) -> Result<Option<()>> {
        let Subject { def, bound, op, .. } = *subject;
        let with_types = |demand: &str| {
            format!(
                "{demand}, but has ({}) -> ({})",
                commas(subject.operands),
                commas(subject.results)
            )
        };
        let mut known = Some(());
        match self {
            &Self::Argument(side, group, ref expr) => {
                for position in bound.groups(side).range(group) {
                    let ty = &subject.types(side)[position];
                    known = known.and(judge(expr.holds(Value::Type(ty.clone()), subject), || {
                        let name = def.value_name(side, bound.groups(side), position);
                        format!("{name} must be {}, but is {ty}", self.summary(def))
                    })?);
                }
            }
            &Self::Attr(position, ref expr) => {
                let attr = &def.attrs[position];
                let within = |error: Error| error.within(format_args!("attr `{}`", attr.name));
                let value = bound.attrs[position].as_ref().map(|it| Attribute::of(it, Some(attr)));
                if let Some(value) = value.transpose().map_err(within)?.flatten() {
                    known = judge(expr.holds(Value::Attr(value.clone()), subject), || {
                        format!(
                            "attr `{}` must be {}, but is {value}",
                            attr.name,
                            self.summary(def)
                        )
                    })?;
                }
            }
            &Self::Region(position, ref expr) => {
                let declared = &def.regions[position];
                let regions = op.into_iter().flat_map(|op| op.held().skip(position));
                for region in regions.take(if declared.variadic { usize::MAX } else { 1 }) {
                    known = known.and(judge(expr.holds(Value::Region(region), subject), || {
                        let blocks = opsmith_model::words::count(region.blocks().count(), "block");
                        format!(
                            "region `{}`, which has {blocks}, breaks its constraint",
                            declared.name
                        )
                    })?);
                }
            }
            &Self::Predicate(position, ref expr) => {
                known = judge(expr.holds(Value::Subject(subject.clone()), subject), || {
                    let OdsTrait { name, params, .. } = &def.ods_traits[position];
                    match name.as_str() {
                        "HasParent" => format!("must be directly inside {}", params.join(" or ")),
                        "SingleBlockImplicitTerminator" => {
                            format!("its blocks must end in {}", commas(params))
                        }
                        _ => with_types(&format!("must meet {}", self.summary(def))),
                    }
                })?;
            }
            Self::Types((demand, holds)) => {
                known = judge(Some(holds(subject)), || with_types(demand))?
            }
            Self::Upstream((_, demand, holds)) => {
                known = judge(holds(subject), || with_types(demand))?
            }
            Self::Structure(rule) => op.map_or(Ok(()), rule)?,
            Self::Cpp(_) => known = None,
        }
        Ok(known)
    }

    /// What it admits or demands, in the words of its definition.
    fn summary(&self, def: &OpDef) -> String {
        match *self {
            Self::Argument(side, group, _) => match &def.args(side)[group].ty {
                ArgType::Constraint(constraint) => summary(&constraint.summary).into(),
                _ => String::new(),
            },
            Self::Attr(position, _) => {
                summary(def.attrs[position].ods.as_ref().map_or("", |it| &it.summary)).into()
            }
            Self::Predicate(position, _) | Self::Cpp(position) => match &def.ods_traits[position] {
                OdsTrait { name, .. } if name == "CppVerifier" => "its C++ verifier".into(),
                OdsTrait { name, params, .. } if params.is_empty() => name.clone(),
                OdsTrait { name, params, .. } => format!("{name}<{}>", commas(params)),
            },
            Self::Region(..) | Self::Types(_) | Self::Structure(_) | Self::Upstream(_) => {
                String::new()
            }
        }
    }

    fn unchecked(&self, def: &OpDef) -> Option<Unchecked> {
        let that = |name: &str| format!("that `{name}` is {}", self.summary(def));
        let (demand, trait_name) = match *self {
            Self::Argument(side, group, _) => (that(&def.args(side)[group].name), None),
            Self::Attr(position, _) => (that(&def.attrs[position].name), None),
            Self::Region(position, _) => (format!("region `{}`", def.regions[position].name), None),
            Self::Predicate(position, _) | Self::Cpp(position) => {
                (self.summary(def), Some(def.ods_traits[position].name.clone()))
            }
            Self::Types(_) | Self::Structure(_) | Self::Upstream(_) => return None,
        };
        Some(Unchecked { demand, trait_name })
    }
}
