//! Expands this folder's `.op` files as one `op!` block.

use opsmith_syntax::expand::{Extent, Paths, block_in};
use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=.");
    let mut block = String::new();
    for entry in fs::read_dir(".")? {
        let path = entry?.path();
        if path.extension().is_some_and(|suffix| suffix == "op") {
            block += &fs::read_to_string(path)?;
        }
    }
    let extent = if cfg!(feature = "builders") { Extent::Builder } else { Extent::Definition };
    let paths = Paths { ir: syn::parse_quote!(opsmith_ir), tf: None };
    let code = block_in(block.parse()?, &paths, extent);
    // Clippy searches a line for each item on it, so one line of all the code would take minutes.
    let lines = code.to_string().replace("# [doc", "\n# [doc");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("catalogue.rs"), lines)?)
}
