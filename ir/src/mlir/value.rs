//! MLIR's attributes to and from opsmith's attr values.
//!
//! An attribute becomes a plain value only if that value prints as the same attribute again.
//! Any other is [`AttrValue::Foreign`], so `1 : i32` is not taken for the `1 : i64` that is due.

use super::lexer::hex_byte;
use super::{Attribute, Dense, Lexer, MlirType, Name, Quoted, Scalar, Signedness};
use opsmith_model::ods::Predicate;
use opsmith_model::{AttrDef, AttrKind, AttrValue, DType, Error, FuncRef, Result, Shape, Tensor};
use opsmith_proto::{Implies, TensorProto, parse_text, to_line};
use std::collections::BTreeMap;

/// What TensorFlow puts before the text of a `TensorProto`.
const PROTO_PREFIX: &str = "tftensor$";

/// What an attr's declaration says of how its plain values are spelled.
struct Spelling {
    int: MlirType,
    float: MlirType,
    is_unit: bool,
    /// The type of the items, if a list is an `array<...>`.
    dense: Option<MlirType>,
}

impl Spelling {
    fn of(declared: Option<&AttrDef>) -> Self {
        let ods = declared.and_then(|it| it.ods.as_deref());
        let storage = ods.map_or("", |it| &it.storage);
        let dense = storage.strip_prefix("Dense").and_then(|it| it.strip_suffix("ArrayAttr"));
        let vector =
            storage.strip_prefix("::llvm::SmallVector<").and_then(|it| it.strip_suffix('>'));
        let dense = dense.or(vector).and_then(stored_type);
        let stated = (dense.clone().or_else(|| stored_type(storage)))
            .or_else(|| tested_type(&ods?.predicate));
        let (float, int) = match stated {
            Some(float @ MlirType::Float(..)) => (Some(float), None),
            int => (None, int),
        };
        let is_double = declared.is_some_and(|it| it.kind == AttrKind::Double);
        Self {
            int: int.unwrap_or(MlirType::I64),
            float: float.unwrap_or(if is_double { MlirType::F64 } else { MlirType::F32 }),
            is_unit: storage == "UnitAttr",
            dense,
        }
    }

    fn attribute(&self, value: &AttrValue) -> Result<Attribute> {
        let opaque = |text| Attribute::Opaque(text, None);
        Ok(match value {
            AttrValue::String(text) => Attribute::String(text.clone()),
            &AttrValue::Int(int) => {
                let scalar = Scalar::Int(int.into()).in_type(&self.int).map_err(Error::invalid)?;
                Attribute::Scalar(scalar, self.int.clone())
            }
            AttrValue::Float(real) => {
                Attribute::Scalar(Scalar::real(real.0, &self.float), self.float.clone())
            }
            AttrValue::Bool(true) if self.is_unit => Attribute::Unit,
            &AttrValue::Bool(flag) => Attribute::Scalar(Scalar::Int(flag.into()), MlirType::BOOL),
            &AttrValue::Type(dtype) => Attribute::Type(dtype.into()),
            AttrValue::Shape(shape) => opaque(format!("#tf_type.shape<{}>", shape_text(shape))),
            AttrValue::Tensor(tensor) => tensor_attribute(tensor),
            AttrValue::Func(func) if func.attrs.is_empty() => {
                Attribute::Symbol(vec![func.name.clone()])
            }
            AttrValue::Func(func) => {
                let entry = |(key, value): (&String, _)| {
                    Ok((key.clone(), Self::of(None).attribute(value)?))
                };
                let attrs =
                    Attribute::Dictionary(func.attrs.iter().map(entry).collect::<Result<_>>()?);
                opaque(format!("#tf_type.func<@{}, {attrs}>", Name(&func.name)))
            }
            AttrValue::List(items) => {
                let items =
                    items.iter().map(|it| self.attribute(it)).collect::<Result<Vec<_>>>()?;
                let dense = self.dense.as_ref().and_then(|ty| {
                    let scalar = |item: &Attribute| match item {
                        Attribute::Scalar(scalar, own) if own == ty => Some(scalar.clone()),
                        _ => None,
                    };
                    Some(Attribute::DenseArray(
                        ty.clone(),
                        items.iter().map(scalar).collect::<Option<_>>()?,
                    ))
                });
                dense.unwrap_or(Attribute::Array(items))
            }
            AttrValue::Placeholder(name) => {
                opaque(format!("#tf_type.placeholder<{}>", Quoted(name.as_bytes())))
            }
            AttrValue::Foreign(text) => text.parse()?,
        })
    }

    /// The plain value, if there is one that loses nothing.
    fn value(&self, attribute: &Attribute, lexer: &mut Lexer) -> Option<AttrValue> {
        Some(match attribute {
            Attribute::Unit if self.is_unit => true.into(),
            Attribute::Scalar(scalar, ty) => self.number(scalar, ty)?,
            Attribute::String(text) => text.clone().into(),
            Attribute::Type(ty) => ty.dtype().filter(|&it| MlirType::from(it) == *ty)?.into(),
            Attribute::Symbol(path) if path.len() == 1 => FuncRef::from(&*path[0]).into(),
            Attribute::Array(items) if self.dense.is_none() => {
                items.iter().map(|it| self.value(it, lexer)).collect::<Option<_>>()?
            }
            Attribute::DenseArray(ty, items) if self.dense.as_ref() == Some(ty) => {
                items.iter().map(|it| self.number(it, ty)).collect::<Option<_>>()?
            }
            Attribute::Dense(dense) => {
                dense.count_implied(&mut lexer.implied).ok()?;
                dense.to_tensor()?.into()
            }
            Attribute::Opaque(text, _) if text.starts_with("#tf_type") => {
                let read = |inner: &mut Lexer| read_tensorflow(inner, lexer);
                Lexer::whole(&text["#tf_type".len()..], read).ok()?
            }
            _ => return None,
        })
    }

