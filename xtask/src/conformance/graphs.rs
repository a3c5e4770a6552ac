//! Whole programs, from TensorFlow to opsmith and back.

use crate::tools;
use anyhow::Result;

/// Frozen Keras stacks of Dense layers give TensorFlow's values in `opsmith run`.
pub fn dense() -> Result<()> {
    let (opsmith, folder) = (tools::opsmith()?, tools::scratch("dense")?);
    tools::run(tools::peer_script("dense_check.py")?.args([opsmith, folder]))
}

/// TensorFlow imports graphs that were built in Rust.
pub fn export() -> Result<()> {
    let folder = tools::scratch("export")?;
    tools::run(tools::cargo().args(["run", "--quiet", "--example", "export"]).arg(&folder))?;
    tools::run(tools::peer_script("import_graphs.py")?.arg(folder))
}

/// Shapes through calls, branches, loops and handles are right, and say all that TensorFlow's do.
pub fn shapes() -> Result<()> {
    let (opsmith, folder) = (tools::opsmith()?, tools::scratch("program-shapes")?);
    tools::run(tools::peer_script("program_shapes.py")?.args([opsmith, folder]))
}
