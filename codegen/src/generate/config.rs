//! `opsmith.yaml`: what to generate from, and where to put it.

use crate::{load::Sources, yaml};
use opsmith_syntax::{Diagnostic, Source};
use serde::Deserialize;
use std::path::{Component, Path, PathBuf};

/// The folder of stubs inside the output folder, unless they go elsewhere.
const KERNELS: &str = "kernels";

/// One job of generation.
#[derive(Clone, Debug)]
pub struct Config {
    /// The definitions.
    pub sources: Sources,
    /// The folder of the generated module.
    pub output: PathBuf,
    /// The path by which generated code knows `opsmith-ir`.
    pub ir: String,
    /// The path by which it knows the built-in ops, which bodies call.
    pub tf: Option<String>,
    /// How kernel stubs are written; `None` for no stubs.
    pub kernels: Option<Kernels>,
}

/// Where kernel stubs go, and what they can see from there.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kernels {
    /// Their folder; `kernels` inside the generated module if `None`.
    pub output: Option<PathBuf>,
    /// The path of the generated module, from that folder's own module.
    pub bindings: String,
    /// The path of `opsmith-runtime`.
    pub runtime: String,
    /// Ops that get no stub.
    pub skip: Vec<String>,
}

impl Default for Kernels {
    fn default() -> Self {
        Self {
            output: None,
            bindings: "super".into(),
            runtime: "opsmith::runtime".into(),
            skip: Vec::new(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    sources: Vec<PathBuf>,
    #[serde(default)]
    include: Vec<PathBuf>,
    dialect: Option<String>,
    output: PathBuf,
    ir: Option<String>,
    tf: Option<String>,
    #[serde(default = "yes")]
    stubs: bool,
    #[serde(default)]
    kernels: Kernels,
}

fn yes() -> bool {
    true
}

impl Config {
    /// The name of the file that holds a project's configuration.
    pub const FILE: &str = "opsmith.yaml";

    /// Generates a module in `output`, with stubs inside it, for a crate that uses `opsmith`.
    pub fn new(sources: Sources, output: impl Into<PathBuf>) -> Self {
        Self {
            sources,
            output: output.into(),
            ir: "opsmith::ir".into(),
            tf: Some("opsmith::tf".into()),
            kernels: Some(Kernels::default()),
        }
    }

    /// Reads an `opsmith.yaml`. Its paths start from its own folder.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let source = Source::read(path)?;
        let written: Written = yaml::decode(&source)?;
        if written.output.as_os_str().is_empty() {
            return Err(Diagnostic::general(format!("{}: `output` names no folder", source.name)));
        }
        let beside = |relative: &PathBuf| -> PathBuf {
            path.with_file_name(relative)
                .components()
                .filter(|it| *it != Component::CurDir)
                .collect()
        };
        let files =
            Sources::listed(written.sources.iter().map(|it| path.with_file_name(it)))?.files;
        let include_dirs = written.include.iter().map(|it| path.with_file_name(it)).collect();
        let mut config = Self::new(
            Sources { files, include_dirs, dialect: written.dialect },
            beside(&written.output),
        );
        // A crate that has another path for `ir` may not have `opsmith` at all.
        config.tf = written.tf.or(config.tf.filter(|_| written.ir.is_none()));
        config.ir = written.ir.unwrap_or(config.ir);
        let output = written.kernels.output.as_ref().map(beside);
        if output.as_ref() == Some(&config.output) {
            return Err(Diagnostic::general(format!(
                "{}: stubs need a folder of their own",
                source.name
            )));
        }
        config.kernels = written.stubs.then_some(Kernels { output, ..written.kernels });
        Ok(config)
    }

    pub(super) fn kernel_folder(&self, kernels: &Kernels) -> PathBuf {
        kernels.output.clone().unwrap_or_else(|| self.output.join(KERNELS))
    }

    /// Whether the stubs are a child of the generated module.
    pub(super) fn holds_kernels(&self) -> bool {
        self.kernels.as_ref().is_some_and(|it| self.kernel_folder(it) == self.output.join(KERNELS))
    }

    /// The files from which every file of an earlier run can be found.
    pub(super) fn roots(&self) -> Vec<PathBuf> {
        let kernels = self.kernels.iter().map(|kernels| self.kernel_folder(kernels));
        kernels.chain([self.output.clone()]).map(|folder| folder.join("mod.rs")).collect()
    }
}
