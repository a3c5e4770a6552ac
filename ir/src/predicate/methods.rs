//! The methods of MLIR's C++ classes. The object is the first argument.

use super::{Function, Value, dialect_parts};
use crate::Op;
use crate::mlir::{Attribute, Container, MlirType, ShapedType, Signedness};
use opsmith_model::{Dim, Side};

pub(super) fn named(name: &str) -> Option<Function> {
    (of_scalar_types(name).or_else(|| of_other_types(name)))
        .or_else(|| of_attributes_and_lists(name))
        .or_else(|| of_ops(name))
}

/// Whether the object is an integer type of a fitting signedness, and of the width, if one is given.
fn is_integer<'a>(arguments: &[Value<'a>], fits: fn(Signedness) -> bool) -> Option<Value<'a>> {
    let &MlirType::Integer(signedness, width) = arguments[0].ty()? else {
        return Some(false.into());
    };
    let wanted = arguments.get(1).map_or(Some(width.into()), Value::int)?;
    Some((fits(signedness) && wanted == i128::from(width)).into())
}

fn is<'a>(arguments: &[Value<'a>], test: fn(&MlirType) -> bool) -> Option<Value<'a>> {
    Some(test(arguments[0].ty()?).into())
}

fn of_scalar_types(name: &str) -> Option<Function> {
    use MlirType::{Float, Index, Integer};
    use Signedness::{Signed, Signless, Unsigned};
    Some(match name {
        "isInteger" => |it| is_integer(it, |_| true),
        "isSignlessInteger" | "isSignless" => |it| is_integer(it, |it| it == Signless),
        "isSignedInteger" | "isSigned" => |it| is_integer(it, |it| it == Signed),
        "isUnsignedInteger" | "isUnsigned" => |it| is_integer(it, |it| it == Unsigned),
        "isIndex" => |it| is(it, |ty| *ty == Index),
        "isIntOrIndex" => |it| is(it, |ty| matches!(ty, Integer(..) | Index)),
        "isIntOrFloat" => |it| is(it, |ty| ty.width().is_some()),
        "isIntOrIndexOrFloat" => |it| is(it, |ty| ty.width().is_some() || *ty == Index),
        "isSignlessIntOrIndex" => |it| is(it, |ty| matches!(ty, Integer(Signless, _) | Index)),
        "isSignlessIntOrFloat" => |it| is(it, |ty| matches!(ty, Integer(Signless, _) | Float(..))),
        "isSignlessIntOrIndexOrFloat" => {
            |it| is(it, |ty| matches!(ty, Integer(Signless, _) | Index | Float(..)))
        }
        "isBF16" => |it| is(it, |ty| matches!(ty, Float("bf16", _))),
        "isTF32" => |it| is(it, |ty| matches!(ty, Float("tf32", _))),
        "isF16" => |it| is(it, |ty| matches!(ty, Float("f16", _))),
        "isF32" => |it| is(it, |ty| matches!(ty, Float("f32", _))),
        "isF64" => |it| is(it, |ty| matches!(ty, Float("f64", _))),
        "isF80" => |it| is(it, |ty| matches!(ty, Float("f80", _))),
        "isF128" => |it| is(it, |ty| matches!(ty, Float("f128", _))),
        "getWidth" | "getIntOrFloatBitWidth" => |it| Some(Value::Int(it[0].ty()?.width()?.into())),
        "getStorageTypeIntegralWidth" => |it| {
            let storage = parameters(&it[0], "quant")?.strip_prefix(['i', 'u'])?;
            Value::literal(storage.split(|it: char| !it.is_ascii_digit()).next()?)
        },
        _ => return None,
    })
}

/// The text between the brackets of a type of this dialect.
fn parameters<'v>(value: &'v Value, wanted: &str) -> Option<&'v str> {
    let MlirType::Dialect(text) = value.ty()? else { return None };
    dialect_parts(text).filter(|(dialect, ..)| *dialect == wanted).map(|(.., inside)| inside)
}

fn shaped<'v>(value: &'v Value) -> Option<&'v ShapedType> {
    match value {
        Value::Attr(Attribute::Dense(dense)) => Some(&dense.ty),
        _ => value.ty()?.as_shaped(),
    }
}

fn dims<'v>(value: &'v Value) -> Option<&'v [Dim]> {
    shaped(value)?.shape.dims()
}

fn position(arguments: &[Value]) -> Option<usize> {
    arguments.get(1)?.int()?.try_into().ok()
}

fn types<'a>(types: &[MlirType]) -> Value<'a> {
    Value::List(types.iter().cloned().map(Value::Type).collect())
}

