//! NumPy's arrays and archives, and the index of a checkpoint.
#![no_main]

use opsmith_fuzz::{file, shown};
use opsmith_proto::Checkpoint;
use runtime::npy;

/// This one module of the runtime, whose kernels would take most of the build.
#[path = "../../runtime/src"]
#[allow(unused)]
mod runtime {
    pub mod npy;
}

/// The variable that the shards in the scratch folder hold in parts.
const KEY: &str = "table/.ATTRIBUTES/VARIABLE_VALUE";

libfuzzer_sys::fuzz_target!(|content: &[u8]| match content {
    [0x93, ..] => drop(shown(npy::read(file("input.npy", content)))),
    [b'P', ..] => drop(shown(npy::read_npz(file("input.npz", content)))),
    _ => {
        let index = file("variables/variables.index", content);
        if let Some(mut checkpoint) = shown(Checkpoint::open(index.with_extension(""))) {
            shown(checkpoint.read(KEY.into(), ""));
            shown(checkpoint.verify_rest());
        }
    }
});
