//! Counting the text of strings before they are copied. A shape says nothing of its size.

use opsmith_model::{BString, DType, Result, Tensor, ensure};

/// Refuses `len` strings that repeat all of `source` evenly, if their text is too much.
#[inline]
pub(crate) fn admit_repeats(source: &Tensor, len: usize) -> Result<()> {
    if source.dtype() != DType::String || len <= source.len() || source.is_empty() {
        return Ok(());
    }
    admit(text_bytes(source.elements()?).saturating_mul((len / source.len()) as u64))
}

/// Refuses a copy of these rows of `source`, if it holds strings and their text is too much.
#[inline]
pub(crate) fn admit_rows(
    source: &Tensor,
    width: usize,
    rows: impl Iterator<Item = usize>,
) -> Result<()> {
    if source.dtype() != DType::String {
        return Ok(());
    }
    let strings = source.elements()?;
    admit(rows.map(|row| text_bytes(&strings[row * width..][..width])).fold(0, u64::saturating_add))
}

fn text_bytes(strings: &[BString]) -> u64 {
    strings.iter().map(|it| it.len() as u64).sum()
}

fn admit(bytes: u64) -> Result<()> {
    let limit = Tensor::MAX_BYTES;
    ensure!(bytes <= limit, "{bytes} bytes of strings are past the limit of {} GiB", limit >> 30);
    // Cloning a string cannot fail but by aborting, so the memory is asked for once beforehand.
    let mut room = Vec::<u8>::new();
    let fits = usize::try_from(bytes).is_ok_and(|bytes| room.try_reserve_exact(bytes).is_ok());
    std::hint::black_box(room);
    ensure!(fits, "out of memory for {bytes} bytes");
    Ok(())
}
