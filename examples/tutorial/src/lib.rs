//! The ops that `ops/` defines.

pub mod ops;

pub use ops::my_ops::*;

/// A runtime with this crate's kernels beside the built-in ones.
pub fn runtime() -> opsmith::Result<opsmith::Runtime> {
    let mut runtime = opsmith::Runtime::new();
    ops::kernels::register(&mut runtime)?;
    Ok(runtime)
}
