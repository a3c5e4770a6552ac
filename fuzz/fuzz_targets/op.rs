//! The `op!` language, with the `REGISTER_OP` chains that can be pasted into it.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| opsmith_fuzz::definitions("input.op", text));
