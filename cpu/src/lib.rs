//! The vectorized, threaded numeric routines behind opsmith's runtime.
//!
//! This crate knows tensors and formulas, but no op or graph. Each routine is planned once for its
//! dtypes and shapes, and then runs on a [`Cpu`] any number of times. A run writes every element of
//! outputs that the caller has allocated, and its results do not depend on the number of threads.
//! Threads keep their working buffers, up to 64 MiB each, so a warm run allocates nothing.
//!
//! ```
//! use opsmith_cpu::{Cpu, Elementwise};
//! use opsmith_model::body::{Binary, Formula, Term};
//! use opsmith_model::{DType, Tensor};
//!
//! let mut formula = Formula::default();
//! let [x, y] = [0, 1].map(|input| formula.push(DType::F32, Term::Input(input)));
//! formula.outputs = vec![formula.push(DType::F32, Term::Binary(Binary::Add, x, y))];
//! let add = Elementwise::new(&formula, &[&[2, 2], &[2]], &[2, 2])?;
//!
//! let (x, y) = (Tensor::from([[1f32, 2.], [3., 4.]]), Tensor::<f32>::from([10., 20.]));
//! let mut outputs = [Tensor::zeros(DType::F32, &[2, 2])?];
//! add.run(&Cpu::default(), &[x.as_dyn(), y.as_dyn()], &mut outputs)?;
//! assert_eq!(outputs[0].elements::<f32>()?, [11., 22., 13., 24.]);
//! # Ok::<(), opsmith_model::Error>(())
//! ```

mod axes;
mod copy;
mod cpu;
mod elementwise;
mod gather;
mod math;
mod matmul;
mod memory;
mod operand;
mod pipeline;
mod pool;
mod reduce;
pub mod reference;
mod simd;
mod softmax;
mod view;
mod windows;

pub use copy::StridedCopy;
pub use cpu::Cpu;
pub use elementwise::Elementwise;
pub use gather::Gather;
pub use matmul::{Adjustment, Contraction, MatMul, Packed, Packing, Rhs};
pub use pipeline::{Loop, Pipeline, Read, Sequence, Work};
pub use reduce::{Reduce, Reduction};
pub use simd::Level;
pub use softmax::Softmax;
pub use view::View;
pub use windows::{Fold, Slide, Spread, Windows};
