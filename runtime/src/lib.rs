//! The vectorized CPU runtime of opsmith.
