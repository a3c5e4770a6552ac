//! Reading `.npz` archives and comparing their arrays, without the runtime that is under test.

use anyhow::{Result, bail, ensure};
use npyz::{DType, NpyHeader, TypeChar, TypeStr};
use opsmith_model::f16;
use std::{collections::HashMap, fs::File, io::Read, path::Path};

pub struct Array {
    item: TypeStr,
    shape: Vec<u64>,
    bytes: Vec<u8>,
}

pub fn read(path: &Path) -> Result<HashMap<String, Array>> {
    let mut archive = zip::ZipArchive::new(File::open(path)?)?;
    let members = 0..archive.len();
    let member = |index| {
        let mut file = archive.by_index(index)?;
        let (header, mut bytes) = (NpyHeader::from_reader(&mut file)?, Vec::new());
        let DType::Plain(item) = header.dtype() else { bail!("an array holds records") };
        file.read_to_end(&mut bytes)?;
        let key = file.name()?.trim_end_matches(".npy").to_owned();
        Ok((key, Array { item, shape: header.shape().into(), bytes }))
    };
    members.map(member).collect()
}

impl Array {
    /// The largest error of a float: relative, or absolute below 1. Fails if it is past `tolerance`,
    /// or on any other difference.
    pub fn error(&self, expected: &Self, tolerance: f64) -> Result<f64> {
        let kind = self.item.type_char();
        let is_alike = kind == expected.item.type_char()
            && (kind == TypeChar::ByteStr || self.width() == expected.width());
        ensure!(is_alike, "the dtype is {}, not {}", self.item, expected.item);
        ensure!(self.shape == expected.shape, "shape {:?}, not {:?}", self.shape, expected.shape);
        let mut largest = 0f64;
        for (at, (ours, theirs)) in self.elements().zip(expected.elements()).enumerate() {
            if kind != TypeChar::Float {
                let (ours, theirs) = (without_zeros(ours), without_zeros(theirs));
                ensure!(ours == theirs, "element {at} has bytes {ours:?}, not {theirs:?}");
                continue;
            }
            let (ours, theirs) = (float(ours)?, float(theirs)?);
            if ours != theirs && !(ours.is_nan() && theirs.is_nan()) {
                let error = (ours - theirs).abs() / theirs.abs().max(1.0);
                ensure!(error <= tolerance, "element {at} is {ours:e}, not {theirs:e}");
                largest = largest.max(error);
            }
        }
        Ok(largest)
    }

    /// This array of floats, but like `other` wherever that is infinite or NaN.
    pub fn finite_like(&self, other: &Self) -> Self {
        let mut bytes = self.bytes.clone();
        for (own, theirs) in bytes.chunks_exact_mut(other.width()).zip(other.elements()) {
            if float(theirs).is_ok_and(|it| !it.is_finite()) {
                own.copy_from_slice(theirs);
            }
        }
        Self { item: self.item.clone(), shape: self.shape.clone(), bytes }
    }

    fn width(&self) -> usize {
        self.item.size_field() as usize
    }

    fn elements(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.chunks_exact(self.width())
    }
}

/// Strings are padded with zeros, to a width that each writer chooses.
fn without_zeros(element: &[u8]) -> &[u8] {
    &element[..element.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

fn float(bytes: &[u8]) -> Result<f64> {
    Ok(match bytes.len() {
        2 => f16::from_le_bytes(bytes.try_into()?).into(),
        4 => f32::from_le_bytes(bytes.try_into()?).into(),
        _ => f64::from_le_bytes(bytes.try_into()?),
    })
}
