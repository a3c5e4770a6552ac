//! Running programs, in opsmith, TensorFlow, XLA, ONNX Runtime and LiteRT.
//!
//! docs/benchmarks.md has the method, and the variables that select cases, peers and threads.

use crate::tools;
use anyhow::Result;
use std::process::Command;

const PEERS: [&str; 3] = ["onnxruntime==1.32.0", "tf2onnx==1.17.0", "ai-edge-litert==2.4.1"];

pub fn patterns() -> Result<()> {
    compare("patterns")
}

pub fn models() -> Result<()> {
    compare("models")
}

pub fn start_up() -> Result<()> {
    tools::run(script("bench_convert.py")?.arg("start-up"))?;
    tools::run(script("bench_start_up.py")?.arg(tools::opsmith()?))
}

fn compare(suite: &str) -> Result<()> {
    tools::run(script("bench_convert.py")?.arg(suite))?;
    let opsmith = tools::opsmith()?;
    tools::run(
        tools::cargo().args(["build", "--quiet", "--release", "--example", "limits"]).args([
            "--package",
            "opsmith-cli",
            "--package",
            "opsmith-cpu",
        ]),
    )?;
    let limits = opsmith.with_file_name("examples").join("limits");
    tools::run(script("bench.py")?.arg(suite).args([opsmith, limits]))
}

/// Each script takes the folder of converted cases first. It outlives a run, as converting is slow.
fn script(name: &str) -> Result<Command> {
    let mut command = tools::peer_script_with(name, &PEERS)?;
    command.arg(tools::target().join("bench"));
    Ok(command)
}
