//! Reading a checkpoint: TensorFlow's tensor bundle.
//!
//! `PREFIX.index` is a table that says where each tensor lies in one of the shards,
//! `PREFIX.data-00000-of-00002` and so on.

mod slice;
mod table;

use crate::bundle_header_proto::Endianness;
use crate::{BundleEntryProto, BundleHeaderProto, decode, dtype};
use crc32c::crc32c_append;
use opsmith_model::{BStr, BString, DType, Error, Result, Shape, Tensor, bail, ensure};
use slice::Slice;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// The version of the format that is read here.
const VERSION: i32 = 1;

/// How much is read at once, so that the checksum finds it in the cache.
const CHUNK: usize = 1 << 18;

/// Named tensors in files.
pub struct Checkpoint {
    prefix: PathBuf,
    shards: i32,
    entries: BTreeMap<BString, BundleEntryProto>,
    /// The entries whose checksums have been compared.
    verified: BTreeSet<BString>,
}

impl Checkpoint {
    /// Reads the index of the checkpoint whose files' names start with `prefix`.
    pub fn open(prefix: impl Into<PathBuf>) -> Result<Self> {
        let prefix = prefix.into();
        let index = prefix.with_added_extension("index");
        Self::from_index(prefix, &index).map_err(|error| error.within(index.display()))
    }

    fn from_index(prefix: PathBuf, index: &Path) -> Result<Self> {
        let mut rows = table::read(&fs::read(index).map_err(Error::invalid)?.into())?;
        let header = rows.remove(BStr::new("")).ok_or_else(|| damaged("it has no header"))?;
        let header: BundleHeaderProto = decode(header)?;
        if header.endianness() == Endianness::Big {
            return Err(Error::not_implemented("a big-endian checkpoint"));
        }
        if let Some(version) = header.version.filter(|it| it.min_consumer > VERSION) {
            return Err(Error::not_implemented(format_args!("version {}", version.producer)));
        }
        let entries = rows.into_iter().map(|(key, entry)| Ok((key, decode(entry)?)));
        let entries = entries.collect::<Result<BTreeMap<_, BundleEntryProto>>>()?;

        // Tensors that share no bytes take no more memory than their files are long.
        let mut places: Vec<_> = entries.values().filter(|it| it.size != 0).collect();
        places.sort_by_key(|it| (it.shard_id, it.offset));
        let overlap = |[a, b]: &[&BundleEntryProto; 2]| {
            a.shard_id == b.shard_id && a.offset.saturating_add(a.size) > b.offset
        };
        if places.array_windows().any(overlap) {
            return Err(damaged("two tensors overlap"));
        }
        Ok(Self { prefix, shards: header.num_shards, entries, verified: BTreeSet::new() })
    }

    /// Reads a tensor and verifies its checksum. `part` is empty for all of it, or else is spelled
    /// as `RestoreV2` takes it: `4 6 2,2:-` is the last two rows of a tensor of shape `[4, 6]`.
    pub fn read(&mut self, key: &BStr, part: &str) -> Result<Tensor> {
        let index = self.prefix.with_added_extension("index");
        let in_index = |error: Error| error.within(format_args!("{}: `{key}`", index.display()));
        let entry = self.entry(key).map_err(in_index)?;
        if part.is_empty() && entry.slices.is_empty() {
            return self.stored(key, key, &entry);
        }
        let (dtype, shape) = layout(&entry).map_err(in_index)?;
        let wanted = Slice::parse(part, &shape).map_err(in_index)?;
        let mut pieces = Vec::new();
        for (stored, slice) in slice::pieces(key, &entry, &shape).map_err(in_index)? {
            if wanted.meets(&slice) {
                let entry = self.entry(stored.as_ref()).map_err(in_index)?;
                pieces.push((slice, self.stored(key, stored.as_ref(), &entry)?));
            }
        }
        wanted.assemble(dtype, &pieces).map_err(in_index)
    }

    /// Verifies the checksums of the tensors that have not been read.
    pub fn verify_rest(mut self) -> Result<()> {
        for (key, entry) in std::mem::take(&mut self.entries) {
            // The bytes of a variant mean something only to the op that wrote them.
            let holds_data = entry.slices.is_empty() && entry.dtype != DType::Variant as i32;
            if holds_data && !self.verified.contains(&key) {
                self.stored(key.as_ref(), key.as_ref(), &entry)?;
            }
        }
        Ok(())
    }

