//! Large GraphDefs, in `opsmith verify` and in TensorFlow's import.

use crate::tools;
use anyhow::Result;

pub fn run() -> Result<()> {
    let (opsmith, folder) = (tools::opsmith()?, tools::scratch("bench-loading")?);
    tools::run(tools::peer_script("load_bench.py")?.args([opsmith, folder]))
}
