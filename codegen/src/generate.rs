//! Definitions to Rust files: what `opsmith gen` does.

mod config;
mod layout;
mod passes;
mod render;
mod stubs;
mod sync;

pub use config::{Config, Kernels};
pub use sync::{Change, ChangeKind};

use crate::load::Definitions;
use opsmith_model::{Fault, Place, ShapeFn};
use opsmith_syntax::expand::{self, Clash, Extent, Paths};
use opsmith_syntax::{Diagnostic, Diagnostics, Located};
use rayon::prelude::*;
use std::path::PathBuf;

/// A file that generation gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Where it goes.
    pub path: PathBuf,
    /// What it holds.
    pub text: String,
    /// Whether it is a stub: written once, and the user's from then on.
    pub is_stub: bool,
}

impl Config {
    /// Every file that the definitions give. Nothing is written.
    pub fn files(&self) -> Result<Vec<File>, Diagnostics> {
        self.files_of(&self.sources.load_all()?)
    }

    fn files_of(
        &self,
        Definitions { ops, passes, .. }: &Definitions,
    ) -> Result<Vec<File>, Diagnostics> {
        let defs: Vec<_> = ops.iter().map(|op| &op.def).collect();
        if ops.is_empty() && passes.is_empty() {
            let help = "check the list of sources; each op needs a definition in one".to_owned();
            return Err(Diagnostic::general("the sources define no op").help(help).into());
        }
        check_shape_fns(ops)?;
        let extent = if self.kernels.is_some() { Extent::Kernel } else { Extent::Builder };
        let tf = self.tf.as_deref().map(rust_path).transpose()?;
        let paths = Paths { ir: rust_path(&self.ir)?, tf };
        let dialects = expand::dialects(&defs, &paths, extent).map_err(|clashes| {
            Diagnostics(clashes.into_iter().map(|clash| diagnose(clash, ops)).collect())
        })?;
        let rendered: Vec<_> = defs.par_iter().map(|def| render::op(def, extent)).collect();
        let kernels = self.kernels.as_ref().map(|it| stubs::files(self, it, &dialects, &rendered));
        let mut files = kernels.transpose()?.unwrap_or_default();
        let declares_kernels = !files.is_empty() && self.holds_kernels();
        let passes = passes::module(passes, ops, &rust_path(&self.ir)?)?;
        files.extend(render::files(&self.output, dialects, &rendered, passes, declares_kernels));
        Ok(files)
    }

    /// What [`Config::write`] would change.
    pub fn check(&self) -> Result<Vec<Change>, Diagnostics> {
        self.changes_for(&self.sources.load_all()?)
    }

    /// Like [`Config::check`], for definitions that are loaded already.
    pub fn changes_for(&self, definitions: &Definitions) -> Result<Vec<Change>, Diagnostics> {
        sync::changes(self.files_of(definitions)?, self.roots())
    }

    /// Brings the files up to date, and says what changed. Other files are not touched.
    pub fn write(&self) -> Result<Vec<Change>, Diagnostics> {
        let changes = self.check()?;
        Change::apply_all(&changes)?;
        Ok(changes)
    }

    /// What a `gen` command does: writes the files, or with `only_check` fails if any is out of
    /// date. It lists the changes on standard error, and gives the definitions.
    pub fn run(&self, only_check: bool) -> Result<Vec<Located>, Diagnostics> {
        let definitions = self.sources.load_all()?;
        Change::settle(&self.changes_for(&definitions)?, only_check)?;
        Ok(definitions.ops)
    }
}

fn rust_path(text: &str) -> Result<syn::Path, Diagnostic> {
    syn::parse_str(text).map_err(|_| {
        Diagnostic::general(format!("`{text}` is not a Rust path"))
            .help("write it like `crate::ops`".to_owned())
    })
}

fn check_shape_fns(ops: &[Located]) -> Result<(), Diagnostics> {
    let broken = ops.iter().filter_map(|op| {
        let Some(ShapeFn::Rust(path)) = &op.def.shape_fn else { return None };
        if rust_path(path).is_ok_and(|path| path.segments.len() > 1) {
            return None;
        }
        let message = format!("generated code cannot reach `{path}`");
        let help = "give the whole path, such as `crate::shapes::pool`".to_owned();
        Some(op.diagnose(Fault::new(Place::ShapeFn, message).help(help)))
    });
    Diagnostics(broken.collect()).or(())
}

fn diagnose(clash: Clash, ops: &[Located]) -> Diagnostic {
    Diagnostic::new(ops[clash.second].span.clone(), clash.message)
        .help(clash.help)
        .note(ops[clash.first].span.clone(), "the other is defined here")
}
