//! Dtypes, shapes and attr values, to and from their messages.

use crate::attr_value::{ListValue, Value};
use crate::{AttrValue, DataType, NameAttrList, TensorShapeProto, tensor_shape_proto};
use opsmith_model::{self as model, DType, Error, FuncRef, Real, Result, Shape, Tensor, bail};

/// What a reference dtype's number adds to that of its value's dtype.
const REF_OFFSET: i32 = 100;

/// The dtype that a `DataType` field holds. A reference dtype loses the reference.
pub fn dtype(number: i32) -> Result<DType> {
    match DType::from_number(if number > REF_OFFSET { number - REF_OFFSET } else { number }) {
        Some(dtype) => Ok(dtype),
        None if number == DataType::DtInvalid as i32 => bail!("the dtype is missing or DT_INVALID"),
        None => bail!("no dtype has the number {number}"),
    }
}

impl From<DType> for DataType {
    fn from(dtype: DType) -> Self {
        Self::try_from(dtype as i32).expect("dtypes are numbered as in `DataType`")
    }
}

impl TryFrom<DataType> for DType {
    type Error = Error;

    fn try_from(data_type: DataType) -> Result<Self> {
        dtype(data_type as i32)
    }
}

impl From<&Shape> for TensorShapeProto {
    fn from(shape: &Shape) -> Self {
        let dim = |dim: &model::Dim| tensor_shape_proto::Dim {
            size: dim.unwrap_or(-1),
            name: String::new(),
        };
        Self {
            dim: shape.dims().unwrap_or_default().iter().map(dim).collect(),
            unknown_rank: shape.rank().is_none(),
        }
    }
}

impl TryFrom<&TensorShapeProto> for Shape {
    type Error = Error;

    fn try_from(shape: &TensorShapeProto) -> Result<Self> {
        let size = |dim: &tensor_shape_proto::Dim| match dim.size {
            -1 => Ok(None),
            size @ 0.. => Ok(Some(size)),
            size => bail!("a dimension has size {size}; an unknown size is -1"),
        };
        match (shape.unknown_rank, shape.dim.is_empty()) {
            (true, true) => Ok(Self::UNKNOWN),
            (true, false) => bail!("a shape of unknown rank cannot list dimensions"),
            _ if shape.dim.len() > Tensor::MAX_RANK => {
                bail!("rank {} is past the limit of {}", shape.dim.len(), Tensor::MAX_RANK)
            }
            (false, _) => shape.dim.iter().map(size).collect(),
        }
    }
}

impl TryFrom<&NameAttrList> for FuncRef {
    type Error = Error;

    fn try_from(func: &NameAttrList) -> Result<Self> {
        let attrs = func.attr.iter().map(|(name, value)| Ok((name.clone(), value.try_into()?)));
        Ok(Self { name: func.name.clone(), attrs: attrs.collect::<Result<_>>()? })
    }
}

impl TryFrom<&FuncRef> for NameAttrList {
    type Error = Error;

    fn try_from(func: &FuncRef) -> Result<Self> {
        let attrs = func.attrs.iter().map(|(name, value)| Ok((name.clone(), value.try_into()?)));
        Ok(Self { name: func.name.clone(), attr: attrs.collect::<Result<_>>()? })
    }
}

impl TryFrom<&AttrValue> for model::AttrValue {
    type Error = Error;

    fn try_from(value: &AttrValue) -> Result<Self> {
        Ok(match &value.value {
            Some(Value::S(bytes)) => Self::String(bytes.as_slice().into()),
            Some(Value::I(int)) => Self::Int(*int),
            Some(Value::F(real)) => Self::Float(Real((*real).into())),
            Some(Value::B(flag)) => Self::Bool(*flag),
            Some(Value::Type(number)) => Self::Type(dtype(*number)?),
            Some(Value::Shape(shape)) => Self::Shape(Box::new(shape.try_into()?)),
            Some(Value::Tensor(tensor)) => Self::Tensor(Box::new(tensor.as_ref().try_into()?)),
            Some(Value::Func(func)) => Self::Func(Box::new(func.as_ref().try_into()?)),
            Some(Value::Placeholder(name)) => Self::Placeholder(name.clone()),
            Some(Value::List(list)) => Self::List(items(list)?),
            // Old graphs write an empty list as no value at all.
            None => Self::List(Vec::new()),
        })
    }
}

fn items(list: &ListValue) -> Result<Vec<model::AttrValue>> {
    use model::AttrValue as Item;
    (list.s.iter().map(|bytes| Ok(Item::String(bytes.as_slice().into()))))
        .chain(list.i.iter().map(|&int| Ok(Item::Int(int))))
        .chain(list.f.iter().map(|&real| Ok(Item::Float(Real(real.into())))))
        .chain(list.b.iter().map(|&flag| Ok(Item::Bool(flag))))
        .chain(list.r#type.iter().map(|&number| dtype(number).map(Item::Type)))
        .chain(list.shape.iter().map(|it| it.try_into().map(Box::new).map(Item::Shape)))
        .chain(list.tensor.iter().map(|it| it.try_into().map(Box::new).map(Item::Tensor)))
        .chain(list.func.iter().map(|it| it.try_into().map(Box::new).map(Item::Func)))
        .collect()
}

/// Fails on what TensorFlow has no form for: foreign text, and lists of lists or of mixed kinds.
impl TryFrom<&model::AttrValue> for AttrValue {
    type Error = Error;

    fn try_from(value: &model::AttrValue) -> Result<Self> {
        Ok(Self { value: Some(to_value(value)?) })
    }
}

fn to_value(value: &model::AttrValue) -> Result<Value> {
    use model::AttrValue as Item;
    Ok(match value {
        Item::String(text) => Value::S(text.to_vec()),
        Item::Int(int) => Value::I(*int),
        Item::Float(real) => Value::F(real.0 as f32),
        Item::Bool(flag) => Value::B(*flag),
        Item::Type(dtype) => Value::Type(*dtype as i32),
        Item::Shape(shape) => Value::Shape(shape.as_ref().into()),
        Item::Tensor(tensor) => Value::Tensor(Box::new(tensor.as_ref().into())),
        Item::Func(func) => Value::Func(Box::new(func.as_ref().try_into()?)),
        Item::Placeholder(name) => Value::Placeholder(name.clone()),
        Item::List(items) => Value::List(Box::new(to_list(items)?)),
        Item::Foreign(text) => bail!("TensorFlow has no attr value for `{text}`"),
    })
}

fn to_list(items: &[model::AttrValue]) -> Result<ListValue> {
    let mut list = ListValue::default();
    for item in items {
        if std::mem::discriminant(item) != std::mem::discriminant(&items[0]) {
            bail!("a TensorFlow list cannot hold both {} and {item}", items[0]);
        }
        match to_value(item)? {
            Value::S(bytes) => list.s.push(bytes),
            Value::I(int) => list.i.push(int),
            Value::F(real) => list.f.push(real),
            Value::B(flag) => list.b.push(flag),
            Value::Type(number) => list.r#type.push(number),
            Value::Shape(shape) => list.shape.push(shape),
            Value::Tensor(tensor) => list.tensor.push(*tensor),
            Value::Func(func) => list.func.push(*func),
            Value::List(_) | Value::Placeholder(_) => bail!("a TensorFlow list cannot hold {item}"),
        }
    }
    Ok(list)
}
