//! Programs with calls, control flow and state, against TensorFlow.
//!
//! `peers/program_cases` holds them. `OPSMITH_PROGRAMS="scan lists"` runs those whose names start so.

use super::kernels::arrays;
use crate::tools::{Profile, opsmith_in, peer_script, run, scratch};
use anyhow::{Context, Result, ensure};
use std::{env, fs, path::Path, process::Command};

#[derive(serde::Deserialize)]
struct Case {
    /// The program's files: with functions, and frozen with `Switch` and `Merge`.
    forms: Vec<String>,
    feeds: Vec<String>,
    fetches: Vec<String>,
    tolerance: f64,
    is_refused: bool,
}

pub fn check() -> Result<()> {
    let (opsmith, folder) = (opsmith_in(Profile::Debug)?, scratch("programs")?);
    let prefixes = env::var("OPSMITH_PROGRAMS").unwrap_or_default();
    run(peer_script("programs.py")?.arg(&folder).args(prefixes.split_whitespace()))?;
    let (mut matched, mut refused, mut faults) = (0, 0, 0);
    for program in fs::read_dir(&folder)? {
        let program = program?.path();
        let case: Case = serde_json::from_slice(&fs::read(program.join("case.json"))?)?;
        let ways = |form| [vec![form], vec![form, "--unoptimized"]];
        for args in case.forms.iter().map(String::as_str).flat_map(ways) {
            match case.judge(&opsmith, &program, &args) {
                Ok(()) if case.is_refused => refused += 1,
                Ok(()) => matched += 1,
                Err(fault) => {
                    println!("{} {args:?}: {fault:#}", program.display());
                    faults += 1;
                }
            }
        }
    }
    println!("{matched} runs match, and both refuse {refused}");
    ensure!(faults == 0, "{faults} runs differ");
    Ok(())
}

impl Case {
    fn judge(&self, opsmith: &Path, folder: &Path, args: &[&str]) -> Result<()> {
        let mut command = Command::new(opsmith);
        command.current_dir(folder).args(["run", "-o", "results.npz"]).args(args);
        command.args(self.feeds.iter().enumerate().map(|(at, it)| format!("--feed={it}={at}.npy")));
        let output =
            command.args(self.fetches.iter().map(|it| format!("--fetch={it}"))).output()?;
        let message = String::from_utf8_lossy(&output.stderr);
        let is_expected = output.status.code() == Some(self.is_refused.into());
        ensure!(
            is_expected && !message.contains("not implemented"),
            "{}: {message}",
            output.status
        );
        if !self.is_refused {
            let results = arrays::read(&folder.join("results.npz"))?;
            for (name, expected) in arrays::read(&folder.join("expected.npz"))? {
                results[&name].error(&expected, self.tolerance).context(name)?;
            }
        }
        Ok(())
    }
}
