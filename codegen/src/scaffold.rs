//! A new crate with working ops: what `opsmith new` writes.

use crate::generate::Config;
use crate::write_atomically;
use opsmith_syntax::{Diagnostic, Diagnostics, expand};
use std::path::{Path, PathBuf};
use std::{fs, io};

macro_rules! templates {
    ($($path:literal = $file:literal,)*) => {
        &[$(($path, include_str!(concat!("../templates/new/", $file)))),*]
    };
}

/// Each file by its path. Both may hold the words that [`create`] replaces.
const FILES: &[(&str, &str)] = templates! {
    ".cargo/config.toml" = "config.toml.txt",
    ".gitignore" = "gitignore.txt",
    "Cargo.toml" = "manifest.toml.txt",
    "README.md" = "readme.md.txt",
    "ops/$DIALECT.op" = "ops.op.txt",
    "opsmith.yaml" = "opsmith.yaml.txt",
    "src/lib.rs" = "lib.rs.txt",
    "src/ops/kernels/$DIALECT/running_max.rs" = "kernel.rs.txt",
    "tests/ops.rs" = "tests.rs.txt",
    "xtask/Cargo.toml" = "xtask.toml.txt",
    "xtask/src/main.rs" = "xtask.rs.txt",
};

/// Names that the new crate or cargo uses, beside those that generated code keeps for itself.
const TAKEN: [&str; 9] =
    ["alloc", "build", "core", "insta", "ops", "proc_macro", "test", "tf", "xtask"];

/// Where a new crate gets opsmith from.
#[derive(Clone, Debug)]
pub enum Origin {
    /// Cargo's registry, at this version.
    Registry,
    /// A git repository, by its URL or its folder.
    Git(String),
    /// A checkout.
    Path(PathBuf),
}

impl Origin {
    /// The dependency on a crate that is in `folder` of the repository, as TOML.
    fn dependency(&self, folder: &str) -> Result<String, Diagnostic> {
        // JSON's strings are TOML's too.
        let quoted = |text: &str| serde_json::Value::from(text);
        Ok(match self {
            Self::Registry => quoted(env!("CARGO_PKG_VERSION")).to_string(),
            Self::Git(place) => format!("{{ git = {} }}", quoted(&url(place))),
            Self::Path(checkout) => {
                let path = std::path::absolute(checkout.join(folder)).unwrap_or_default();
                let text = path.to_str().filter(|_| path.join("Cargo.toml").is_file());
                let text = text.ok_or_else(|| {
                    Diagnostic::general(format!("{} is no checkout of opsmith", checkout.display()))
                })?;
                format!("{{ path = {} }}", quoted(text))
            }
        })
    }
}

/// Git takes a folder in the place of a URL, but cargo does not.
fn url(place: &str) -> String {
    let path = Path::new(place);
    if !path.is_absolute() && !path.is_dir() {
        return place.into();
    }
    let folder = path.canonicalize().unwrap_or_else(|_| path.into()).display().to_string();
    format!("file://{}", folder.replace('%', "%25").replace('#', "%23").replace('?', "%3F"))
}

/// Makes a crate in a new folder, whose name is that of the crate and of its dialect.
///
/// The folder appears whole or not at all.
pub fn create(folder: &Path, origin: &Origin) -> Result<(), Diagnostics> {
    let name = vacant_name(folder)?;
    let words = [
        ("$NAME", name.clone()),
        ("$DIALECT", dialect(&name)?),
        ("$OPSMITH", origin.dependency("")?),
        ("$CHECK", origin.dependency("check")?),
        ("$CODEGEN", origin.dependency("codegen")?),
    ];
    let fill =
        |text: &str| words.iter().fold(text.into(), |it: String, word| it.replace(word.0, &word.1));

    let failed = |error: io::Error| {
        Diagnostic::general(format!("cannot make {}: {error}", folder.display()))
    };
    let parent = folder.with_file_name(".");
    let staging =
        fs::create_dir_all(&parent).and_then(|()| tempfile::tempdir_in(parent)).map_err(failed)?;
    let staged = staging.path().join(&name);
    for (path, text) in FILES {
        write_atomically(&staged.join(fill(path)), fill(text).as_bytes()).map_err(failed)?;
    }
    Config::read(&staged.join(Config::FILE))?.write()?;
    Ok(fs::rename(staged, folder).map_err(failed)?)
}

/// The name of a folder that is empty or not there yet.
fn vacant_name(folder: &Path) -> Result<String, Diagnostic> {
    let first = folder.read_dir().map(|entries| entries.flatten().next());
    let cause = match (folder.file_name(), first) {
        (None, _) => "does not end in a name for the crate".into(),
        (_, Ok(Some(entry))) => {
            format!("already exists, and holds `{}`", entry.file_name().display())
        }
        (_, Err(_)) if folder.exists() => "already exists".into(),
        (Some(name), _) => return Ok(name.to_string_lossy().into()),
    };
    let help = "name a new folder, such as `my_ops`; you can move its files afterwards".to_owned();
    Err(Diagnostic::general(format!("`{}` {cause}", folder.display())).help(help))
}

fn dialect(name: &str) -> Result<String, Diagnostic> {
    let dialect = name.replace('-', "_");
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
    };
    let is_free = expand::module(&dialect) == dialect;
    let is_taken = TAKEN.contains(&&*dialect) || dialect.split('_').next() == Some("opsmith");
    if dialect.split('_').all(is_word) && is_free && !is_taken {
        return Ok(dialect);
    }
    Err(Diagnostic::general(format!("`{name}` cannot name a crate of ops"))
        .help("choose a name like `my_ops` that is no keyword or well-known crate".to_owned()))
}
