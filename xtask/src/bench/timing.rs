//! Timing whole processes beside a peer's.

use anyhow::{Result, ensure};
use std::process::{Command, Stdio};
use std::time::Instant;

const ROUNDS: usize = 5;

/// The end of a table's header, after the peer's column.
pub const HEADER: &str = "| opsmith | Speed-up |\n|---|--:|--:|--:|";

/// Prints the best seconds of each side, timed in turns.
pub fn row(
    what: &str,
    peer: impl Fn() -> Result<f64>,
    ours: impl Fn() -> Result<f64>,
) -> Result<()> {
    let (mut theirs, mut own) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..ROUNDS {
        (theirs, own) = (theirs.min(peer()?), own.min(ours()?));
    }
    println!("| {what} | {:.0} | {:.0} | {:.1}x |", theirs * 1e3, own * 1e3, theirs / own);
    Ok(())
}

pub fn seconds(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(start.elapsed().as_secs_f64())
}
