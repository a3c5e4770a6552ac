//! Ops on their own: kernels beside TensorFlow's, and bodies beside hand-written SIMD.

use crate::tools;
use anyhow::Result;

pub fn kernels() -> Result<()> {
    let (opsmith, folder) = (tools::opsmith()?, tools::scratch("bench-kernels")?);
    tools::run(tools::peer_script("bench_kernels.py")?.args([folder, opsmith]))
}

pub fn formulas() -> Result<()> {
    tools::run(tools::cargo().args([
        "bench",
        "--quiet",
        "--package",
        "opsmith",
        "--bench",
        "formulas",
    ]))
}