fn of_other_types(name: &str) -> Option<Function> {
    Some(match name {
        "getElementType" => |it| match it[0].ty() {
            Some(MlirType::Complex(part)) => Some(Value::Type((**part).clone())),
            _ => Some(Value::Type(shaped(&it[0])?.element.clone())),
        },
        "getElementTypeBitWidth" => |it| Some(Value::Int(shaped(&it[0])?.element.width()?.into())),
        "hasRank" => |it| Some(shaped(&it[0])?.shape.rank().is_some().into()),
        "hasStaticShape" => {
            |it| Some(shaped(&it[0]).filter(|_| it.len() == 1)?.shape.known().is_some().into())
        }
        "getRank" => |it| match parameters(&it[0], "tosa") {
            Some(rank) => Value::literal(rank),
            None => Some(dims(&it[0])?.len().into()),
        },
        "getShape" => {
            |it| Some(Value::List(dims(&it[0])?.iter().copied().map(Value::dim).collect()))
        }
        "getDimSize" => |it| dims(&it[0])?.get(position(it)?).copied().map(Value::dim),
        "isDynamicDim" => |it| Some(dims(&it[0])?.get(position(it)?)?.is_none().into()),
        "getNumElements" => |it| Some(Value::Int(shaped(&it[0])?.shape.element_count()?.into())),
        "isScalable" => |it| Some((!shaped(&it[0])?.scalable.is_empty()).into()),
        "getScalableDims" => |it| {
            let vector = shaped(&it[0])?;
            let flags = (0..vector.shape.rank()?).map(|dim| vector.scalable.contains(&dim).into());
            Some(Value::List(flags.collect()))
        },
        "isStrided" => |it| {
            let memref = shaped(&it[0]).filter(|it| it.container == Container::MemRef)?;
            matches!(memref.layout, None | Some(Attribute::Strided(..))).then(|| true.into())
        },
        "getInputs" => |it| match it[0].ty()? {
            MlirType::Function(inputs, _) => Some(types(inputs)),
            _ => None,
        },
        "getResults" => |it| match it[0].ty() {
            Some(MlirType::Function(_, results)) => Some(types(results)),
            _ => values(it, Side::Output),
        },
        "getType" | "getTypes" => |it| match &it[0] {
            Value::List(items) => items
                .iter()
                .map(|it| it.type_of().map(Value::Type))
                .collect::<Option<_>>()
                .map(Value::List),
            Value::Type(MlirType::Tuple(items)) if it.len() == 1 => Some(types(items)),
            Value::Type(_) => None,
            one => one.type_of().map(Value::Type),
        },
        "getAbstractType" | "getAbstractAttribute" | "getStringRef" => |it| Some(it[0].clone()),
        _ => return None,
    })
}

/// `list[index]`
pub(super) fn index<'a>(arguments: &[Value<'a>]) -> Option<Value<'a>> {
    arguments[0].items()?.into_iter().nth(position(arguments)?)
}

/// What an attribute holds.
pub(super) fn unwrap<'a>(arguments: &[Value<'a>]) -> Option<Value<'a>> {
    match &arguments[0] {
        Value::Attr(Attribute::Type(ty)) => Some(Value::Type(ty.clone())),
        Value::Attr(Attribute::String(text)) => Some(Value::Text(text.clone())),
        Value::Attr(Attribute::Unit) => Some(true.into()),
        Value::Null => Some(Value::Null),
        other => other.int().map(Value::Int).or_else(|| other.items().map(Value::List)),
    }
}

fn of_attributes_and_lists(name: &str) -> Option<Function> {
    Some(match name {
        "getValue" | "getInt" | "getSInt" | "getUInt" | "getSExtValue" | "asArrayRef" => unwrap,
        "eq" => |it| it[0].equals(it.get(1)?).map(Into::into),
        "isNegative" => |it| Some((it[0].int()? < 0).into()),
        "isNonNegative" => |it| Some((it[0].int()? >= 0).into()),
        "isStrictlyPositive" => |it| Some((it[0].int()? > 0).into()),
        "isZero" => |it| Some((it[0].int()? == 0).into()),
        "isPowerOf2" => |it| Some(u128::try_from(it[0].int()?).ok()?.is_power_of_two().into()),
        "size" => |it| it[0].len().map(Into::into),
        "empty" => |it| Some((it[0].len()? == 0).into()),
        "front" => |it| it[0].items()?.into_iter().next(),
        "back" => |it| it[0].items()?.pop(),
        "getName" => |it| {
            let name = match &it[0] {
                Value::Op(op) => op.map_or("builtin.module", Op::full_name).into(),
                Value::Type(MlirType::Dialect(text)) | Value::Attr(Attribute::Opaque(text, _)) => {
                    dialect_parts(text).map_or("builtin".into(), |it| format!("{}.{}", it.0, it.1))
                }
                // The ODS reader compares this only with names in other dialects.
                Value::Type(_) | Value::Attr(_) => "builtin".into(),
                _ => return None,
            };
            Some(Value::Text(String::into_bytes(name).into()))
        },
        _ => return None,
    })
}

/// The operands or results of `$_op`.
fn values<'a>(arguments: &[Value<'a>], side: Side) -> Option<Value<'a>> {
    let Value::Subject(subject) = &arguments[0] else { return None };
    Some(Value::List(subject.types(side).iter().cloned().map(Value::Ssa).collect()))
}

fn placed<'a>(value: &Value<'a>) -> Option<Op<'a>> {
    match value {
        Value::Subject(subject) => subject.op,
        Value::Op(op) => *op,
        _ => None,
    }
}

fn of_ops(name: &str) -> Option<Function> {
    fn all<'a>(value: &Value<'a>, side: Side) -> Option<&'a [MlirType]> {
        if let Value::Subject(subject) = value { Some(subject.types(side)) } else { None }
    }
    Some(match name {
        "getOperands" => |it| values(it, Side::Input),
        "getOperand" => |it| all(&it[0], Side::Input)?.get(position(it)?).cloned().map(Value::Ssa),
        "getResult" => |it| all(&it[0], Side::Output)?.get(position(it)?).cloned().map(Value::Ssa),
        "getNumOperands" => |it| Some(all(&it[0], Side::Input)?.len().into()),
        "getNumResults" => |it| Some(all(&it[0], Side::Output)?.len().into()),
        "getOperandTypes" => |it| all(&it[0], Side::Input).map(types),
        "getResultTypes" => |it| all(&it[0], Side::Output).map(types),
        "getParentOp" => |it| Some(Value::Op(placed(&it[0])?.holder())),
        "getRegions" => |it| Some(Value::List(placed(&it[0])?.held().map(Value::Region).collect())),
        "getBlocks" | "getOperations" => |it| it[0].items().map(Value::List),
        "hasOneBlock" => |it| Some((it[0].len()? == 1).into()),
        _ => return None,
    })
}
