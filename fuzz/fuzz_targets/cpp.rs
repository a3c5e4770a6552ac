//! The C++ preprocessor, `REGISTER_OP` chains, and the specs in their strings.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    if !opsmith_fuzz::may_leave_folder(text) {
        opsmith_fuzz::definitions("input.cc", text);
    }
});
