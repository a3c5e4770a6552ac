//! SavedModels and lowered control flow: run here, and written back for TensorFlow to run.

use super::runs::Run;
use crate::tools::{Profile, opsmith_in, peer_script, run, scratch};
use anyhow::{Context, Result, ensure};
use std::fs;

const TOLERANCE: f64 = 2e-5;

pub fn check() -> Result<()> {
    let (opsmith, root) = (opsmith_in(Profile::Debug)?, scratch("loading")?);
    run(peer_script("loading.py")?.arg("write").arg(&root))?;
    let mut runs = Vec::new();
    for entry in fs::read_dir(&root)? {
        let (name, folder) = entry.map(|it| (it.file_name().display().to_string(), it.path()))?;
        for run in Run::all_in(&folder)? {
            run.write_back(&opsmith).with_context(|| name.clone())?;
            runs.push((name.clone(), run));
        }
    }
    run(peer_script("loading.py")?.arg("rerun").arg(&root))?;
    let mut faults = 0;
    for (name, run) in &runs {
        let here = run.repeat(&opsmith, TOLERANCE).context("run here");
        let there = run.error_of(&format!("rerun_{}", run.expected), TOLERANCE);
        for fault in [here, there.context("written back")].into_iter().filter_map(Result::err) {
            println!("{name} {}: {fault:#}", run.expected);
            faults += 1;
        }
    }
    println!("{} runs, each here and written back: {faults} differ", runs.len());
    ensure!(faults == 0, "some results differ");
    Ok(())
}
