//! Each pass at two sizes, and a pipeline beside TensorFlow's.

use crate::tools;
use anyhow::Result;

pub fn run() -> Result<()> {
    let (opsmith, folder) = (tools::opsmith()?, tools::scratch("bench-passes")?);
    tools::run(tools::peer_script("passes_bench.py")?.args([opsmith, folder]))
}
