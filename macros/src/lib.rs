//! The op! macro of opsmith.
