//! Tensors, to and from `TensorProto`.

use crate::{Bytes, Implies, TensorProto, dtype};
use opsmith_model::input::Implied;
use opsmith_model::words::count;
use opsmith_model::{
    BString, DType, Error, Native, Result, Shape, Tensor, bail, bf16, ensure, f16,
};

impl TryFrom<&TensorProto> for Tensor {
    type Error = Error;

    fn try_from(proto: &TensorProto) -> Result<Self> {
        let dtype = dtype(proto.dtype)?;
        let shape = proto.tensor_shape.as_ref().map_or(Ok(Shape::scalar()), Shape::try_from)?;
        let Some(shape) = shape.sizes() else {
            bail!("a tensor's shape must be fully known, but is {shape}");
        };
        let len = Tensor::checked_len(dtype, &shape)?;
        proto.count_implied(&mut Implied::default())?;
        match (dtype, &proto.tensor_content[..]) {
            (_, []) => Listed { dtype, shape: &shape, len }.read(proto),
            (DType::String, content) => Ok(Tensor::new(shape, strings(content, len)?)?.into_dyn()),
            (_, content) => Tensor::from_bytes(dtype, &shape, content),
        }
    }
}

/// Splits the `tensor_content` of strings: all lengths as varints, then all bytes.
fn strings(mut content: &[u8], len: usize) -> Result<Vec<BString>> {
    let damaged = || Error::invalid(format!("tensor_content is not {}", count(len, "string")));
    let sizes = (0..len).map(|_| prost::decode_length_delimiter(&mut content).ok());
    let sizes: Vec<_> = sizes.collect::<Option<_>>().ok_or_else(damaged)?;
    let strings = sizes.into_iter().map(|size| content.split_off(..size).map(BString::from));
    strings.collect::<Option<_>>().filter(|_| content.is_empty()).ok_or_else(damaged)
}

/// A tensor whose elements are listed in the field for its dtype. The last one listed fills the
/// rest, and an empty list means zeros.
struct Listed<'a> {
    dtype: DType,
    shape: &'a [usize],
    len: usize,
}

impl Listed<'_> {
    fn read(&self, proto: &TensorProto) -> Result<Tensor> {
        use DType::*;
        let ints = &proto.int_val;
        match self.dtype {
            F32 => self.native(&proto.float_val, |&it| it),
            F64 => self.native(&proto.double_val, |&it| it),
            F16 => self.native(&proto.half_val, |&it| f16::from_bits(it as u16)),
            BF16 => self.native(&proto.half_val, |&it| bf16::from_bits(it as u16)),
            I8 => self.native(ints, |&it| it as i8),
            I16 => self.native(ints, |&it| it as i16),
            I32 => self.native(ints, |&it| it),
            I64 => self.native(&proto.int64_val, |&it| it),
            U8 => self.native(ints, |&it| it as u8),
            U16 => self.native(ints, |&it| it as u16),
            U32 => self.native(&proto.uint32_val, |&it| it),
            U64 => self.native(&proto.uint64_val, |&it| it),
            Bool => self.native(&proto.bool_val, |&it| it),
            String => self.native(&proto.string_val, |it| BString::from(it.as_slice())),
            Complex64 => self.raw(proto.scomplex_val.iter().flat_map(|it| it.to_le_bytes())),
            Complex128 => self.raw(proto.dcomplex_val.iter().flat_map(|it| it.to_le_bytes())),
            QI8 | QU8 | QI16 | QU16 | QI32 | I4 | U4 | I2 | U2 => self.raw(
                ints.iter().flat_map(|it| it.to_le_bytes().into_iter().take(self.dtype.size())),
            ),
            F8E5M2 | F8E4M3FN | F8E4M3FNUZ | F8E4M3B11FNUZ | F8E5M2FNUZ | F4E2M1FN => {
                self.raw(proto.float8_val.iter().copied())
            }
            Resource | Variant => Err(Error::not_implemented(format!("{} constants", self.dtype))),
        }
    }

    fn admit(&self, listed: usize) -> Result<()> {
        let Self { dtype, shape, len } = self;
        ensure!(
            listed <= *len,
            "{dtype}{shape:?} holds {}, but lists {listed}",
            count(*len, "value")
        );
        Ok(())
    }

    fn native<V, T: Native>(&self, values: &[V], element: impl Fn(&V) -> T) -> Result<Tensor> {
        self.admit(values.len())?;
        let mut tensor = Tensor::zeros(self.dtype, self.shape)?;
        let (listed, rest) = tensor.elements_mut::<T>()?.split_at_mut(values.len());
        listed.iter_mut().zip(values).for_each(|(slot, value)| *slot = element(value));
        if let Some(last) = listed.last() {
            rest.fill(last.clone());
        }
        Ok(tensor)
    }

    fn raw(&self, bytes: impl Iterator<Item = u8>) -> Result<Tensor> {
        let (bytes, size) = (bytes.collect::<Vec<_>>(), self.dtype.size());
        ensure!(bytes.len() % size == 0, "a complex value lacks its imaginary part");
        self.admit(bytes.len() / size)?;
        let mut tensor = Tensor::zeros(self.dtype, self.shape)?;
        let (listed, rest) = tensor.bytes_mut()?.split_at_mut(bytes.len());
        listed.copy_from_slice(&bytes);
        if let Some(last) = bytes.rchunks(size).next() {
            rest.chunks_exact_mut(size).for_each(|slot| slot.copy_from_slice(last));
        }
        Ok(tensor)
    }
}

/// Strings and a few numbers are listed, so that people can read them; the rest is packed.
impl From<&Tensor> for TensorProto {
    fn from(tensor: &Tensor) -> Self {
        use DType::*;
        const FEW: usize = 8;
        fn listed<T: Native + Into<V>, V>(tensor: &Tensor) -> Vec<V> {
            tensor.elements::<T>().unwrap_or_default().iter().cloned().map(T::into).collect()
        }
        let mut proto = Self {
            dtype: tensor.dtype() as i32,
            tensor_shape: Some((&Shape::of(tensor.shape())).into()),
            ..Self::default()
        };
        match (tensor.dtype(), tensor.len()) {
            (String, _) => proto.string_val = listed::<BString, _>(tensor),
            (F32, ..=FEW) => proto.float_val = listed::<f32, _>(tensor),
            (F64, ..=FEW) => proto.double_val = listed::<f64, _>(tensor),
            (U8, ..=FEW) => proto.int_val = listed::<u8, _>(tensor),
            (I32, ..=FEW) => proto.int_val = listed::<i32, _>(tensor),
            (I64, ..=FEW) => proto.int64_val = listed::<i64, _>(tensor),
            (Bool, ..=FEW) => proto.bool_val = listed::<bool, _>(tensor),
            _ => proto.tensor_content = Bytes::copy_from_slice(tensor.bytes()),
        }
        proto
    }
}
