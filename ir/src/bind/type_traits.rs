//! The traits that relate an op's types, as MLIR's C++ defines them.

use crate::mlir::{Container, MlirType, ShapedType, Signedness};
use crate::predicate::Subject;
use opsmith_model::Shape;

/// What a trait demands, in words, and whether a use of an op meets that.
pub(super) type Rule = (&'static str, fn(&Subject) -> bool);

pub(super) fn named(name: &str) -> Option<Rule> {
    Some(match name {
        "SameTypeOperands" => ("its operands must have one type", |it| are_equal(it.operands)),
        "SameOperandsElementType" => ("its operands must have one element type", |it| {
            !it.operands.is_empty() && have_one_element(it.operands)
        }),
        "SameOperandsShape" => ("its operands must have one shape", |it| {
            !it.operands.is_empty() && have_one_shape(it.operands.iter())
        }),
        "SameOperandsAndResultType" => ("its operands and results must have one type", same_type),
        "SameOperandsAndResultElementType" | "TF_SameOperandsAndResultElementTypeResolveRef" => {
            ("its operands and results must have one element type", |it| {
                has_both(it) && have_one_element(it.all_types())
            })
        }
        "SameOperandsAndResultShape" => ("its operands and results must have one shape", |it| {
            has_both(it) && have_one_shape(it.all_types())
        }),
        "SameOperandsAndResultRank" => ("its operands and results must have one rank", |it| {
            !it.operands.is_empty() && are_equal(shapes(it.all_types()).filter_map(Shape::rank))
        }),
        "TF_SameOperandsAndResultTypeResolveRef" | "TF_OperandsSameAsResultsTypeOrRef" => {
            ("its operands and results must have compatible types", |it| {
                are_cast_compatible(it.all_types())
            })
        }
        "Elementwise" => ("its results must have the kind and shape of its operands", elementwise),
        "ResultsBroadcastableShape" => ("its operands must broadcast to its results", broadcasts),
        "OperandsAreFloatLike" => ("its operands must hold floats", |it| hold_floats(it.operands)),
        "ResultsAreFloatLike" => ("its results must hold floats", |it| hold_floats(it.results)),
        "OperandsAreSignlessIntegerLike" => {
            ("its operands must hold signless integers", |it| hold_integers(it.operands))
        }
        "ResultsAreSignlessIntegerLike" => {
            ("its results must hold signless integers", |it| hold_integers(it.results))
        }
        "ResultsAreBoolLike" => ("its results must hold i1", |it| {
            it.results.iter().all(|ty| innermost(ty).width() == Some(1))
        }),
        _ => return None,
    })
}

fn has_both(op: &Subject) -> bool {
    !op.operands.is_empty() && !op.results.is_empty()
}

fn are_equal<T: PartialEq>(items: impl IntoIterator<Item = T>) -> bool {
    let mut items = items.into_iter();
    items.next().is_none_or(|first| items.all(|item| item == first))
}

fn have_one_element<'a>(types: impl IntoIterator<Item = &'a MlirType>) -> bool {
    are_equal(types.into_iter().map(MlirType::element_or_self))
}

fn shapes<'a>(types: impl IntoIterator<Item = &'a MlirType>) -> impl Iterator<Item = &'a Shape> {
    types.into_iter().filter_map(|ty| Some(&ty.as_shaped()?.shape))
}

fn merge<'a>(types: impl IntoIterator<Item = &'a MlirType>) -> Option<Shape> {
    shapes(types).try_fold(Shape::UNKNOWN, |all, shape| all.merge(shape))
}

/// Whether none has a shape, or all could have the same one.
fn have_one_shape<'a>(types: impl Iterator<Item = &'a MlirType> + Clone) -> bool {
    are_equal(types.clone().map(|ty| ty.as_shaped().map(|it| it.scalable.is_empty())))
        && merge(types).is_some()
}

/// Whether TensorFlow could find all of these to be one type at run time.
pub(crate) fn are_cast_compatible<'a>(
    types: impl IntoIterator<Item = &'a MlirType> + Clone,
) -> bool {
    have_one_element(types.clone()) && merge(types).is_some()
}

fn same_type(op: &Subject) -> bool {
    let Some(first) = op.results.first().filter(|_| has_both(op)) else { return false };
    fn encoding(ty: &MlirType) -> Option<&crate::mlir::Attribute> {
        ty.as_shaped().filter(|it| it.container == Container::Tensor)?.layout.as_ref()
    }
    op.all_types().all(|ty| {
        ty.as_shaped().is_some() == first.as_shaped().is_some()
            && are_cast_compatible([first, ty])
            && encoding(first).is_none_or(|wanted| encoding(ty) == Some(wanted))
    })
}

/// A tensor or vector.
fn mappable(ty: &MlirType) -> Option<&ShapedType> {
    ty.as_shaped().filter(|it| it.container != Container::MemRef)
}

fn elementwise(op: &Subject) -> bool {
    let mapped = op.all_types().filter(|ty| mappable(ty).is_some());
    let kinds = mapped.clone().filter_map(mappable).map(|it| (it.container, it.shape.rank()));
    if op.operands.iter().all(|ty| mappable(ty).is_none()) {
        return mapped.count() == 0;
    }
    has_both(op)
        && op.results.iter().all(|ty| mappable(ty).is_some())
        && are_equal(kinds)
        && have_one_shape(mapped)
}

fn broadcasts(op: &Subject) -> bool {
    if !are_equal(op.all_types().filter_map(mappable).map(|it| it.container)) {
        return false;
    }
    let mut ranked = shapes(op.operands).filter(|shape| shape.rank().is_some());
    let Some(whole) = ranked.try_fold(Shape::scalar(), |all, shape| all.broadcast(shape)) else {
        return false;
    };
    shapes(op.results).filter_map(Shape::dims).all(|dims| {
        let last = &dims[dims.len().saturating_sub(whole.rank().unwrap_or(0))..];
        whole.merge(&last.iter().copied().collect()).is_some()
    })
}

/// The element type inside all tensors and vectors.
fn innermost(ty: &MlirType) -> &MlirType {
    mappable(ty).map_or(ty, |shaped| innermost(&shaped.element))
}

fn hold_floats(types: &[MlirType]) -> bool {
    types.iter().all(|ty| matches!(innermost(ty), MlirType::Float(..)))
}

fn hold_integers(types: &[MlirType]) -> bool {
    let is_signless =
        |ty| matches!(ty, &MlirType::Integer(Signedness::Signless, _) | MlirType::Index);
    types.iter().map(innermost).all(is_signless)
}
