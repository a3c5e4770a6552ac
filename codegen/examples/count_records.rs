//! Evaluates many TableGen files with one loader: `count_records INCLUDE_DIR FILE.td...`.

use opsmith_codegen::tablegen::Loader;
use opsmith_syntax::Diagnostics;
use std::path::PathBuf;

fn main() -> Result<(), Diagnostics> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let mut loader = Loader::new(paths.next().as_slice());
    for file in paths {
        println!("{:7} {}", loader.evaluate(&file)?.defs().count(), file.display());
    }
    Ok(())
}
