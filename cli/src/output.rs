//! Where a subcommand's result goes.

use anyhow::{Context, Result, ensure};
use opsmith_codegen::stream_atomically;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The file of `-o`, or else standard output.
#[derive(Clone, Default)]
pub struct Output(pub Option<PathBuf>);

impl Output {
    /// Refuses a file that is among `inputs`, as writing it would lose what it holds.
    pub fn spare(&self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        if let Some(real) = self.0.as_ref().and_then(|file| file.canonicalize().ok()) {
            let mut inputs = inputs.into_iter().flat_map(|it| it.as_ref().canonicalize());
            let is_input = inputs.any(|it| is_part(&real, &it));
            ensure!(!is_input, "{} is also an input; write to another file", real.display());
        }
        Ok(())
    }

    /// The file's suffix, in lower case.
    pub fn suffix(&self) -> Option<String> {
        Some(self.0.as_ref()?.extension()?.to_string_lossy().to_lowercase())
    }

    pub fn write(&self, bytes: &[u8], stdout: &mut dyn Write) -> Result<()> {
        match &self.0 {
            Some(path) => write_file(path, |file| file.write_all(bytes)),
            None => Ok(stdout.write_all(bytes)?),
        }
    }
}

/// Has `write` fill a file, which appears whole or not at all.
pub fn write_file(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    stream_atomically(path, write).with_context(|| format!("cannot write {}", path.display()))
}

/// Whether `file` is `input`, or belongs to the SavedModel in that folder.
fn is_part(file: &Path, input: &Path) -> bool {
    let is_models = |rest: &Path| {
        rest.with_extension("") == Path::new("saved_model")
            || ["variables", "assets", "fingerprint.pb"].iter().any(|it| rest.starts_with(it))
    };
    file == input || file.strip_prefix(input).is_ok_and(is_models)
}
