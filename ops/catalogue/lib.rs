//! The TensorFlow ops that opsmith knows but does not run.
//!
//! Their definitions are always here. The feature `builders` adds their builders and views.

include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));
