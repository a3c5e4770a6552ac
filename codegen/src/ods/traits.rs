//! Reads an op's traits. What the model can state in its own terms it does; the rest is kept.

use super::op::Slot;
use super::predicate::Flattener;
use crate::tablegen::Def;
use opsmith_model::ods::{Effect, EffectKind, OdsTrait};
use opsmith_model::{ArgType, Arity, Expr, OpDef, Side, Trait};
use opsmith_syntax::Diagnostic;
use rustc_hash::FxHashSet;

/// The traits of the model that ODS has too, with the side whose groups each splits.
pub const SHARED: [(&str, Trait, Option<Side>); 5] = [
    ("Commutative", Trait::Commutative, None),
    ("AttrSizedOperandSegments", Trait::AttrSizedOperandSegments, Some(Side::Input)),
    ("AttrSizedResultSegments", Trait::AttrSizedResultSegments, Some(Side::Output)),
    ("SameVariadicOperandSize", Trait::SameVariadicOperandSize, Some(Side::Input)),
    ("SameVariadicResultSize", Trait::SameVariadicResultSize, Some(Side::Output)),
];

/// The name of the trait that stands for a verifier written in C++.
pub const CPP_VERIFIER: &str = "CppVerifier";

/// A trait list that means more than its members say.
const SAME_TYPE_LIST: &str = "TF_SameOperandsAndResultTypeResolveRef";

/// An op's traits, with lists opened and repeats left out.
pub fn written<'r>(record: Def<'r>, flattener: &mut Flattener) -> Result<Vec<Def<'r>>, Diagnostic> {
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = vec![record];
    while let Some(def) = pending.pop() {
        flattener.spend(record, 0, 0)?;
        if !seen.insert(def) {
            continue;
        }
        if def == record || (def.is_a("TraitList") && def.name() != SAME_TYPE_LIST) {
            pending.extend(def.field("traits").defs().collect::<Vec<_>>().into_iter().rev());
        } else {
            found.push(def);
        }
    }
    Ok(found)
}

/// What one trait says of some arguments, which are given by position.
#[derive(Default)]
struct Relation {
    members: Vec<usize>,
    same_dtype: bool,
    shape: Option<ShapeRelation>,
}

#[derive(Clone, Copy)]
enum ShapeRelation {
    Same,
    Broadcast,
    Rank(usize),
}

/// What the traits say of the arguments.
pub struct Relations {
    /// One for each written trait; empty if it relates no arguments.
    each: Vec<Relation>,
    segmented: Vec<Side>,
}

impl Relations {
    pub fn new(written: &[Def], slots: &[Slot]) -> Self {
        let sizes = SHARED.iter().filter(|(name, ..)| name.starts_with("AttrSized"));
        let sizes = sizes.filter(|(name, ..)| written.iter().any(|it| it.name() == *name));
        Self {
            each: written
                .iter()
                .map(|&def| Relation::read(def, slots).unwrap_or_default())
                .collect(),
            segmented: sizes.filter_map(|(.., side)| *side).collect(),
        }
    }

    /// The groups of arguments that have one dtype.
    pub fn same_dtype(&self) -> impl Iterator<Item = &[usize]> {
        self.each.iter().filter(|it| it.same_dtype).map(|it| &it.members[..])
    }

    /// Whether the variadic groups on this side have sizes of their own.
    pub fn has_segments(&self, side: Side) -> bool {
        self.segmented.contains(&side)
    }
}

impl Relation {
    fn read(def: Def, slots: &[Slot]) -> Option<Self> {
        use ShapeRelation::*;
        let on = |side| (0..slots.len()).filter(move |&at| slots[at].side == side);
        let (all, operands) =
            (|| (0..slots.len()).collect::<Vec<_>>(), || on(Side::Input).collect::<Vec<_>>());
        // TensorFlow's classes keep their arguments nowhere but in the summary.
        let summary = def.field("summary").text().unwrap_or_default();
        let named = || {
            let labels = summary.split(['{', '}']).nth(1)?.split(", ");
            labels
                .map(|label| slots.iter().position(|slot| slot.label == label))
                .collect::<Option<Vec<_>>>()
        };
        let ranked = |side| {
            let [_, index, _, rank, _] = summary.split([' ', '-']).collect::<Vec<_>>()[..] else {
                return None;
            };
            let (index, rank) = (index.parse().ok()?, rank.parse::<u8>().ok()?);
            // The index counts values, which is the group's position only after single ones.
            let at = on(side).take_while(|&at| slots[at].arg.is_single()).nth(index)?;
            Some((vec![at], false, Some(Rank(rank.into()))))
        };
        let (members, same_dtype, shape) = match name(def) {
            "SameOperandsAndResultType" | "TF_OperandsSameAsResultsTypeOrRef" | SAME_TYPE_LIST => {
                (all(), true, Some(Same))
            }
            "SameOperandsAndResultElementType"
            | "TF_SameOperandsAndResultElementTypeResolveRef" => (all(), true, None),
            "SameOperandsAndResultShape" => (all(), false, Some(Same)),
            "SameTypeOperands" => (operands(), true, Some(Same)),
            "SameOperandsElementType" => (operands(), true, None),
            "SameOperandsShape" => (operands(), false, Some(Same)),
            "AllTypesMatch" | "TF_AllTypesMatch" => (named()?, true, Some(Same)),
            "AllElementTypesMatch" => (named()?, true, None),
            "AllShapesMatch" => (named()?, false, Some(Same)),
            "ResultsBroadcastableShape" => (all(), false, Some(Broadcast)),
            "TF_OperandHasRank" => ranked(Side::Input)?,
            "TF_ResultHasRank" => ranked(Side::Output)?,
            _ => return None,
        };
        Some(Self { members, same_dtype, shape })
    }

