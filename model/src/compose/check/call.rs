//! Checking one call against the definition of its op.

use super::{Checked, Checker, Kind, Ty, find};
use crate::compose::OpCall;
use crate::words::{commas, count, did_you_mean, either};
use crate::{
    ArgDef, ArgType, AttrDef, AttrKind, AttrValue, Expr, Fault, OpDef, Place, Side, Trait,
};

/// The dtypes that a call gives to its op's type parameters.
type Dtypes<'a> = Vec<(&'a str, Kind<'a>)>;

impl<'a> Checker<'a> {
    pub(super) fn call(&mut self, call: &'a OpCall) -> Checked<'a> {
        let callee = self.callee(call)?;
        let mut dtypes = Dtypes::new();
        for (name, value) in &call.attrs {
            value.as_ref().map_or(self.name(name), |value| self.kind(value))?;
            let written = value.as_ref().map_or(Some(name), |value| match value {
                Expr::Name(written) => Some(written),
                _ => None,
            });
            let ty = written.and_then(|written| self.ty(written));
            dtypes.push((name, ty.map_or(Kind::Unknown, Kind::Tensor)));
        }
        let Some(callee) = callee else {
            return call
                .operands
                .iter()
                .try_fold(Kind::Unknown, |_, it| self.kind(it).and(Ok(Kind::Unknown)));
        };
        self.check_use(call, callee)?;
        for (input, operand) in callee.inputs.iter().zip(&call.operands) {
            let members = match operand {
                Expr::List(members) if !input.is_single() => members,
                whole if input.is_single() => std::slice::from_ref(whole),
                group => {
                    self.kind(group)?;
                    &[]
                }
            };
            members.iter().try_for_each(|it| self.operand(callee, input, it, &mut dtypes))?;
        }
        let result = |output: &'a ArgDef| match &output.ty {
            ArgType::Fixed(dtype) if output.is_single() => Kind::Tensor(Ty::Fixed(*dtype)),
            ArgType::Attr(name) if output.is_single() => {
                match (dtypes.iter().rfind(|it| it.0 == name), callee.attr(name)) {
                    (Some((_, known @ Kind::Tensor(_))), _) => known.clone(),
                    (None, Some(attr @ AttrDef { default: Some(AttrValue::Type(dtype)), .. }))
                        if !follows_from_operands(callee, attr) =>
                    {
                        Kind::Tensor(Ty::Fixed(*dtype))
                    }
                    _ => Kind::Unknown,
                }
            }
            _ => Kind::Unknown,
        };
        Ok(match &callee.outputs[..] {
            [only] => result(only),
            all => Kind::Tuple(all.iter().map(result).collect()),
        })
    }

