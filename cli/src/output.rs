//! Where a subcommand's result goes.

use anyhow::{Context, Result, ensure};
use std::io::Write;
use std::path::{Path, PathBuf};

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
                inputs.into_iter().any(|it| it.canonicalize().is_ok_and(|it| is_part(&real, &it)));
            ensure!(!is_input, "{} is also an input; write to another file", real.display());
        }
        Ok(Self(file))
    }

    pub fn is_file(&self) -> bool {
        self.0.is_some()
    }

    pub fn suffix(&self) -> Option<&str> {
        self.0.as_ref()?.extension()?.to_str()
    }

    pub fn write(&self, bytes: &[u8], stdout: &mut dyn Write) -> Result<()> {
        match &self.0 {
            Some(path) => opsmith_codegen::write_atomically(path, bytes)
                .with_context(|| format!("cannot write {}", path.display())),
            None => Ok(stdout.write_all(bytes)?),
        }
    }
}

/// Whether `file` is `input`, or belongs to the SavedModel in that folder.
fn is_part(file: &Path, input: &Path) -> bool {
    let is_models = |rest: &Path| {
        rest.with_extension("") == Path::new("saved_model")
            || ["variables", "assets", "fingerprint.pb"].iter().any(|it| rest.starts_with(it))
    };
    file == input || file.strip_prefix(input).is_ok_and(is_models)
}
