//! Which of the dtypes that a definition allows can run.

use crate::Runtime;
use opsmith_ir::Definition;
use opsmith_model::words::commas;
use opsmith_model::{ArgType, AttrDef, AttrKind, AttrValue, DType, Real, Trait};
use std::fmt;

/// How far the runtime covers the dtypes of an op's first type parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The dtypes that run.
    pub runs: Vec<DType>,
    /// The dtypes that the definition allows, but that have no kernel.
    pub lacks: Vec<DType>,
    complete: bool,
    is_composite: bool,
}

impl Coverage {
    /// Whether the op runs with every dtype. This also answers for an op with no type parameter.
    pub fn is_complete(&self) -> bool {
        self.complete
    }
}

/// The dtypes that run, in words.
impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.runs[..] {
            _ if self.is_composite => f.write_str("where the ops of its body do"),
            _ if self.complete => f.write_str("every dtype"),
            [] => f.write_str("no dtype"),
            runs => f.write_str(&commas(runs)),
        }
    }
}

impl Runtime {
    /// Tries each dtype of the op's first type parameter, with usual values for its other attrs.
    pub fn coverage(&self, def: &Definition) -> Coverage {
        if def.composite.is_some() {
            return Coverage { complete: true, is_composite: true, ..Coverage::default() };
        }
        let mut attrs: Vec<_> = def.attrs.iter().map(usual_value).collect();
        let runs = |attrs: &[_]| def.has(Trait::Placeholder) || self.supports(def, attrs);
        let mut args = def.inputs.iter().chain(&def.outputs);
        let first = args.find_map(|arg| match &arg.ty {
            ArgType::Attr(name) => def.attr_index(name),
            _ => None,
        });
        let Some(first) = first else {
            return Coverage { complete: runs(&attrs), ..Coverage::default() };
        };
        let allowed = DType::ALL.iter().filter(|&&it| def.attrs[first].admit(&it.into()).is_ok());
        let (runs, lacks): (Vec<_>, Vec<_>) = allowed.partition(|&&dtype| {
            attrs[first] = Some(dtype.into());
            runs(&attrs)
        });
        Coverage { complete: lacks.is_empty(), runs, lacks, is_composite: false }
    }
}

fn usual_value(attr: &AttrDef) -> Option<AttrValue> {
    attr.default.clone().or(match attr.kind {
        AttrKind::Type => [DType::F32, DType::I32]
            .iter()
            .chain(&attr.dtypes)
            .map(|&it| it.into())
            .find(|it| attr.admit(it).is_ok()),
        AttrKind::Int => Some(AttrValue::Int(1)),
        AttrKind::Float | AttrKind::Double => Some(AttrValue::Float(Real(1.))),
        AttrKind::Bool => Some(false.into()),
        _ => None,
    })
}
