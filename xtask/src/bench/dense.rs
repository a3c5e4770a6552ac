//! Frozen Keras stacks of Dense layers, in `opsmith run` and in TensorFlow.

use crate::tools;
use anyhow::Result;

const THREADS: &str = "2";

/// `SEED` in the environment draws another second set of sizes.
pub fn run() -> Result<()> {
    let (opsmith, folder) = (tools::opsmith()?, tools::scratch("bench-dense")?);
    let seed = std::env::var("SEED").unwrap_or("1".into());
    tools::run(tools::peer_script("dense_bench.py")?.args([opsmith, folder]).args([THREADS, &seed]))
}
