//! Turns TensorFlow's derived attrs into the attrs that type and count arguments.
//!
//! ODS names only the one argument that each is computed from. Which others share it follows
//! from marks, traits and constraints.

use super::op::Slot;
use super::traits::Relations;
use crate::tablegen::Def;
use opsmith_model::ods::AttrConstraint;
use opsmith_model::{ArgType, Arity, AttrDef, AttrKind, Derivation, Property, Side};
use opsmith_syntax::Span;

/// The derived attrs among an op's fields. Each takes over the argument that it comes from.
pub fn attrs(record: Def, slots: &mut [Slot]) -> Vec<(AttrDef, Span)> {
    let fields = record.fields().filter_map(|(name, value)| Some((name, value.def()?)));
    let derived = fields.filter(|(_, def)| def.is_a("DerivedAttr")).map(|(name, def)| {
        let attr = match derivation(def) {
            Some(from) => take_over(name, from, slots),
            // Only C++ can compute it, so a program may state it or leave it out.
            None => AttrDef {
                optional: true,
                ods: Some(Box::new(AttrConstraint {
                    summary: "derived attribute".into(),
                    ..Default::default()
                })),
                ..AttrDef::new(
                    name,
                    if def.is_a("DerivedTypeAttr") { AttrKind::Type } else { AttrKind::Any },
                )
            },
        };
        (attr, record.field_span(name).unwrap_or_else(|| record.span()))
    });
    derived.collect()
}

fn derivation(def: Def) -> Option<Derivation> {
    if def.name() == "TF_DerivedResultShapeAttr" {
        return Some(Derivation { side: Side::Output, group: 0, property: Property::Shape });
    }
    let class = def.classes().find_map(|class| class.strip_prefix("TF_Derived"))?;
    let (side, what) = match class.strip_prefix("Operand") {
        Some(what) => (Side::Input, what),
        None => (Side::Output, class.strip_prefix("Result")?),
    };
    let property = match what {
        "TypeAttr" => Property::DType,
        "TypeListAttr" => Property::DTypes,
        "SizeAttr" => Property::Count,
        "ShapeListAttr" => Property::Shapes,
        _ => return None,
    };
    // The index survives only in the C++: `getODSOperands(1)`.
    let (_, call) = def.field("body").text()?.split_once("getODS")?;
    let group = call.split(['(', ')']).nth(1)?.parse().unwrap_or(usize::MAX);
    Some(Derivation { side, group, property })
}

fn take_over(name: &str, from: Derivation, slots: &mut [Slot]) -> AttrDef {
    let kind = match from.property {
        Property::DType | Property::DTypes => AttrKind::Type,
        Property::Count => AttrKind::Int,
        Property::Shape | Property::Shapes => AttrKind::Shape,
    };
    let list = matches!(from.property, Property::DTypes | Property::Shapes);
    let minimum = matches!(from.property, Property::DTypes | Property::Count).then_some(0);
    let mut attr = AttrDef { list, minimum, derived: Some(from), ..AttrDef::new(name, kind) };
    let Some(slot) = slots.iter_mut().filter(|slot| slot.side == from.side).nth(from.group) else {
        return attr;
    };
    if kind == AttrKind::Type {
        attr.dtypes = slot.info.dtypes().unwrap_or_default().to_vec();
    }
    let may_take = match from.property {
        Property::DType => slot.is_open(),
        Property::DTypes => slot.is_open() && slot.arg.arity == Arity::Variadic,
        Property::Count => slot.arg.arity == Arity::Variadic,
        Property::Shape | Property::Shapes => false,
    };
    if may_take {
        slot.assign(&attr);
        attr.derived = None;
    }
    attr
}

impl Slot<'_> {
    /// Whether a type attr could describe it, and none does yet.
    fn is_open(&self) -> bool {
        self.info.dtypes().is_some() && self.type_attr().is_none()
    }

    fn type_attr(&self) -> Option<&str> {
        match &self.arg.ty {
            ArgType::Attr(name) | ArgType::List(name) => Some(name),
            ArgType::Fixed(_) | ArgType::Constraint(_) => None,
        }
    }

    /// Lets `attr` give this argument's count, dtype or dtypes.
    fn assign(&mut self, attr: &AttrDef) {
        let name = attr.name.clone();
        match (attr.kind, attr.list) {
            (AttrKind::Int, _) => self.arg.arity = Arity::Counted(name),
            (_, true) => (self.arg.ty, self.arg.arity) = (ArgType::List(name), Arity::One),
            (_, false) => self.arg.ty = ArgType::Attr(name),
        }
    }
}

/// Gives the remaining arguments the attrs that they share with others.
pub fn link(attrs: &[AttrDef], slots: &mut [Slot], relations: &Relations) {
    let find = |name: &str| attrs.iter().find(|attr| attr.name == name);
    let owners: Vec<_> =
        slots.iter().filter_map(|it| Some((it.element, find(it.type_attr()?)?))).collect();
    for slot in slots.iter_mut() {
        // A mark that names the wrong attr is kept as it is, for `OpDef::check` to report.
        if let Some(name) = slot.typed_by {
            let list = find(name).is_some_and(|attr| attr.list);
            slot.assign(&AttrDef { list, ..AttrDef::new(name, AttrKind::Type) });
        }
        if let Some(name) = slot.counted_by {
            slot.assign(&AttrDef::new(name, AttrKind::Int));
        }
    }
    for group in relations.same_dtype() {
        let Some(attr) =
            group.iter().filter_map(|&at| find(slots[at].type_attr()?)).find(|it| !it.list)
        else {
            continue;
        };
        let admits_all = |own: &[_]| {
            own.is_empty()
                || (!attr.dtypes.is_empty() && attr.dtypes.iter().all(|it| own.contains(it)))
        };
        for &at in group {
            if slots[at].is_open() && slots[at].info.dtypes().is_some_and(admits_all) {
                slots[at].assign(attr);
            }
        }
    }
    for slot in
        slots.iter_mut().filter(|it| it.is_open() && !matches!(it.arg.ty, ArgType::Fixed(_)))
    {
        let is_variadic = slot.arg.arity == Arity::Variadic;
        let alike = owners
            .iter()
            .filter(|(element, attr)| *element == slot.element && (is_variadic || !attr.list));
        let alike: Vec<_> = alike.map(|(_, attr)| *attr).collect();
        // A variadic group beside `T` and a type list of one constraint is the list's.
        let lists: Vec<_> = alike.iter().copied().filter(|attr| attr.list).collect();
        if let [attr] = if lists.is_empty() { alike } else { lists }[..] {
            slot.assign(attr);
        }
    }
    link_counts(slots, relations);
}

fn link_counts(slots: &mut [Slot], relations: &Relations) {
    let mut counts = slots.iter().filter(|it| matches!(it.arg.arity, Arity::Counted(_)));
    let Some(count) = counts.next().map(|it| it.arg.arity.clone()) else { return };
    if counts.all(|it| it.arg.arity == count) {
        let open = slots
            .iter_mut()
            .filter(|it| it.arg.arity == Arity::Variadic && !relations.has_segments(it.side));
        open.for_each(|slot| slot.arg.arity = count.clone());
    }
}
