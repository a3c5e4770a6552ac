//! TensorFlow's protocol buffers, to and from the opsmith model.
//!
//! The messages convert to and from the model's dtypes, shapes, tensors and attr values with
//! [`From`] and [`TryFrom`].
//!
//! ```
//! use opsmith_model::Tensor;
//! use opsmith_proto::{TensorProto, parse_text};
//!
//! let text = "dtype: DT_INT32 tensor_shape { dim { size: 3 } } int_val: [9, -4]";
//! let tensor = Tensor::try_from(&parse_text::<TensorProto>(text)?)?;
//! assert_eq!(tensor.elements::<i32>()?, [9, -4, -4]);
//! # Ok::<(), opsmith_model::Error>(())
//! ```

mod checkpoint;
mod implied;
mod node;
mod tensor;
#[cfg(test)]
mod tests;
mod text;
mod value;

#[allow(missing_docs, clippy::large_enum_variant)]
mod messages {
    include!(concat!(env!("OUT_DIR"), "/tensorflow.rs"));
}

pub use checkpoint::Checkpoint;
pub use implied::Implies;
pub use messages::*;
pub use prost::bytes::Bytes;
pub use text::{TextError, parse_text, to_line, to_text};
pub use value::dtype;

use opsmith_model::{Error, Result};

/// One of this crate's messages.
pub trait Message: prost::Name + Default {}

impl<M: prost::Name + Default> Message for M {}

/// Reads the binary format. Each `tensor_content` is a view of `bytes`, not a copy.
pub fn decode<M: Message>(bytes: Bytes) -> Result<M> {
    M::decode(bytes)
        .map_err(|error| Error::invalid(error).within(format!("not a valid {}", M::NAME)))
}

/// Writes the binary format. Equal messages give equal bytes.
pub fn encode(message: &impl Message) -> Vec<u8> {
    message.encode_to_vec()
}
