//! Writing files so that an interruption leaves none half written.

use std::io::{self, Write};
use std::{fs, path::Path, path::PathBuf};
use tempfile::NamedTempFile;

/// A file is written under a name that starts so, and then renamed.
const STAGED: &str = ".opsmith-unfinished-";

/// Writes a file in one step, in place of any that is there.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    // A link keeps leading to the file, and a device or pipe has nothing to replace.
    let path = &path.canonicalize().unwrap_or_else(|_| path.into());
    if path.exists() && !path.is_file() {
        return fs::write(path, contents);
    }
    staged(path, contents)?.persist(path).map(drop).map_err(|failed| failed.error)
}

/// Writes a new file in one step. Fails if one is there.
pub(crate) fn create_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    staged(path, contents)?.persist_noclobber(path).map(drop).map_err(|failed| failed.error)
}

/// The files in a folder that a killed process did not get to rename.
pub(crate) fn leftovers(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|it| it.file_name().to_string_lossy().starts_with(STAGED)).map(|it| it.path())
}

fn staged(path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Made as any other file is, so that it has the usual permissions.
    let mut file = tempfile::Builder::new()
        .prefix(STAGED)
        .make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(contents)?;
    Ok(file)
}
