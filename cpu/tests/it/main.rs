//! Checks every routine against plain scalar code, at each SIMD level of this machine.

mod accuracy;
mod allocation;
mod copy;
mod elementwise;
mod matmul;
mod pipeline;
mod products;
mod reduce;
mod softmax;
mod support;
mod threads;
mod windows;
