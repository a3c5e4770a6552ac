//! Writing arrays.

use super::KINDS;
use npyz::{WriteOptions, WriterBuilder};
use opsmith_model::{BString, DType, Error, Result, Tensor, bail, bf16, ensure};
use std::borrow::{Borrow, Cow};
use std::io::{self, Seek, Write};
use std::{fs::File, path::Path};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

/// Writes a `.npy` file.
pub fn write(path: impl AsRef<Path>, tensor: &Tensor) -> Result<()> {
    let path = path.as_ref();
    let written = Array::of(tensor).and_then(|array| {
        File::create(path).and_then(|file| array.write(file)).map_err(Error::invalid)
    });
    written.map_err(|error| error.within(format_args!("cannot write {}", path.display())))
}

/// Writes an uncompressed `.npz` archive, whose keys NumPy sees exactly as they are given.
/// Equal tensors give equal bytes.
pub fn write_npz(
    writer: impl Write + Seek,
    tensors: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<Tensor>)>,
) -> Result<()> {
    let mut archive = ZipWriter::new(writer);
    for (key, tensor) in tensors {
        let key = key.as_ref();
        let written = Array::of(tensor.borrow()).and_then(|array| {
            let options = SimpleFileOptions::DEFAULT
                .compression_method(CompressionMethod::Stored)
                .large_file(array.data.len() > i32::MAX as usize);
            archive.start_file(format!("{key}.npy"), options).map_err(Error::invalid)?;
            array.write(&mut archive).map_err(Error::invalid)
        });
        written.map_err(|error| error.within(format_args!("cannot write `{key}`")))?;
    }
    archive.finish().map_err(Error::invalid)?.flush().map_err(Error::invalid)
}

/// A tensor in NumPy's terms.
struct Array<'a> {
    item: npyz::TypeStr,
    shape: Vec<u64>,
    data: Cow<'a, [u8]>,
}

impl<'a> Array<'a> {
    fn of(tensor: &'a Tensor) -> Result<Self> {
        let dtype = tensor.dtype();
        let (item, data) = match (dtype, KINDS.iter().find(|it| it.1.contains(&dtype))) {
            (DType::String, _) => padded(tensor.elements()?)?,
            (DType::BF16, _) => {
                let wide = tensor.elements::<bf16>()?.iter().map(|it| it.to_f32());
                ("<f4".into(), wide.flat_map(f32::to_le_bytes).collect())
            }
            (_, Some((kind, _))) => (format!("<{kind}{}", dtype.size()), tensor.bytes().into()),
            (_, None) => bail!("NumPy has no dtype for {dtype}; cast the tensor first"),
        };
        let shape = tensor.shape().iter().map(|&size| size as u64).collect();
        Ok(Self { item: item.parse().map_err(Error::invalid)?, shape, data })
    }

    fn write(self, to: impl Write) -> io::Result<()> {
        let header = WriteOptions::new_header_only().dtype(npyz::DType::Plain(self.item));
        header.shape(&self.shape).writer(to).write_header_only()?.write_all(&self.data)
    }
}

/// Strings of one width, and NumPy's name for their type.
fn padded(strings: &[BString]) -> Result<(String, Cow<'static, [u8]>)> {
    let width = strings.iter().map(|text| text.len()).fold(1, usize::max);
    let mut data = vec![0; Tensor::checked_len(DType::U8, &[strings.len(), width])?];
    for (slot, text) in data.chunks_exact_mut(width).zip(strings) {
        ensure!(text.last() != Some(&0), "NumPy would drop the zero byte that ends {text:?}");
        slot[..text.len()].copy_from_slice(text);
    }
    Ok((format!("|S{width}"), data.into()))
}