    /// The op, if the library knows its dialect. Checks the operands' number and the attrs' names.
    pub(super) fn callee(&self, call: &'a OpCall) -> Result<Option<&'a OpDef>, Fault> {
        let name = &call.name;
        let Some(callee) = find(self.library, self.def, call) else {
            let known: Vec<_> =
                call.dialects(self.def).flat_map(|dialect| self.library.names(dialect)).collect();
            if known.is_empty() {
                return Ok(None);
            }
            let help = did_you_mean(name, known).unwrap_or(
                "call an op of this dialect, a built-in one that runs, or `dialect::Name`".into(),
            );
            return Err(self.fault_at(name, format!("unknown op `{name}`"), help));
        };
        if call.operands.len() != callee.inputs.len() {
            let (wanted, given) = (count(callee.inputs.len(), "input"), call.operands.len());
            let inputs = commas(callee.inputs.iter().map(|input| &input.name));
            let help = format!("write `{name}({inputs})`, with any attrs after a `;`");
            return Err(self.fault_at(name, format!("`{name}` takes {wanted}, not {given}"), help));
        }
        for (position, (attr, value)) in call.attrs.iter().enumerate() {
            let Some(declared) = callee.attr(attr) else {
                let known = || callee.attrs.iter().map(|it| &it.name);
                let help = did_you_mean(attr, known());
                let help = help.unwrap_or_else(|| format!("its attrs are {}", commas(known())));
                return Err(self.fault_at(attr, format!("`{name}` has no attr `{attr}`"), help));
            };
            if call.attrs[..position].iter().any(|earlier| earlier.0 == *attr) {
                return Err(self.fault_at(attr, format!("`{attr}` is set twice"), "remove one"));
            }
            let literal = value.as_ref().and_then(|value| value.literal(declared.kind));
            if let Some(Err(error)) = literal.map(|it| declared.admit(&it)) {
                let help = format!("see the definition of {}", callee.full_name());
                return Err(self.fault_at(attr, format!("`{attr}` {error}"), help));
            }
        }
        Ok(Some(callee))
    }

    /// Checks that a call has all that building its op takes.
    fn check_use(&self, call: &'a OpCall, callee: &OpDef) -> Result<(), Fault> {
        let name = &call.name;
        let is_missing = |attr: &&AttrDef| {
            let is_forwarded = call.forwards && self.subject.forwards(&attr.name, callee);
            let is_implied = attr.default.is_some() || attr.optional || attr.derived.is_some();
            let is_given = call.sets(&attr.name) || is_forwarded;
            !(is_given || is_implied || follows_from_operands(callee, attr))
        };
        if let Some(AttrDef { name: attr, .. }) = callee.attrs.iter().find(is_missing) {
            let help = format!("set it after the operands: `; {attr} = ...`");
            return Err(self.fault_at(name, format!("`{name}` needs the attr `{attr}`"), help));
        }
        if callee.outputs.is_empty() {
            let help = "an expression keeps only the ops that its value depends on";
            return Err(self.fault_at(name, format!("`{name}` gives no value"), help));
        }
        let may_have_effects = self.place == Place::Gradient
            || self.place == Place::Body && self.def.has(Trait::Stateful);
        if callee.has(Trait::Stateful) && !may_have_effects {
            let help = "only a gradient, or the body of a `#[stateful]` op, may call it";
            return Err(self.fault_at(name, format!("`{name}` is stateful"), help));
        }
        Ok(())
    }

    fn operand(
        &mut self,
        callee: &'a OpDef,
        input: &'a ArgDef,
        operand: &'a Expr,
        dtypes: &mut Dtypes<'a>,
    ) -> Result<(), Fault> {
        let parameter = match &input.ty {
            ArgType::Fixed(dtype) => {
                return self.alike(Kind::Tensor(Ty::Fixed(*dtype)), [operand]).map(drop);
            }
            ArgType::Attr(name) => name,
            _ => return self.alike(Kind::Number, [operand]).map(drop),
        };
        let known = dtypes.iter().rfind(|it| it.0 == parameter);
        let kind = self.alike(known.map_or(Kind::Number, |it| it.1.clone()), [operand])?;
        if let (Kind::Tensor(ty), Some(attr)) = (&kind, callee.attr(parameter)) {
            let possible = match ty {
                Ty::Fixed(dtype) => std::slice::from_ref(dtype),
                Ty::Parameter(own) => self.subject.attr(own).map_or(&[][..], |it| &it.dtypes),
            };
            if !possible.is_empty() && possible.iter().all(|&it| attr.admit(&it.into()).is_err()) {
                let (name, allowed) = (&callee.name, either(&attr.dtypes));
                let message = format!("`{}` of `{name}` must be {allowed}, not `{ty}`", input.name);
                return Err(self.fault_in(operand, message, "convert it with `as`"));
            }
        }
        dtypes.push((parameter, kind));
        Ok(())
    }
}

fn follows_from_operands(def: &OpDef, attr: &AttrDef) -> bool {
    def.derivations(attr).any(|it| it.side == Side::Input)
        || def.attrs.iter().any(|it| it.element.as_ref() == Some(&attr.name))
}

impl Expr {
    /// The value that a literal, or a list of them, gives an attr of this kind.
    pub fn literal(&self, kind: AttrKind) -> Option<AttrValue> {
        Some(match (self, kind) {
            (_, AttrKind::Shape | AttrKind::Tensor | AttrKind::Func) => return None,
            (Self::Int(int), AttrKind::Float) => (*int as f32).into(),
            (Self::Int(int), AttrKind::Double) => (*int as f64).into(),
            (Self::Int(int), _) => (*int).into(),
            (Self::Float(real), AttrKind::Float) => (real.0 as f32).into(),
            (Self::Float(real), _) => real.0.into(),
            (Self::Bool(flag), _) => (*flag).into(),
            (Self::String(text), _) => text.as_str().into(),
            (Self::List(items), _) => return items.iter().map(|it| it.literal(kind)).collect(),
            _ => return None,
        })
    }
}
