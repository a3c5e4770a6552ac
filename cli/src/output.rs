//! Where a subcommand's result goes.

use anyhow::{Context, Result, ensure};
use std::{io::Write, path::PathBuf};

/// The file of `-o`, or else standard output.
pub struct Output(Option<PathBuf>);

impl Output {
    /// Refuses a file that is among `inputs`, as writing it would lose what it holds.
    pub fn new<'a>(
        file: Option<PathBuf>,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Self> {
        if let Some(real) = file.as_ref().and_then(|file| file.canonicalize().ok()) {
            let is_input =
                inputs.into_iter().any(|it| it.canonicalize().is_ok_and(|it| it == real));
            ensure!(!is_input, "{} is also an input; write to another file", real.display());
        }
        Ok(Self(file))
    }

    pub fn is_file(&self) -> bool {
        self.0.is_some()
    }

    pub fn write(&self, bytes: &[u8], stdout: &mut dyn Write) -> Result<()> {
        match &self.0 {
            Some(path) => opsmith_codegen::write_atomically(path, bytes)
                .with_context(|| format!("cannot write {}", path.display())),
            None => Ok(stdout.write_all(bytes)?),
        }
    }
}