    /// Writes it as shape rules where it can, and says whether the model now states all of it.
    fn apply(&self, slots: &mut [Slot], names: &mut FreshNames) -> bool {
        let Some(&first) = self.members.first() else { return false };
        let is_named = matches!(slots[first].arg.ty, ArgType::Attr(_) | ArgType::Fixed(_));
        let has_one_dtype =
            is_named && self.members.iter().all(|&at| slots[at].arg.ty == slots[first].arg.ty);
        let states_shape =
            self.shape.is_none_or(|shape| self.write_shapes(shape, slots, names).is_some());
        states_shape && (has_one_dtype || !self.same_dtype)
    }

    fn write_shapes(
        &self,
        relation: ShapeRelation,
        slots: &mut [Slot],
        names: &mut FreshNames,
    ) -> Option<()> {
        let members = || self.members.iter().map(|&at| &slots[at]);
        let is_tensor =
            |slot: &Slot| slot.info.tensors.is_some() && !matches!(slot.arg.ty, ArgType::List(_));
        let is_regular = |slot: &Slot| matches!(slot.arg.arity, Arity::One | Arity::Counted(_));
        members().all(|it| is_tensor(it) && is_regular(it)).then_some(())?;
        let (inputs, outputs): (Vec<usize>, Vec<_>) =
            self.members.iter().partition(|&&at| slots[at].side == Side::Input);
        let mut earlier = members().filter_map(|it| it.arg.shape.clone());
        let shapes = match (relation, earlier.next()) {
            (ShapeRelation::Rank(rank), None) => vec![any_dims(rank); 1],
            (ShapeRelation::Same, None) if !inputs.is_empty() => {
                vec![Expr::spread_of(names.next("s")); self.members.len()]
            }
            // A second trait may only repeat or extend what the first has said.
            (ShapeRelation::Same, Some(shape))
                if !shape.any(&|it| matches!(it, Expr::Unknown | Expr::Call(..))) =>
            {
                earlier.all(|it| it == shape).then(|| vec![shape.clone(); self.members.len()])?
            }
            (ShapeRelation::Broadcast, None)
                if !outputs.is_empty() && members().all(|it| it.arg.is_single()) =>
            {
                let dims: Vec<_> = inputs
                    .iter()
                    .zip(('a'..='z').cycle())
                    .map(|(_, letter)| names.next(&letter.to_string()))
                    .collect();
                let result = dims
                    .iter()
                    .cloned()
                    .reduce(|a, b| Expr::Call("broadcast".into(), vec![a, b]))
                    .filter(|_| dims.len() <= 26)?;
                dims.into_iter().chain(vec![result; outputs.len()]).map(Expr::spread_of).collect()
            }
            _ => return None,
        };
        for (&at, shape) in self.members.iter().zip(shapes) {
            slots[at].arg.shape = Some(shape);
        }
        Some(())
    }
}

fn any_dims(rank: usize) -> Expr {
    Expr::List(vec![Expr::Unknown; rank])
}

/// Names for dimensions that no argument or attr has.
struct FreshNames(FxHashSet<String>);

impl FreshNames {
    fn next(&mut self, wanted: &str) -> Expr {
        let mut name = wanted.to_owned();
        for number in 2.. {
            if self.0.insert(name.clone()) {
                break;
            }
            name = format!("{wanted}{number}");
        }
        Expr::Name(name)
    }
}

