//! GraphDefs, OpLists and SavedModels, in protobuf's binary and text formats.
#![no_main]

use opsmith_fuzz::{definitions, file, program};

libfuzzer_sys::fuzz_target!(|content: &[u8]| match content {
    // A SavedModel starts with its version, which is field 1 and a number.
    [8, ..] => program(file("saved_model.pb", content).parent().unwrap()),
    // The others start with a message in field 1.
    [10, ..] => {
        program(&file("input.pb", content));
        definitions("input.pb", content);
    }
    [b'o', ..] => definitions("input.pbtxt", content),
    _ => program(&file("input.pbtxt", content)),
});
