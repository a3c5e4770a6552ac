//! What the readers of all formats share.

use crate::{Error, Result, ensure};
use std::io::Read;
use std::{borrow::Cow, fs::File, path::Path};

/// Reads a file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let admit = |size| {
        let (units, unit) =
            if limit >> 30 > 0 { (limit >> 30, "GiB") } else { (limit >> 20, "MiB") };
        ensure!(size <= limit, "the file is past the limit of {units} {unit}");
        Ok(size as usize)
    };
    let (file, mut bytes) = (File::open(path).map_err(Error::invalid)?, Vec::new());
    let size = admit(file.metadata().map_err(Error::invalid)?.len())?;
    bytes.try_reserve_exact(size).map_err(Error::invalid)?;
    // A pipe does not know its size.
    let size = file.take(limit + 1).read_to_end(&mut bytes).map_err(Error::invalid)?;
    admit(size as u64).map(|_| bytes)
}

/// Reads a UTF-8 file of at most `limit` bytes.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let refusal = |before: &[u8], cause| {
        let (line, column) = line_and_column(&tidy(&String::from_utf8_lossy(before)), usize::MAX);
        Error::invalid(format_args!("line {line}, column {column}: {cause}"))
    };
    let text = String::from_utf8(read(path, limit)?).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        refusal(before, "this is not UTF-8; save the file in that encoding")
    })?;
    // ASCII in UTF-16 is valid UTF-8 too, with a NUL beside each letter.
    match text.split_once('\0') {
        Some((before, _)) => {
            Err(refusal(before.as_bytes(), "this is a NUL, as in UTF-16; save the file as UTF-8"))
        }
        None => Ok(text),
    }
}

/// The text with no byte order mark, and with `\n` line ends.
pub fn tidy(text: &str) -> Cow<'_, str> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    match text.contains('\r') {
        true => text.replace("\r\n", "\n").replace('\r', "\n").into(),
        false => text.into(),
    }
}

/// Where a byte of `text` is. Both count from 1, the column in characters.
pub fn line_and_column(text: &str, offset: usize) -> (usize, usize) {
    let before = &text[..text.floor_char_boundary(offset)];
    let column = before.chars().rev().take_while(|&it| it != '\n').count();
    (before.matches('\n').count() + 1, column + 1)
}

/// The memory that the tensors of one file may take for elements which it does not spell out,
/// as it repeats or compresses them.
#[derive(Clone, Debug, Default)]
pub struct Implied(usize);

impl Implied {
    /// The limit, in bytes.
    pub const MAX_BYTES: usize = 1 << 30;

    /// What a string of this length takes, with its share of the heap.
    pub fn string_bytes(len: usize) -> usize {
        size_of::<Vec<u8>>() + len.saturating_add(8).max(32)
    }

    /// Counts `len` more elements of `size` bytes each, unless that goes past the limit.
    pub fn add(&mut self, len: usize, size: usize) -> Result<()> {
        let total = len.saturating_mul(size).saturating_add(self.0);
        ensure!(
            total <= Self::MAX_BYTES,
            "the file's repeated or compressed elements are past the limit of {} GiB in all",
            Self::MAX_BYTES >> 30
        );
        self.0 = total;
        Ok(())
    }
}
