//! The runs of programs that `peers/runs.py` records, repeated with `opsmith run`.

use super::kernels::arrays;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, process::Command};

#[derive(serde::Deserialize)]
pub struct Run {
    #[serde(skip)]
    folder: PathBuf,
    pub program: String,
    signature: Option<String>,
    feeds: BTreeMap<String, String>,
    /// The archive of TensorFlow's results.
    pub expected: String,
}

impl Run {
    pub fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let runs: Vec<Self> = serde_json::from_slice(&fs::read(folder.join("runs.json"))?)?;
        Ok(runs.into_iter().map(|run| Self { folder: folder.into(), ..run }).collect())
    }

    fn command(&self, opsmith: &Path, name: &str, program: &str) -> Command {
        let mut command = Command::new(opsmith);
        command.current_dir(&self.folder).args([name, program]);
        let signature = self.signature.iter().filter(|_| program == self.program);
        command.args(signature.map(|signature| format!("--signature={signature}")));
        command
    }

    /// Runs the program with and without optimisation, and gives the largest error of its results.
    pub fn repeat(&self, opsmith: &Path, tolerance: f64) -> Result<f64> {
        let mut command = self.command(opsmith, "run", &self.program);
        command.args(self.feeds.iter().map(|(name, file)| format!("--feed={name}={file}")));
        let fetches = arrays::read(&self.folder.join(&self.expected))?.into_keys();
        succeed(command.args(fetches.map(|it| format!("--fetch={it}"))).args(["-o", "ours.npz"]))?;
        let optimized = self.error_of("ours.npz", tolerance)?;
        let plain = succeed(command.arg("--unoptimized"))
            .and_then(|()| self.error_of("ours.npz", tolerance));
        Ok(optimized.max(plain.context("without optimisation")?))
    }

    /// Writes the program as a GraphDef, which is named for the results that it must give.
    pub fn write_back(&self, opsmith: &Path) -> Result<()> {
        let file = format!("{}.pb", self.expected);
        succeed(self.command(opsmith, "opt", &self.program).args(["-o", &file]))?;
        succeed(&mut self.command(opsmith, "verify", &file))
    }

    /// The largest difference between the expected results and those in another archive.
    pub fn error_of(&self, archive: &str, tolerance: f64) -> Result<f64> {
        let results = arrays::read(&self.folder.join(archive))?;
        let expected = arrays::read(&self.folder.join(&self.expected))?;
        expected.iter().try_fold(0f64, |largest, (name, expected)| {
            let error = results[name].error(expected, tolerance).with_context(|| name.clone())?;
            Ok(largest.max(error))
        })
    }
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    let is_clean = output.status.success() && output.stderr.is_empty();
    ensure!(is_clean, "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
