//! Definitions and overlays in YAML.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| opsmith_fuzz::definitions("input.yaml", text));
