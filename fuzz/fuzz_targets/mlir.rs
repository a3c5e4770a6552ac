//! Programs as MLIR text.
#![no_main]

use opsmith_fuzz::{file, program};

libfuzzer_sys::fuzz_target!(|text: &[u8]| program(&file("input.mlir", text)));
