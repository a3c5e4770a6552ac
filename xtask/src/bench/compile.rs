//! What generated code costs its users to compile.

use super::timing::seconds;
use crate::tools;
use crate::user_crate::UserCrate;
use anyhow::Result;
use std::fs;

const OPS: usize = 100;

pub fn run() -> Result<()> {
    let user = UserCrate::new("block")?;
    let check = |ops: usize| {
        let op = |at| {
            format!(
                "/// Gates `x`.\nGate{at}<T: Float>(x: T[..a], g: T[..b]; beta: float = {at}.0) \
                 -> (y: T[..broadcast(a, b)]) {{ x * g * sigmoid(beta * g) }}\n"
            )
        };
        let ops: String = (0..ops).map(op).collect();
        let code = format!("//! Ops.\nopsmith::op! {{ dialect demo; {ops} }}");
        fs::write(user.folder.join("src/lib.rs"), code)?;
        seconds(user.cargo().arg("check").env("CARGO_INCREMENTAL", "0"))
    };
    check(0)?;
    println!("An op! block of {OPS} ops adds {:.2} s to cargo check.", check(OPS)? - check(0)?);

    let catalogue = ["--package", "opsmith-catalogue"];
    let build =
        || seconds(tools::cargo().args(["build", "--features", "builders"]).args(catalogue));
    build()?;
    seconds(tools::cargo().arg("clean").args(catalogue))?;
    println!("A debug build of the catalogue's builders takes {:.1} s.", build()?);
    Ok(())
}
