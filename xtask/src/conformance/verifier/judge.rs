//! Asks both `mlir-opt` and our verifier about programs.

use crate::tools::{llvm, scratch};
use anyhow::{Result, ensure};
use opsmith_ir::{Graph, Registry, Severity};
use std::{fs, path::PathBuf, process::Command};

/// Programs in one run of `mlir-opt`.
const BATCH: usize = 256;

#[derive(PartialEq)]
pub enum Verdict {
    Valid,
    Unchecked,
    Broken(String),
}

pub struct Judge<'a> {
    registry: &'a Registry,
    folder: PathBuf,
    crashes: usize,
    refused: Vec<String>,
    silent: Vec<String>,
    unchecked: Vec<String>,
}

impl<'a> Judge<'a> {
    pub fn new(registry: &'a Registry) -> Result<Self> {
        let (crashes, refused, silent, unchecked) = Default::default();
        Ok(Self { registry, folder: scratch("verifier")?, crashes, refused, silent, unchecked })
    }

    /// For each function that `mlir-opt` survives: its position, whether it is valid, and our verdict.
    pub fn compare(
        &mut self,
        functions: impl Iterator<Item = String>,
    ) -> Result<Vec<(usize, bool, Verdict)>> {
        let programs: Vec<_> = functions
            .enumerate()
            .map(|(at, it)| (at, format!("func.func @case{at}{it}\n")))
            .collect();
        let (mut pending, mut verdicts) =
            (programs.chunks(BATCH).rev().collect::<Vec<_>>(), Vec::new());
        while let Some(batch) = pending.pop() {
            let Some(printed) = self.mlir_opt(batch)? else {
                match batch.split_at(batch.len() / 2) {
                    ([], _) => self.crashes += 1,
                    (first, second) => pending.extend([second, first]),
                }
                continue;
            };
            for (position, program) in batch {
                let is_valid = printed.contains(&format!("\"case{position}\""));
                let ours = self.ours(program);
                match (is_valid, &ours) {
                    (true, Verdict::Broken(why)) => {
                        self.refused.push(format!("// {why}\n{program}"))
                    }
                    (false, Verdict::Valid) => self.silent.push(program.clone()),
                    (false, Verdict::Unchecked) => self.unchecked.push(program.clone()),
                    _ => {}
                }
                verdicts.push((*position, is_valid, ours));
            }
        }
        Ok(verdicts)
    }

    /// The valid programs, as it prints them; `None` if it crashes.
    fn mlir_opt(&self, batch: &[(usize, String)]) -> Result<Option<String>> {
        let file = self.write("batch", batch.iter().map(|(_, program)| program))?;
        let output = Command::new(llvm()?.join("bin/mlir-opt"))
            .args(["--split-input-file", "--mlir-print-op-generic", "--mlir-disable-threading"])
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .arg(file)
            .output()?;
        let has_survived = matches!(output.status.code(), Some(0 | 1));
        Ok(has_survived.then(|| String::from_utf8_lossy(&output.stdout).into()))
    }

    fn ours(&self, program: &str) -> Verdict {
        let findings = match Graph::from_mlir(program, self.registry) {
            Ok(graph) => graph.findings(),
            Err(error) => return Verdict::Broken(error.to_string()),
        };
        // The first line holds only what the op needs around it.
        let is_open =
            findings.iter().any(|it| it.severity == Severity::Unchecked && it.line > Some(1));
        match findings.into_iter().find(|it| it.severity == Severity::Error) {
            Some(error) => Verdict::Broken(error.message),
            None if is_open => Verdict::Unchecked,
            None => Verdict::Valid,
        }
    }

    fn write<'p>(
        &self,
        name: &str,
        programs: impl IntoIterator<Item = &'p String>,
    ) -> Result<PathBuf> {
        let file = self.folder.join(format!("{name}.mlir"));
        let programs: Vec<_> = programs.into_iter().map(String::as_str).collect();
        fs::write(&file, programs.join("// -----\n"))?;
        Ok(file)
    }

    /// Fails if a valid program was refused, or a broken one passed in silence.
    pub fn finish(self) -> Result<()> {
        let (refused, silent) = (self.refused.len(), self.silent.len());
        println!(
            "{refused} valid and refused, {silent} broken with no finding, {} that crash mlir-opt",
            self.crashes
        );
        self.write("refused", &self.refused)?;
        self.write("silent", &self.silent)?;
        self.write("unchecked", &self.unchecked)?;
        ensure!(refused + silent == 0, "see the files in {}", self.folder.display());
        Ok(())
    }
}