/// Puts the written traits into `def`, and their shape rules into `slots`.
pub fn apply(
    def: &mut OpDef,
    record: Def,
    slots: &mut [Slot],
    written: &[Def],
    relations: &Relations,
    flattener: &mut Flattener,
) -> Result<(), Diagnostic> {
    let taken = def.attrs.iter().map(|it| &it.name).chain(slots.iter().map(|it| &it.arg.name));
    let mut names = FreshNames(taken.cloned().collect());
    for slot in slots.iter_mut() {
        slot.arg.shape = slot.info.tensors.as_ref().and_then(|it| it.rank).map(any_dims);
    }
    let is_tensor_op = record.is_a("TF_Op")
        || (!slots.is_empty()
            && slots.iter().all(|it| !matches!(it.arg.ty, ArgType::Constraint(_))));
    let mut is_pure = false;
    for (&written, relation) in written.iter().zip(&relations.each) {
        let name = name(written);
        if let Some(&(_, shared, side)) = SHARED.iter().find(|it| it.0 == name) {
            // Counts and type lists split the groups as they do in TensorFlow.
            let is_loose = |it: &Slot| {
                Some(it.side) == side && !matches!(it.arg.arity, Arity::One | Arity::Counted(_))
            };
            if side.is_none() || slots.iter().any(is_loose) {
                def.add_trait(shared);
            }
        } else if written.is_a("MemoryEffects") {
            is_pure = true;
            def.effects.extend(written.field("effects").defs().filter_map(effect));
        } else if is_tensor_op
            && matches!(name, "ConditionallySpeculatable" | "AlwaysSpeculatableImplTrait")
        {
            // The rest of `Pure`, which a tensor op has exactly when it is not stateful.
        } else if !relation.apply(slots, &mut names) || says_more(name, record, is_tensor_op) {
            let predicate = written.is_a("PredTrait").then(|| flattener.of(written)).transpose()?;
            def.ods_traits.push(OdsTrait { name: name.into(), params: params(written), predicate });
        }
    }
    if !is_pure || !def.effects.is_empty() || slots.iter().any(|it| !it.arg.effects.is_empty()) {
        def.add_trait(Trait::Stateful);
    }
    // A TensorFlow op's verifier repeats its shape function, which is no part of its signature.
    if !record.is_a("TF_Op")
        && ["hasVerifier", "hasRegionVerifier"].iter().any(|it| record.field(it).int() == Some(1))
    {
        def.ods_traits.push(OdsTrait { name: CPP_VERIFIER.into(), ..OdsTrait::default() });
    }
    Ok(())
}

/// Whether a trait demands more than the shape rules that stand for it. They ask only that shapes
/// could be equal, and only of tensors of a dtype.
fn says_more(name: &str, record: Def, is_tensor_op: bool) -> bool {
    let is_exact = matches!(name, "AllTypesMatch" | "AllShapesMatch" | "SameTypeOperands");
    !record.is_a("TF_Op") && (is_exact || !is_tensor_op)
}

/// The def's name, or for an anonymous one that of its interface, C++ trait or class.
fn name(def: Def<'_>) -> &str {
    if !def.is_anonymous() {
        return def.name();
    }
    let native = def.field("trait").text().and_then(|it| it.split('<').next());
    let native = native.filter(|_| def.is_a("NativeOpTrait") || def.is_a("ParamNativeTrait"));
    let given = def.field("cppInterfaceName").text().or(native);
    given.or(def.classes().next_back()).unwrap_or_default()
}

fn params(def: Def) -> Vec<String> {
    let text = |field| def.field(field).text();
    let params: Vec<_> = if def.is_a("TypesMatchWith") {
        ["lhs", "rhs", "transformer"].into_iter().filter_map(text).collect()
    } else if def.is_a("AllMatchSameOperatorTrait") {
        def.field("values").items().filter_map(|it| it.text()).collect()
    } else if def.is_a("PredTrait") {
        text("summary").into_iter().collect()
    } else {
        let inside = text("trait").and_then(|it| it.split_once('<')?.1.strip_suffix(">::Impl"));
        inside.into_iter().flat_map(|it| it.split(", ")).collect()
    };
    params.into_iter().map(Into::into).collect()
}

/// Each kind of effect, and the last part of the name of its C++ class.
pub const EFFECTS: [(EffectKind, &str); 4] = [
    (EffectKind::Read, "Read"),
    (EffectKind::Write, "Write"),
    (EffectKind::Alloc, "Allocate"),
    (EffectKind::Free, "Free"),
];

/// The effect that a `MemRead` or one of its like stands for.
pub fn effect(def: Def) -> Option<Effect> {
    let unqualified = |field| def.field(field).text()?.rsplit("::").next();
    let (kind, _) = EFFECTS.into_iter().find(|(_, class)| Some(*class) == unqualified("effect"))?;
    Some(Effect { kind, resource: unqualified("resource")?.into() })
}
