//! One step of training the network of `examples/train.rs`, here and in TensorFlow.

use crate::conformance::gradients::example;
use crate::tools::{opsmith, output, peer_script};
use anyhow::{Context, Result, ensure};
use std::process::Command;

const WEIGHTS: [&str; 6] = ["filter1", "bias1", "filter2", "bias2", "dense", "bias3"];
const LEAST_SPEED_UP: f64 = 2.0;

pub fn run() -> Result<()> {
    let (folder, opsmith) = (example("train")?, opsmith()?);
    println!("| Threads | TensorFlow, ms | opsmith, ms | Speed-up |\n|---|---|---|---|");
    let mut speed_up = 0.0;
    for threads in ["1", "2"] {
        let theirs: f64 =
            output(peer_script("training.py")?.arg("time").arg(&folder).arg(threads))?
                .trim()
                .parse()?;
        let mut command = Command::new(&opsmith);
        command.current_dir(&folder).args([
            "run",
            "step.pb",
            "--repeat=300",
            "--json",
            "--threads",
            threads,
        ]);
        command.args(
            ["images", "labels"].iter().chain(&WEIGHTS).map(|it| format!("--feed={it}={it}.npy")),
        );
        command.arg("--fetch=loss").args(WEIGHTS.map(|name| format!("--fetch=new/{name}")));
        let timings: serde_json::Value = serde_json::from_str(&output(&mut command)?)?;
        let ours = timings["median_seconds"].as_f64().context("`run` printed no time")?;
        speed_up = theirs / ours;
        println!("| {threads} | {:.2} | {:.2} | {speed_up:.1}x |", theirs * 1e3, ours * 1e3);
    }
    ensure!(speed_up >= LEAST_SPEED_UP, "on two threads, that is less than {LEAST_SPEED_UP}x");
    Ok(())
}