    fn number(&self, scalar: &Scalar, ty: &MlirType) -> Option<AttrValue> {
        match *scalar {
            Scalar::Int(int) if *ty == MlirType::BOOL && !self.is_unit => Some((int != 0).into()),
            Scalar::Int(int) if *ty == self.int => i64::try_from(int).ok().map(Into::into),
            _ => scalar.to_f64(ty).filter(|_| *ty == self.float).map(Into::into),
        }
    }
}

/// The type that a C++ scalar type, or the middle of `DenseI32ArrayAttr`, is stored as.
fn stored_type(name: &str) -> Option<MlirType> {
    match name {
        "Bool" => Some(MlirType::BOOL),
        "int" | "unsigned" => Some(MlirType::signless(32)),
        _ => match name.trim_start_matches('u').strip_prefix("int") {
            Some(width) => Some(MlirType::signless(width.strip_suffix("_t")?.parse().ok()?)),
            None => MlirType::from_word(&name.to_lowercase()),
        },
    }
}

/// The first scalar type that a predicate tests for.
fn tested_type(predicate: &Predicate) -> Option<MlirType> {
    const TESTS: [(&str, Signedness); 4] = [
        (".isSignlessInteger(", Signedness::Signless),
        (".isInteger(", Signedness::Signless),
        (".isSignedInteger(", Signedness::Signed),
        (".isUnsignedInteger(", Signedness::Unsigned),
    ];
    let cpp = match predicate {
        Predicate::Cpp(cpp) => cpp,
        Predicate::All(parts) | Predicate::Any(parts) => return parts.iter().find_map(tested_type),
        Predicate::Not(_) => return None,
    };
    let between = |before, after| Some(cpp.split_once(before)?.1.split_once(after)?.0);
    let int = |(test, sign)| Some(MlirType::Integer(sign, between(test, ')')?.parse().ok()?));
    (TESTS.into_iter().find_map(int))
        .or_else(|| MlirType::from_word(&format!("f{}", between(".isF", '(')?)))
        .or_else(|| cpp.contains("IndexType>").then_some(MlirType::Index))
}

fn shape_text(shape: &Shape) -> String {
    let Some(dims) = shape.dims() else { return "*".into() };
    let dims = dims.iter().map(|dim| dim.map_or("?".into(), |size| size.to_string()));
    dims.collect::<Vec<_>>().join("x")
}

fn tensor_attribute(tensor: &Tensor) -> Attribute {
    let dense = Dense::from_tensor(tensor);
    if !DType::QUANTIZED.contains(&tensor.dtype()) {
        return Attribute::Dense(dense.into());
    }
    let text = format!("{PROTO_PREFIX}{}", to_line(&TensorProto::from(tensor)));
    let hex: String = text.bytes().map(|byte| format!("{byte:02X}")).collect();
    Attribute::Opaque(format!("#tf_type<tensor_proto : \"0x{hex}\">"), Some(dense.ty.into()))
}

/// Reads what follows `#tf_type`. `outer` reads the text that the attribute came from.
fn read_tensorflow(lexer: &mut Lexer, outer: &mut Lexer) -> Result<AttrValue> {
    let value = if lexer.eat(".shape<") {
        let mut dims = (!lexer.eat("*")).then(Vec::new);
        while let Some(dims) =
            dims.as_mut().filter(|it| !lexer.sees(">") && (it.is_empty() || lexer.eat("x")))
        {
            dims.push(if lexer.eat("?") { None } else { Some(lexer.natural()?) });
        }
        Shape::from(dims).into()
    } else if lexer.eat(".placeholder<") {
        AttrValue::Placeholder(lexer.name()?)
    } else if lexer.eat(".func<") {
        let name = lexer.symbol()?;
        lexer.expect(",")?;
        let mut attrs = BTreeMap::new();
        for (key, attribute) in Attribute::read_entries(lexer)? {
            attrs.insert(key, outer.nested(|outer| Ok(attribute.to_value(None, outer)))?);
        }
        FuncRef { name, attrs }.into()
    } else {
        lexer.expect("<tensor_proto").and_then(|()| lexer.expect(":"))?;
        let hex = lexer.string()?;
        let bytes = hex.strip_prefix(b"0x").and_then(|it| it.chunks(2).map(hex_byte).collect());
        let text = bytes.and_then(|it| String::from_utf8(it).ok()).unwrap_or_default();
        let text = text.strip_prefix(PROTO_PREFIX).ok_or_else(|| lexer.expected("a tensor"))?;
        let tensor = parse_text::<TensorProto>(text)?;
        tensor.count_implied(&mut outer.implied)?;
        Tensor::try_from(&tensor)?.into()
    };
    lexer.expect(">").map(|()| value)
}

impl Attribute {
    /// How MLIR spells a value of the attr that is `declared`; `None` if by leaving it out.
    pub fn of(value: &AttrValue, declared: Option<&AttrDef>) -> Result<Option<Self>> {
        let spelling = Spelling::of(declared);
        let is_absent = spelling.is_unit && *value == AttrValue::Bool(false);
        (!is_absent).then(|| spelling.attribute(value)).transpose()
    }

    /// The value that this gives the attr that is `declared`. `lexer` is where it was read.
    pub fn to_value(&self, declared: Option<&AttrDef>, lexer: &mut Lexer) -> AttrValue {
        let plain = Spelling::of(declared).value(self, lexer);
        plain.unwrap_or_else(|| AttrValue::Foreign(self.to_string()))
    }
}
