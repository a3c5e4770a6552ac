//! Reading arrays.

use super::KINDS;
use npyz::{Endianness, NpyHeader, Order, TypeChar};
use opsmith_model::input::Implied;
use opsmith_model::{BString, DType, Error, Result, Tensor, bail, ensure};
use std::io::{self, BufReader, Read};
use std::{fs::File, path::Path};

/// NumPy's own limit on the bytes of a header.
const MAX_HEADER: usize = 10_000;

/// Reads a `.npy` file, in either memory order and byte order.
pub fn read(path: impl AsRef<Path>) -> Result<Tensor> {
    with_file(path.as_ref(), |file, size| array(file, size, |_| Ok(())))
}

/// Reads each array of a `.npz` file, with its key, in the order of the archive.
pub fn read_npz(path: impl AsRef<Path>) -> Result<Vec<(String, Tensor)>> {
    with_file(path.as_ref(), |file, file_size| {
        let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(Error::invalid)?;
        // Entries may overlap, so even those that are not compressed can add up to more.
        let unpacked = archive.decompressed_size().unwrap_or(0).saturating_sub(file_size.into());
        Implied::default().add(unpacked.try_into().unwrap_or(usize::MAX), 1)?;
        // The archive may understate its sizes, and strings take more than their bytes.
        let (count, mut unclaimed, mut implied) =
            (archive.len(), file_size as usize, Implied::default());
        let mut admit = |layout: &Layout| {
            let held = layout.size.min(unclaimed);
            unclaimed -= held;
            implied.add((layout.size - held) / layout.width, layout.memory_per_element())
        };
        let entry = |index| {
            let entry = archive.by_index(index).map_err(Error::invalid)?;
            let name = entry.name().map_err(Error::invalid)?;
            let key = name.strip_suffix(".npy").unwrap_or(&name).to_owned();
            let tensor = array(entry, file_size, &mut admit)
                .map_err(|it| it.within(format_args!("`{key}`")))?;
            Ok((key, tensor))
        };
        (0..count).map(entry).collect()
    })
}

fn with_file<T>(path: &Path, read: impl FnOnce(File, u64) -> Result<T>) -> Result<T> {
    let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
    (opened.map_err(Error::invalid).and_then(|(size, file)| read(file, size)))
        .map_err(|error| error.within(format_args!("cannot read {}", path.display())))
}

fn failed(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Error::invalid("the file is cut short"),
        _ => Error::invalid(error),
    }
}

/// Reads one array, if `admit` lets it. No more than `file_size` bytes are allocated on the
/// header's word alone.
fn array(
    mut from: impl Read,
    file_size: u64,
    admit: impl FnOnce(&Layout) -> Result<()>,
) -> Result<Tensor> {
    let layout = Layout::of(&header(&mut from)?)?;
    admit(&layout)?;
    let tensor = if layout.is_native() && layout.size as u64 <= file_size {
        let mut tensor = Tensor::zeros(layout.dtype, &layout.shape)?;
        from.read_exact(tensor.bytes_mut()?).map_err(failed)?;
        tensor
    } else {
        layout.convert(&mut from)?
    };
    ensure!(from.read(&mut [0]).map_err(failed)? == 0, "there is more data than the header says");
    Ok(tensor)
}

/// Reads the header. npyz trusts its length, nesting and sizes, so those are checked first.
fn header(from: &mut impl Read) -> Result<NpyHeader> {
    let mut bytes = vec![0; 12];
    from.read_exact(&mut bytes).map_err(failed)?;
    let (start, len) = match bytes[..] {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, a, b, ..] => (10, [a, b, 0, 0]),
        [0x93, b'N', b'U', b'M', b'P', b'Y', _, _, a, b, c, d] => (12, [a, b, c, d]),
        _ => bail!("this is not a .npy file; write one with `numpy.save`"),
    };
    let len = u32::from_le_bytes(len) as usize;
    ensure!(
        (2..=MAX_HEADER).contains(&len),
        "the header claims a length of {len} bytes; the limit is {MAX_HEADER}"
    );
    bytes.resize(start + len, 0);
    from.read_exact(&mut bytes[12..]).map_err(failed)?;

    let text = String::from_utf8_lossy(&bytes[start..]);
    ensure!(
        text.matches(['{', '(']).count() <= 2 && !text.contains('['),
        "arrays of records are not tensors; save each field alone"
    );
    let shape = text.split(['(', ')']).nth(1).unwrap_or_default();
    let mut sizes = shape.split(',').map(str::trim).filter(|size| !size.is_empty());
    let span =
        sizes.try_fold(1u64, |span, size| span.checked_mul(size.parse::<u64>().ok()?.max(1)));
    ensure!(span.is_some(), "no array has the shape ({shape})");
    NpyHeader::from_reader(&bytes[..]).map_err(failed)
}

