use super::*;
use opsmith_model::{BString, Result, Tensor, bf16};
use std::io::{Cursor, Write};
use tempfile::NamedTempFile;

fn file(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn array(item: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {item}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    let len = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &len[..], header.as_bytes(), data].concat()
}

fn read_array(item: &str, fortran: &str, shape: &str, data: &[u8]) -> Result<Tensor> {
    read(file(&array(item, fortran, shape, data)))
}

#[test]
fn reads_big_endian_columns() -> Result<()> {
    let tensor = read_array("'>i2'", "True", "(2, 3)", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 0])?;
    assert_eq!(tensor, Tensor::from([[1i16, 2, 3], [4, 5, 256]]).into_dyn());
    Ok(())
}

#[test]
fn reads_unicode_as_utf8() -> Result<()> {
    let tensor = read_array("'<U2'", "False", "()", &[0xe9, 0, 0, 0, 0, 0, 0, 0])?;
    assert_eq!(tensor, Tensor::scalar(BString::from("é")).into_dyn());
    Ok(())
}

#[test]
fn refuses_headers_that_lie() {
    for (item, shape, message) in [
        ("'<f4'", "(3,)", "cut short"),
        ("'<f4'", "(1,)", "more data"),
        ("'<f4'", "(2000000000,)", "cut short"),
        ("'<f4'", "(1000000, 1000000)", "past the limit"),
        ("'<f4'", "(4294967296, 4294967296, 0)", "no array has the shape"),
        ("'<f4'", "(-2,)", "no array has the shape"),
        ("'|S0'", "(100000000,)", "no dtype matches"),
        ("'|O'", "(2,)", "no dtype matches"),
        (&"[".repeat(4000), "(2,)", "records"),
    ] {
        let error = read_array(item, "False", shape, &[0; 8]).unwrap_err().to_string();
        assert!(error.starts_with("cannot read ") && error.contains(message), "{error}");
    }
    let error = read(file(b"\x93NUMPY\x02\x00\xff\xff\xff\xff{")).unwrap_err();
    assert!(error.to_string().contains("claims a length"), "{error}");
}

#[test]
fn every_cut_of_a_file_is_an_error() -> Result<()> {
    let whole = file(&[]);
    write(&whole, Tensor::from([1.5f32, 2.5]).as_dyn())?;
    let bytes = std::fs::read(&whole).unwrap();
    assert_eq!(read(&whole)?.elements::<f32>()?, [1.5, 2.5]);
    assert!((0..bytes.len()).all(|len| read(file(&bytes[..len])).is_err()));
    Ok(())
}

#[test]
fn archives_keep_keys_and_values() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let strings = Tensor::vector(["", "a\0b", "é"].map(BString::from));
    let mut tensors = vec![("y:0".to_owned(), strings.into_dyn())];
    for &dtype in KINDS[..5].iter().flat_map(|it| it.1) {
        let shape: Vec<_> = (0..random.usize(..4)).map(|_| random.usize(..4)).collect();
        let size = shape.iter().product::<usize>() * dtype.size();
        let bytes: Vec<_> = (0..size).map(|_| random.u8(..)).collect();
        tensors.push((format!("a/{dtype}"), Tensor::from_bytes(dtype, &shape, &bytes)?));
    }
    let mut archive = Cursor::new(Vec::new());
    write_npz(&mut archive, tensors.clone())?;
    assert_eq!(read_npz(file(archive.get_ref()))?, tensors);
    Ok(())
}

#[test]
fn writes_only_what_numpy_keeps() -> Result<()> {
    let out = file(&[]);
    write(&out, Tensor::scalar(bf16::from_f32(1.5)).as_dyn())?;
    assert!(write(&out, Tensor::scalar(BString::from("a\0")).as_dyn()).is_err());
    assert_eq!(read(&out)?.elements::<f32>()?, [1.5]);
    Ok(())
}

#[test]
fn reads_a_deflated_array_that_is_larger_than_its_archive() -> Result<(), Box<dyn std::error::Error>>
{
    let (tensor, plain) = (Tensor::vector(vec![7i64; 10_000]).into_dyn(), file(&[]));
    write(&plain, &tensor)?;
    let mut archive = zip::ZipWriter::new(file(&[]));
    let options = zip::write::SimpleFileOptions::DEFAULT;
    archive.start_file("x.npy", options.compression_method(zip::CompressionMethod::Deflated))?;
    std::io::copy(&mut plain.reopen()?, &mut archive)?;
    assert_eq!(read_npz(archive.finish()?)?, [("x".into(), tensor)]);
    Ok(())
}

#[test]
fn refuses_an_archive_that_would_fill_the_memory() -> Result<(), Box<dyn std::error::Error>> {
    let mut archive = zip::ZipWriter::new(file(&[]));
    archive.start_file("x.npy", zip::write::SimpleFileOptions::DEFAULT)?;
    archive.write_all(&array("'<f4'", "False", "(2000000000,)", &[0; 8]))?;
    let error = read_npz(archive.finish()?).unwrap_err().to_string();
    assert!(error.contains("`x`: ") && error.contains("limit of 1 GiB"), "{error}");
    Ok(())
}
