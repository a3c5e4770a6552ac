//! TableGen, and ODS on top of it.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    if !opsmith_fuzz::may_leave_folder(text) {
        opsmith_fuzz::definitions("input.td", text);
    }
});