/// How an array's elements lie in its file.
struct Layout {
    dtype: DType,
    shape: Vec<usize>,
    kind: TypeChar,
    big_endian: bool,
    column_major: bool,
    /// Bytes per element.
    width: usize,
    /// Bytes in all.
    size: usize,
}

impl Layout {
    fn of(header: &NpyHeader) -> Result<Self> {
        let npyz::DType::Plain(item) = header.dtype() else { bail!("its elements are records") };
        let (kind, width) = (item.type_char(), item.num_bytes().unwrap_or(0));
        let mut numbers = KINDS.iter().filter(|it| it.0 == kind).flat_map(|it| it.1);
        let dtype = match (kind, numbers.find(|dtype| dtype.size() == width)) {
            (_, Some(&dtype)) => dtype,
            (TypeChar::ByteStr | TypeChar::UnicodeStr, _) if width > 0 => DType::String,
            _ => bail!("no dtype matches NumPy's `{item}`; convert the array with `astype`"),
        };
        let shape = header.shape().iter().map(|&size| usize::try_from(size));
        let shape: Vec<_> = shape.collect::<Result<_, _>>().map_err(Error::invalid)?;
        let size = Tensor::checked_len(dtype, &shape)?.saturating_mul(width);
        Tensor::checked_len(DType::U8, &[size])?;
        let big_endian = item.endianness() == Endianness::Big;
        let column_major = header.order() == Order::Fortran;
        Ok(Self { dtype, shape, kind, big_endian, column_major, width, size })
    }

    fn memory_per_element(&self) -> usize {
        if self.dtype == DType::String { Implied::string_bytes(self.width) } else { self.width }
    }

    /// Whether the file's bytes are the tensor's.
    fn is_native(&self) -> bool {
        !(self.big_endian || self.column_major || matches!(self.dtype, DType::Bool | DType::String))
    }

    /// Reads the elements through a buffer that grows only as they arrive.
    fn convert(&self, from: impl Read) -> Result<Tensor> {
        let mut bytes = Vec::new();
        if from.take(self.size as u64).read_to_end(&mut bytes).map_err(failed)? < self.size {
            return Err(failed(io::ErrorKind::UnexpectedEof.into()));
        }
        if self.big_endian {
            let word = match self.kind {
                TypeChar::Complex => self.width / 2,
                TypeChar::UnicodeStr => size_of::<char>(),
                TypeChar::ByteStr => 1,
                _ => self.width,
            };
            bytes.chunks_exact_mut(word).for_each(<[u8]>::reverse);
        }
        if self.column_major {
            bytes = self.to_row_major(&bytes);
        }
        if self.dtype != DType::String {
            return Tensor::from_bytes(self.dtype, &self.shape, &bytes);
        }
        let strings = bytes.chunks_exact(self.width).map(|padded| self.string(padded));
        Ok(Tensor::new(&self.shape, strings.collect::<Result<Vec<_>>>()?)?.into_dyn())
    }

    fn to_row_major(&self, bytes: &[u8]) -> Vec<u8> {
        let mut stride = self.width;
        let axis = |&size: &usize| {
            let this = stride;
            stride *= size;
            (size, this, 0)
        };
        let mut axes: Vec<_> = self.shape.iter().map(axis).collect();
        let (mut rows, mut at) = (Vec::with_capacity(self.size), 0);
        while rows.len() < self.size {
            rows.extend_from_slice(&bytes[at..at + self.width]);
            for (size, stride, index) in axes.iter_mut().rev() {
                (*index, at) = (*index + 1, at + *stride);
                if index < size {
                    break;
                }
                (*index, at) = (0, at - *size * *stride);
            }
        }
        rows
    }

    /// One string without its padding. Unicode becomes UTF-8, as it does in TensorFlow.
    fn string(&self, padded: &[u8]) -> Result<BString> {
        let mut text = if self.kind == TypeChar::UnicodeStr {
            let chars =
                padded.as_chunks().0.iter().map(|&it| char::try_from(u32::from_le_bytes(it)));
            chars.collect::<Result<String, _>>().map_err(Error::invalid)?.into_bytes()
        } else {
            padded.to_vec()
        };
        text.truncate(text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        Ok(text.into())
    }
}
