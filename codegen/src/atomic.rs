//! Writing files so that an interruption leaves none half written.

use std::fs::{self, File, Permissions};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// A file is written under a name that starts so, and then renamed.
const STAGED: &str = ".opsmith-unfinished-";

/// Writes a file in one step. It takes the place and permissions of any that is there, unless that
/// is read-only.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    stream_atomically(path, |file| file.write_all(contents))
}

/// Like [`write_atomically`], for contents that are too large to hold. `write` may seek.
pub fn stream_atomically(
    path: &Path,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    // A link keeps leading to the file.
    let path = &path.canonicalize().unwrap_or_else(|_| path.into());
    let old = path.metadata().ok();
    // A device or pipe has nothing to replace, and cannot seek.
    if old.as_ref().is_some_and(|it| !it.is_file()) {
        let (mut device, mut whole) = (File::create(path)?, tempfile::tempfile()?);
        write(&mut whole).and_then(|()| whole.rewind())?;
        return io::copy(&mut whole, &mut device).map(drop);
    }
    let permissions = old.map(|it| it.permissions());
    if permissions.as_ref().is_some_and(Permissions::readonly) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
    }
    let mut file = staged(path)?;
    permissions.map_or(Ok(()), |it| file.as_file().set_permissions(it))?;
    write(file.as_file_mut())?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

/// Writes a new file in one step. Fails if one is there.
pub(crate) fn create_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = staged(path)?;
    file.write_all(contents)?;
    file.persist_noclobber(path).map(drop).map_err(|failed| failed.error)
}

/// The files in a folder that a killed process did not get to rename.
pub(crate) fn leftovers(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|it| it.file_name().to_string_lossy().starts_with(STAGED)).map(|it| it.path())
}

fn staged(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Made as any other file is, so that it has the usual permissions.
    tempfile::Builder::new().prefix(STAGED).make_in(folder, |path| File::create_new(path))
}
