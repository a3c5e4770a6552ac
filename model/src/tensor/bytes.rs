//! Tensors as bytes, and so in serialised definitions.

use super::Tensor;
use crate::attr::Escaped;
use crate::element::Storage;
use crate::{BString, DType, Element, Result, bail, ensure, with_element};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::sync::Arc;

const _: () = assert!(cfg!(target_endian = "little"), "tensor bytes are little-endian");

impl<T: Element> Tensor<T> {
    /// The elements as little-endian bytes. A tensor of strings has none.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        with_element!(self.dtype(), plain U => {
            bytemuck::cast_slice(self.elements::<U>().unwrap_or_default())
        }, _ => match &*self.0.storage {
            Storage::Raw(bytes) => &bytes[self.0.range.clone()],
            _ => &[],
        })
    }

    pub(super) fn strings(&self) -> &[BString] {
        if self.dtype() == DType::String { self.elements().unwrap_or_default() } else { &[] }
    }
}

impl Tensor {
    /// The elements as bytes, to change. They are copied first if another tensor shares them.
    /// Fails for `bool` and strings, whose elements are not just any bytes.
    #[inline]
    pub fn bytes_mut(&mut self) -> Result<&mut [u8]> {
        let dtype = self.dtype();
        with_element!(dtype, number U => self.elements_mut::<U>().map(bytemuck::cast_slice_mut), _ => {
            if !self.is_unique() {
                *self = Self::from_bytes(dtype, self.shape(), self.bytes())?;
            }
            match Arc::get_mut(&mut self.0.storage) {
                Some(Storage::Raw(raw)) => Ok(&mut raw[self.0.range.clone()]),
                _ => bail!("a {dtype} tensor cannot be changed as plain bytes"),
            }
        })
    }

    /// A tensor from the little-endian bytes of its elements.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        ensure!(dtype.size() > 0, "a {dtype} tensor cannot be made from plain bytes");
        let size = Self::checked_len(dtype, shape)? * dtype.size();
        ensure!(bytes.len() == size, "{dtype}{shape:?} takes {size} bytes, not {}", bytes.len());
        let mut tensor = Self::zeros(dtype, shape)?;
        if dtype == DType::Bool {
            let flags = tensor.elements_mut::<bool>()?;
            flags.iter_mut().zip(bytes).for_each(|(flag, &byte)| *flag = byte != 0);
        } else {
            tensor.bytes_mut()?.copy_from_slice(bytes);
        }
        Ok(tensor)
    }
}

#[derive(Serialize, Deserialize)]
struct Portable {
    dtype: DType,
    shape: Vec<usize>,
    /// One item for each string, or one for all plain bytes.
    data: Vec<Escaped>,
}

impl Serialize for Tensor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let data = match self.dtype() {
            DType::String => self.strings().iter().cloned().map(Escaped).collect(),
            _ => vec![Escaped(self.bytes().into())],
        };
        Portable { dtype: self.dtype(), shape: self.shape().into(), data }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Tensor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Portable { dtype, shape, data } = Portable::deserialize(deserializer)?;
        let data: Vec<BString> = data.into_iter().map(|item| item.0).collect();
        match dtype {
            DType::String => Tensor::new(shape, data).map(Tensor::into_dyn),
            _ => Self::from_bytes(dtype, &shape, &bstr::concat(data)),
        }
        .map_err(de::Error::custom)
    }
}
