//! Generating Rust from a build script, with nothing to check in.

use crate::generate::{Change, Config, Kernels};
use crate::load::Sources;
use crate::write_atomically;
use opsmith_syntax::{Diagnostic, Diagnostics};
use std::path::{Path, PathBuf};

/// Definitions for a build script to generate a module from.
///
/// ```no_run
/// // In `main` of build.rs:
/// opsmith_codegen::Build::new(["ops/lab.td", "ops/custom.cc"]).include("vendor").module("ops");
/// ```
///
/// The crate declares the module with `include!(concat!(env!("OUT_DIR"), "/ops.rs"));`. Cargo runs
/// the script again only when one of the files, or one that they include, changes.
#[must_use = "nothing is generated until `module` is called"]
pub struct Build(Sources);

impl Build {
    /// Starts with files of definitions, in any form.
    pub fn new(files: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self(Sources { files: files.into_iter().map(Into::into).collect(), ..Sources::default() })
    }

    /// Adds a folder for TableGen and C++ includes.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.include_dirs.push(folder.into());
        self
    }

    /// Names the dialect of ops whose file names none, in place of `tf`.
    pub fn dialect(mut self, name: impl Into<String>) -> Self {
        self.0.dialect = Some(name.into());
        self
    }

    /// Writes the module `name` into `OUT_DIR`. On a fault, it prints that and fails the build.
    pub fn module(self, name: &str) {
        let out = std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR for a build script");
        match self.write(out.as_ref(), name) {
            Ok(read) => {
                read.iter().for_each(|it| println!("cargo::rerun-if-changed={}", it.display()))
            }
            Err(errors) => {
                eprintln!("{errors}");
                std::process::exit(1)
            }
        }
    }

    /// Writes `<name>.rs`, which declares the module, into a folder. Gives every file that was read.
    pub fn write(self, folder: &Path, name: &str) -> Result<Vec<PathBuf>, Diagnostics> {
        let invalid = |_| Diagnostic::general(format!("`{name}` cannot name a Rust module"));
        syn::parse_str::<syn::Ident>(name).map_err(invalid)?;
        let definitions = self.0.load_all()?;
        // The stubs are there to be copied; the module does not hold them.
        let stubs =
            Kernels { output: Some(folder.join(format!("{name}-stubs"))), ..Kernels::default() };
        let config = Config { kernels: Some(stubs), ..Config::new(self.0, folder.join(name)) };
        Change::apply_all(&config.changes_for(&definitions)?)?;

        let (root, file) = (config.output.join("mod.rs"), folder.join(format!("{name}.rs")));
        write_atomically(&file, format!("#[path = {root:?}]\npub mod {name};\n").as_bytes())
            .map_err(|error| {
                Diagnostic::general(format!("cannot write {}: {error}", file.display()))
            })?;
        Ok(definitions.files)
    }
}

#[cfg(test)]
mod tests {
    use super::Build;
    use std::fs;

    #[test]
    fn every_file_that_is_read_is_listed() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let files = [
            (
                "a.cc",
                r#"#include "a.h"
                        REGISTER_OP("Twice").Input(INPUT).Output("y: float");"#,
            ),
            ("a.h", r#"#define INPUT "x: float""#),
            (
                "b.td",
                r#"include "dialect.td"
                        def Lab_RestOp : Op<Lab, "rest">;"#,
            ),
            (
                "dialect.td",
                r#"include "mlir/IR/OpBase.td"
                              def Lab : Dialect { let name = "lab"; }"#,
            ),
        ];
        files.iter().for_each(|(name, text)| fs::write(root.join(name), text).unwrap());
        let build = Build::new([root.join("a.cc"), root.join("b.td")]).dialect("mine");
        assert_eq!(build.write(&root, "ops").unwrap(), files.map(|it| root.join(it.0)));

        let read = |name| fs::read_to_string(root.join(name)).unwrap();
        assert!(read("ops.rs").ends_with("pub mod ops;\n"));
        assert!(read("ops/mine/twice.rs").contains("pub struct TwiceArgs"));
        assert!(!read("ops/mod.rs").contains("kernels"));
    }
}