    fn entry(&self, key: &BStr) -> Result<BundleEntryProto> {
        self.entries.get(key).cloned().ok_or_else(|| Error::invalid("there is no such tensor"))
    }

    /// The tensor that is stored under `key`, as all or part of the one called `name`.
    fn stored(&mut self, name: &BStr, key: &BStr, entry: &BundleEntryProto) -> Result<Tensor> {
        self.verified.insert(key.into());
        let shard = format!("data-{:05}-of-{:05}", entry.shard_id, self.shards);
        let shard = self.prefix.with_added_extension(shard);
        let name = name.escape_ascii();
        read_entry(&shard, entry)
            .map_err(|error| error.within(format_args!("{}: `{name}`", shard.display())))
    }
}

fn damaged(how: &str) -> Error {
    Error::invalid(format_args!("the file is damaged: {how}"))
}

fn layout(entry: &BundleEntryProto) -> Result<(DType, Vec<usize>)> {
    let shape = entry.shape.as_ref().map_or(Ok(Shape::scalar()), Shape::try_from)?;
    let Some(sizes) = shape.sizes() else { bail!("its shape {shape} is not fully known") };
    Ok((dtype(entry.dtype)?, sizes.to_vec()))
}

fn read_entry(shard: &Path, entry: &BundleEntryProto) -> Result<Tensor> {
    let (dtype, shape) = layout(entry)?;
    let len = Tensor::checked_len(dtype, &shape)?;
    let mut file = File::open(shard).map_err(Error::invalid)?;
    let (start, size) = (entry.offset as u64, entry.size as u64);
    let (end, available) =
        (start.saturating_add(size), file.metadata().map_err(Error::invalid)?.len());
    ensure!(end <= available, "the file is cut short: it has {available} bytes, and needs {end}");
    file.seek(SeekFrom::Start(start)).map_err(Error::invalid)?;
    let mut fill = |bytes: &mut [u8]| {
        bytes.chunks_mut(CHUNK).try_fold(0, |sum, chunk| {
            file.read_exact(chunk).map_err(Error::invalid)?;
            Ok::<_, Error>(crc32c_append(sum, chunk))
        })
    };

    let size = size as usize;
    let fits = dtype == DType::String || size == len * dtype.size();
    ensure!(fits, "{dtype}{shape:?} does not take {size} bytes");
    let (tensor, sum) = if matches!(dtype, DType::String | DType::Bool) {
        let mut bytes = vec![0; size];
        let sum = fill(&mut bytes)?;
        match dtype {
            DType::Bool => (Tensor::from_bytes(dtype, &shape, &bytes)?, sum),
            _ => {
                let (strings, sum) =
                    strings(&bytes, len).ok_or_else(|| damaged("a string's length is wrong"))?;
                (Tensor::new(shape, strings)?.into_dyn(), sum)
            }
        }
    } else {
        let mut tensor = Tensor::zeros(dtype, &shape)?;
        let sum = fill(tensor.bytes_mut()?)?;
        (tensor, sum)
    };
    expect_checksum(sum, entry.crc32c).map(|()| tensor)
}

/// Splits all lengths as varints, a checksum of those, and all bytes. Also gives the checksum of
/// the whole, in which each length counts as four bytes.
fn strings(mut bytes: &[u8], len: usize) -> Option<(Vec<BString>, u32)> {
    let sizes = (0..len).map(|_| u32::try_from(varint(&mut bytes)?).ok());
    let sizes: Vec<_> = sizes.collect::<Option<_>>()?;
    let sum = sizes.iter().fold(0, |sum, size| crc32c_append(sum, &size.to_le_bytes()));
    let sum = crc32c_append(sum, bytes);
    bytes.split_off(..size_of::<u32>())?;
    let strings = sizes.iter().map(|&size| bytes.split_off(..size as usize).map(BString::from));
    Some((strings.collect::<Option<_>>()?, sum))
}

fn varint(bytes: &mut impl prost::bytes::Buf) -> Option<usize> {
    prost::decode_length_delimiter(bytes).ok()
}

/// The files scramble each checksum, as one of bytes that hold another is weak.
fn expect_checksum(sum: u32, stored: u32) -> Result<()> {
    // A fuzzer would never get past a checksum.
    match sum.rotate_right(15).wrapping_add(0xa282_ead8) == stored || cfg!(fuzzing) {
        true => Ok(()),
        false => Err(damaged("a checksum does not match")),
    }
}
