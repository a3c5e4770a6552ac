//! NumPy's arrays in every layout, through `opsmith run` and back to NumPy.

use crate::tools::{opsmith, peer_script, run, scratch};
use anyhow::Result;
use std::process::Command;

pub fn check() -> Result<()> {
    let folder = scratch("arrays")?;
    run(peer_script("arrays.py")?.arg("write").arg(&folder))?;
    let names = (0..).map(|number| format!("a{number}"));
    let names: Vec<_> = names.take_while(|it| folder.join(format!("{it}.npy")).exists()).collect();
    let mut command = Command::new(opsmith()?);
    command.current_dir(&folder).args(["run", "graph.pb", "-o", "fetched.npz"]);
    for name in &names {
        command.args([format!("--feed={name}={name}.npy"), format!("--fetch={name}:0")]);
    }
    run(&mut command)?;
    run(peer_script("arrays.py")?.arg("check").arg(&folder))?;
    println!("{} arrays keep their dtype, shape and values", names.len());
    Ok(())
}
