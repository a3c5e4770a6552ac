//! Define a tensor op once, and get its typed builder, shape function, verifier and a vectorized
//! kernel.
//!
//! ```
//! use opsmith::{Graph, Runtime, Tensor, of, op, tf};
//!
//! op! {
//!     dialect demo;
//!
//!     /// Gates `x` by a smooth function of `g`.
//!     SwiGlu<T: Float>(x: T, g: T; beta: float = 1.0) -> (y: T) { x * g * sigmoid(beta * g) }
//! }
//!
//! # fn main() -> opsmith::Result<()> {
//! let mut graph = Graph::new();
//! let x = tf::placeholder(of::<f32>()).shape([-1]).build(&mut graph)?;
//! let y = demo::swi_glu(x, x).beta(0.0).build(&mut graph)?;
//!
//! let session = Runtime::new().session(graph);
//! assert_eq!(session.feed(x, Tensor::from([2.0, 4.0])).fetch(y)?.data(), [2.0, 8.0]);
//! # Ok(())
//! # }
//! ```

pub use opsmith_ir as ir;
pub use opsmith_ir::{
    Context, DType, Dyn, Element, Error, ErrorKind, Float, Graph, Handle, Native, Registry, Result,
    SavedModel, Shape, Shaped, Tensor, Type, Value, bf16, f16, of,
};
pub use opsmith_macros::op;
pub use opsmith_model as model;
pub use opsmith_passes::{self as passes, control, gradients};
#[cfg(feature = "runtime")]
pub use opsmith_runtime::{self as runtime, Cpu, Eager, Runtime, Session, npy};

/// TensorFlow's ops: those that run here, and with the feature `catalogue` all others.
pub mod tf {
    pub use opsmith_catalogue::tf::DIALECT as CATALOGUE;
    #[cfg(feature = "catalogue")]
    pub use opsmith_catalogue::tf::*;
    pub use opsmith_generated::tf::*;
    // Both crates have these two.
    pub use opsmith_generated::tf::{DIALECT, dtypes};
}

pub use opsmith_generated::tf_executor;

#[cfg(all(doctest, feature = "runtime"))]
#[doc = include_str!("../README.md")]
struct Readme;
