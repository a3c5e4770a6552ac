//! The ops of `audio_ops.cc`: what `opsmith gen` wrote, with its three stubs filled in.

pub mod ops;
