//! The default of a `tensor` attr: TensorFlow's `TensorProto` message.

use super::flaw::Result;
use super::{default, text::Value};
use opsmith_model::{BString, DType, Shape, Tensor};
use std::collections::BTreeMap;

/// The most elements that a default may have beyond those that it lists. Each 16 bytes of a string
/// count as one.
const MAX_IMPLIED: usize = 1 << 16;

/// Turns one value of a field into little-endian bytes.
type Encode = fn(&Value<'_>) -> Result<Vec<u8>>;

const FIELDS: [(&str, Encode); 11] = [
    ("float_val", |it| Ok(it.float::<f32>()?.to_le_bytes().into())),
    ("double_val", |it| Ok(it.float::<f64>()?.to_le_bytes().into())),
    ("scomplex_val", |it| Ok(it.float::<f32>()?.to_le_bytes().into())),
    ("dcomplex_val", |it| Ok(it.float::<f64>()?.to_le_bytes().into())),
    ("half_val", |it| Ok(it.integer::<i32>()?.to_le_bytes().into())),
    ("int_val", |it| Ok(it.integer::<i32>()?.to_le_bytes().into())),
    ("int64_val", |it| Ok(it.integer::<i64>()?.to_le_bytes().into())),
    ("uint32_val", |it| Ok(it.integer::<u32>()?.to_le_bytes().into())),
    ("uint64_val", |it| Ok(it.integer::<u64>()?.to_le_bytes().into())),
    ("bool_val", |it| Ok(vec![it.bool()?.into()])),
    ("string_val", |it| it.bytes()),
];

/// The field that lists elements of `dtype`.
pub(super) fn field(dtype: DType) -> &'static str {
    use DType::*;
    match dtype {
        F32 => "float_val",
        F64 => "double_val",
        Complex64 => "scomplex_val",
        Complex128 => "dcomplex_val",
        F16 | BF16 => "half_val",
        I64 => "int64_val",
        U32 => "uint32_val",
        U64 => "uint64_val",
        Bool => "bool_val",
        String => "string_val",
        F8E5M2 | F8E4M3FN | F8E4M3FNUZ | F8E4M3B11FNUZ | F8E5M2FNUZ | F4E2M1FN => "float8_val",
        _ => "int_val",
    }
}

/// The tensor that a message describes, if it does describe one.
pub(super) fn read(value: &Value<'_>) -> Result<Option<Tensor>> {
    let once = ["dtype", "tensor_shape", "version_number", "tensor_content", "float8_val"];
    let message = value.message(&once, &FIELDS.map(|(name, _)| name))?;
    message.get("version_number", Value::integer::<i32>)?;
    let dtype = message.get("dtype", default::dtype)?.flatten();
    let shape = message.get("tensor_shape", default::shape)?.unwrap_or(Some(Shape::scalar()));
    let content = message.get("tensor_content", Value::bytes)?.unwrap_or_default();
    let packed = message.get("float8_val", Value::bytes)?.unwrap_or_default();
    let mut lists = BTreeMap::from([("float8_val", packed.chunks(1).map(Vec::from).collect())]);
    for (name, encode) in FIELDS {
        lists.insert(name, message.all(name).map(encode).collect::<Result<Vec<_>>>()?);
    }

    let Some((dtype, shape)) = dtype.zip(shape.and_then(|it| it.sizes())) else { return Ok(None) };
    if !content.is_empty() {
        return Ok(Tensor::from_bytes(dtype, &shape, &content).ok());
    }
    let parts = if DType::COMPLEX.contains(&dtype) { 2 } else { 1 };
    let values = &lists[field(dtype)];
    let len = Tensor::checked_len(dtype, &shape).ok();
    let Some(len) = len.filter(|len| values.len() % parts == 0 && values.len() / parts <= *len)
    else {
        return Ok(None);
    };
    let weight = values.last().map_or(0, Vec::len).div_ceil(16).max(1);
    if len > values.len() + MAX_IMPLIED / weight {
        return Err(value
            .flaw(format!("this tensor is past the limit of {MAX_IMPLIED} implied elements"))
            .help("make it an input"));
    }
    let mut elements: Vec<_> = values.chunks(parts).map(<[_]>::concat).collect();
    // The last element fills the rest.
    elements.resize(len, elements.last().cloned().unwrap_or_else(|| vec![0; dtype.size()]));
    if dtype == DType::String {
        let strings: Vec<_> = elements.into_iter().map(BString::from).collect();
        return Ok(Tensor::new(shape, strings).map(Tensor::into_dyn).ok());
    }
    let bytes: Vec<u8> = elements.iter().flat_map(|it| &it[..dtype.size()]).copied().collect();
    Ok(Tensor::from_bytes(dtype, &shape, &bytes).ok())
}
