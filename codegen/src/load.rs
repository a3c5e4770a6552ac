//! Reads definitions from files of every form.

#[cfg(test)]
mod tests;

use crate::generate::Config;
use crate::tablegen::Loader;
use crate::yaml::{self, Overlay};
use crate::{Form, cpp, ods, oplist, passes};
use indexmap::IndexMap;
use opsmith_model::words::did_you_mean;
use opsmith_syntax::expand::PassDef;
use opsmith_syntax::{Callable, Diagnostic, Diagnostics, Located, Source, Span, op};
use std::fs;
use std::path::{Path, PathBuf};

/// Files of definitions, and what is needed to read them.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The files. Each one's suffix gives its [`Form`].
    pub files: Vec<PathBuf>,
    /// Where TableGen and C++ includes are looked for.
    pub include_dirs: Vec<PathBuf>,
    /// The dialect of ops whose file names none; `tf` if this is `None`.
    pub dialect: Option<String>,
}

/// All that files define.
#[derive(Default)]
pub struct Definitions {
    /// The ops.
    pub ops: Vec<Located>,
    /// The passes, each with its place.
    pub passes: Vec<(PassDef, Span)>,
    /// Every file that was read, includes too.
    pub files: Vec<PathBuf>,
}

impl Sources {
    /// These files, where a folder stands for [those in it](Sources::in_folder).
    pub fn listed(paths: impl IntoIterator<Item = PathBuf>) -> Result<Self, Diagnostic> {
        let mut files = Vec::new();
        for path in paths {
            files.extend(if path.is_dir() { Self::in_folder(&path)?.files } else { vec![path] });
        }
        Ok(Self { files, ..Self::default() })
    }

    /// The files of definitions directly in a folder, in the order of their names.
    pub fn in_folder(folder: &Path) -> Result<Self, Diagnostic> {
        let entries = folder.read_dir().and_then(|it| it.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<_> = entries.map_err(|error| {
            Diagnostic::general(format!("cannot read {}: {error}", folder.display()))
        })?;
        files.retain(|it| it.is_file() && Form::of(it).is_ok() && !it.ends_with(Config::FILE));
        // Editors and macOS leave hidden files that have the suffix of the real one.
        files.retain(|it| !it.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
        files.sort();
        Ok(Self { files, ..Self::default() })
    }

    /// Every op, in the order of the files, checked and with overlays applied; or every error.
    pub fn load(&self) -> Result<Vec<Located>, Diagnostics> {
        self.load_all().map(|all| all.ops)
    }

    /// Like [`Sources::load`], with the passes of TableGen files.
    pub fn load_all(&self) -> Result<Definitions, Diagnostics> {
        let mut all = Definitions::default();
        let (mut ops, mut overlays) = (Ops::default(), Vec::new());
        let mut errors = Diagnostics::default();
        let mut all_read = true;
        let paths: IndexMap<_, _> = self.files.iter().map(|path| (real(path), path)).collect();
        for (file, path) in paths.into_values().enumerate() {
            all.files.push(path.clone());
            match self.read(path, &mut all) {
                Ok((defined, more)) => {
                    errors.0.extend(defined.into_iter().filter_map(|op| ops.add(file, op).err()));
                    overlays.extend(more);
                }
                Err(more) => {
                    errors.add(more);
                    all_read = false;
                }
            }
        }
        for overlay in &overlays {
            match ops.0.get_mut(&overlay.target) {
                Some((_, op)) => errors.0.extend(overlay.apply(op).err()),
                None if all_read => errors.add(ops.lacks(overlay, errors.0.len())),
                // Its op may be in a file that could not be read.
                None => {}
            }
        }
        let ops: Vec<_> = ops.0.into_values().map(|(_, op)| op).collect();
        ops.iter().for_each(|op| errors.add(op.check()));
        if errors.0.is_empty() {
            let callable = Callable::new(ops.iter().map(|op| &op.def));
            for op in &ops {
                errors
                    .0
                    .extend(op.def.check_calls(&callable).into_iter().map(|it| op.diagnose(it)));
            }
        }
        errors.or(Definitions { ops, ..all })
    }

    /// One file's definitions and overlays, unchecked. Its passes and includes join `all`.
    fn read(
        &self,
        path: &Path,
        all: &mut Definitions,
    ) -> Result<(Vec<Located>, Vec<Overlay>), Diagnostics> {
        let dialect = self.dialect.as_deref().unwrap_or("tf");
        let ops = match Form::of(path)? {
            Form::Yaml => return yaml::read(&Source::read(path)?, dialect),
            Form::Op => op::read(&Source::read(path)?)?,
            Form::OpList => oplist::read_binary(
                &path.display().to_string(),
                Source::read_bytes(path)?.into(),
                dialect,
            )?,
            Form::Pbtxt => oplist::read_text(&Source::read(path)?, dialect)?,
            Form::RegisterOp => {
                cpp::read_listing(path, &self.include_dirs, dialect, &mut all.files)?
            }
            Form::Td => {
                let mut loader = Loader::new(&self.include_dirs);
                let records = loader.evaluate(path)?;
                all.files.extend(loader.paths().filter(|&it| it != path).cloned());
                all.passes.extend(passes::read(&records)?);
                ods::ops(&records)?
            }
        };
        Ok((ops, Vec::new()))
    }
}

/// The same path for every spelling of it.
fn real(path: impl AsRef<Path>) -> PathBuf {
    fs::canonicalize(&path).unwrap_or_else(|_| path.as_ref().into())
}

/// Ops by their full name, each with the number of the last file that led to it.
#[derive(Default)]
struct Ops(IndexMap<String, (usize, Located)>);

impl Ops {
    fn add(&mut self, file: usize, op: Located) -> Result<(), Diagnostic> {
        let name = op.def.full_name();
        let Some((last_file, first)) = self.0.get_mut(&name) else {
            self.0.insert(name, (file, op));
            return Ok(());
        };
        let included_again = std::mem::replace(last_file, file) != file
            && (&first.def, &first.span.range) == (&op.def, &op.span.range)
            && real(&first.span.source.name) == real(&op.span.source.name);
        if included_again {
            return Ok(());
        }
        Err(Diagnostic::new(op.span, format!("`{name}` is defined twice"))
            .help("remove one; to add to an op from another file, write an overlay".to_owned())
            .note(first.span.clone(), "it is first defined here"))
    }

    fn lacks(&self, overlay: &Overlay, earlier_errors: usize) -> Diagnostic {
        // A suggestion looks at every op, so only errors that will be shown get one.
        let candidates = self.0.keys().filter(|_| earlier_errors < Diagnostics::SHOWN);
        Diagnostic::new(
            overlay.span.clone(),
            format!("there is no op `{}` to add to", overlay.target),
        )
        .help(did_you_mean(&overlay.target, candidates))
        .help("load the file that defines it too, and name its `dialect` in this one".to_owned())
    }
}
