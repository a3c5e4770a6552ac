//! The vectorized CPU runtime of opsmith.

pub mod npy;
