//! The vectorized CPU runtime of opsmith.
//!
//! A [`Runtime`] holds kernels and threads. It gives a [`Session`] to run a graph, and an
//! [`Eager`] to run ops one at a time.

mod actions;
mod buffers;
mod composite;
mod coverage;
mod eager;
mod folding;
mod kernels;
mod lacks;
pub mod npy;
mod plan;
pub mod probe;
mod routines;
mod runtime;
mod session;
mod task;

pub use coverage::Coverage;
pub use eager::Eager;
pub use opsmith_cpu::{Cpu, Level};
pub use opsmith_ir as ir;
pub use runtime::Runtime;
pub use session::{Profile, Run, Session};

/// The shape of a concrete tensor.
type Sizes = smallvec::SmallVec<[usize; 4]>;
