//! The sorted table of a checkpoint's index, in LevelDB's format.
//!
//! A footer points at a block whose values point at the blocks that hold the rows.

use super::{damaged, expect_checksum, varint};
use crate::Bytes;
use opsmith_model::{BString, Error, Result};
use std::{collections::BTreeMap, ops::Range};

const FOOTER: usize = 48;
const MAGIC: [u8; 8] = 0xdb47_7524_8b80_fb57_u64.to_le_bytes();

/// How many times longer than its block the keys may be. Writers spell out every 16th in full.
const MAX_EXPANSION: usize = 64;

pub(super) fn read(file: &Bytes) -> Result<BTreeMap<BString, Bytes>> {
    let Some(footer) = file.last_chunk::<FOOTER>().filter(|it| it.ends_with(&MAGIC)) else {
        return Err(Error::invalid("the file is cut short, or is not a checkpoint's index"));
    };
    let mut footer = &footer[..];
    let (_metadata, index) = (place(&mut footer)?, place(&mut footer)?);
    let (mut table, mut end) = (BTreeMap::new(), 0);
    for (_, pointer) in block(file, index)? {
        let place = place(&mut &pointer[..])?;
        if place.start < std::mem::replace(&mut end, place.end) {
            return Err(damaged("two blocks overlap"));
        }
        table.extend(block(file, place)?);
    }
    Ok(table)
}

/// Takes a block's offset and size.
fn place(bytes: &mut &[u8]) -> Result<Range<usize>> {
    let place = varint(bytes).and_then(|start| Some(start..start.checked_add(varint(bytes)?)?));
    place.ok_or_else(|| damaged("a block has no place"))
}

/// The rows of a block, after which come its kind of compression and the checksum of both.
fn block(file: &Bytes, place: Range<usize>) -> Result<Vec<(BString, Bytes)>> {
    let Some(&[compression, ref sum @ ..]) =
        file.get(place.end..).and_then(<[u8]>::first_chunk::<5>)
    else {
        return Err(damaged("a block lies past the end"));
    };
    expect_checksum(crc32c::crc32c(&file[place.start..=place.end]), u32::from_le_bytes(*sum))?;
    if compression != 0 {
        return Err(Error::not_implemented("a compressed index"));
    }
    rows(file.slice(place)).ok_or_else(|| damaged("a block's rows do not fit it"))
}

/// Each key starts with part of the one before it. The block ends with offsets for seeking, and
/// their number.
fn rows(mut block: Bytes) -> Option<Vec<(BString, Bytes)>> {
    let offsets = u32::from_le_bytes(*block.last_chunk()?) as usize;
    block.truncate(block.len().checked_sub(offsets.checked_add(1)?.checked_mul(4)?)?);
    let mut budget = block.len().saturating_mul(MAX_EXPANSION);
    let (mut rows, mut key) = (Vec::new(), BString::default());
    while !block.is_empty() {
        let (shared, own, value) = (varint(&mut block)?, varint(&mut block)?, varint(&mut block)?);
        if shared > key.len() || own.checked_add(value)? > block.len() {
            return None;
        }
        key.truncate(shared);
        key.extend(block.split_to(own));
        budget = budget.checked_sub(key.len())?;
        rows.push((key.clone(), block.split_to(value)));
    }
    Some(rows)
}
