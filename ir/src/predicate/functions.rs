//! The free functions of C++, LLVM, MLIR and TensorFlow that predicates call.

use super::{Function, Value, every};
use crate::bind::are_cast_compatible;
use crate::mlir::{Attribute, MlirType, Scalar};

/// Whether `name{a, b}` is a list.
pub(super) fn is_list(name: &str) -> bool {
    matches!(name, "ArrayRef" | "SmallVector" | "TypeRange" | "vector")
}

fn pair<'v, 'a>(arguments: &'v [Value<'a>]) -> Option<(&'v Value<'a>, &'v Value<'a>)> {
    if let [first, second] = arguments { Some((first, second)) } else { None }
}

fn lone<'v, 'a>(arguments: &'v [Value<'a>]) -> Option<&'v Value<'a>> {
    if let [only] = arguments { Some(only) } else { None }
}

/// The length of a list, and the number that it is compared with.
fn counts(arguments: &[Value]) -> Option<(i128, i128)> {
    let (list, number) = pair(arguments)?;
    Some((list.len()? as i128, number.int()?))
}

/// The longest list that `SmallVector(n, item)` makes.
const MAX_COPIES: i128 = 1 << 20;

pub(super) fn named(name: &str) -> Option<Function> {
    Some(match name {
        "equal_to" | "equal" => |it| pair(it).and_then(|(a, b)| a.equals(b)).map(Into::into),
        "all_equal" => |it| {
            let items = lone(it)?.items()?;
            every(true, items.iter().map(|item| item.equals(&items[0]))).map(Into::into)
        },
        "is_contained" => |it| {
            let (list, wanted) = pair(it)?;
            every(false, list.items()?.iter().map(|item| item.equals(wanted))).map(Into::into)
        },
        "APInt" => |it| {
            let (width, int) = pair(it)?;
            let ty = MlirType::signless(width.int()?.try_into().ok()?);
            Some(Value::Attr(Attribute::Scalar(Scalar::Int(int.int()?).in_type(&ty).ok()?, ty)))
        },
        "hasNItems" => |it| counts(it).map(|(len, wanted)| (len == wanted).into()),
        "hasNItemsOrLess" => |it| counts(it).map(|(len, most)| (len <= most).into()),
        "hasNItemsOrMore" => |it| counts(it).map(|(len, least)| (len >= least).into()),
        "hasSingleElement" => |it| Some((lone(it)?.len()? == 1).into()),
        "getElementTypeOrSelf" => {
            |it| Some(Value::Type(lone(it)?.type_of()?.element_or_self().clone()))
        }
        "getI1SameShape" => |it| Some(Value::Type(lone(it)?.ty()?.with_element(MlirType::BOOL))),
        "ShapedType::isDynamic" => |it| lone(it)?.equals(&Value::dim(None)).map(Into::into),
        "tosa::isa_tosa_shape_type" => |it| {
            Some(matches!(lone(it)?.ty()?, MlirType::Dialect(text) if text.starts_with("!tosa.shape<")).into())
        },
        "tf_type::AreCastCompatible" => |it| {
            let types =
                lone(it)?.items()?.iter().map(Value::type_of).collect::<Option<Vec<_>>>()?;
            Some(are_cast_compatible(&types).into())
        },
        _ if is_list(name) => |it| match it {
            [list @ Value::List(_)] => Some(list.clone()),
            [Value::Int(len @ 0..=MAX_COPIES), item @ Value::Type(_)] => {
                Some(Value::List(vec![item.clone(); *len as usize]))
            }
            _ => None,
        },
        _ => return None,
    })
}
