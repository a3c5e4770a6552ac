//! Tensors that are stored, or wanted, in parts: partitioned variables, and large ones in shards.

use super::damaged;
use crate::{BundleEntryProto, tensor_slice_proto::Extent};
use opsmith_model::{BStr, BString, DType, Error, Native, Result, Tensor, ensure, with_element};
use std::{collections::BTreeMap, ops::Range};

/// A box within a tensor.
pub(super) struct Slice(Vec<Range<usize>>);

/// The keys under which the parts of a tensor are stored, and where each part lies.
pub(super) fn pieces(
    key: &BStr,
    entry: &BundleEntryProto,
    shape: &[usize],
) -> Result<BTreeMap<BString, Slice>> {
    if entry.slices.is_empty() {
        return Ok([(key.into(), Slice::whole(shape))].into());
    }
    let piece = |extents: &[Extent]| Some((piece_key(key, extents), Slice::of(extents, shape)?));
    let pieces: Option<_> = entry.slices.iter().map(|slice| piece(&slice.extent)).collect();
    pieces.ok_or_else(|| damaged("a part lies outside its tensor"))
}

/// A zero, the name, the rank and the extents, in a code whose bytes sort as the values do.
fn piece_key(name: &BStr, extents: &[Extent]) -> BString {
    let mut key = vec![0];
    for &byte in name.iter() {
        key.push(byte);
        key.extend(matches!(byte, 0 | 0xff).then_some(!byte));
    }
    key.extend([0, 1]);
    match extents.len() {
        0 => key.push(0),
        rank => key.extend([1, rank as u8]),
    }
    for number in extents.iter().flat_map(|it| [it.start, it.length.unwrap_or(-1)]) {
        // Each byte holds seven bits; the leading ones count the bytes.
        let bits = 65 - (if number < 0 { !number } else { number }).leading_zeros() as usize;
        let len = bits.div_ceil(7);
        let marked = i128::from(number) ^ (((1 << len) - 1) << (7 * len));
        key.extend(&marked.to_be_bytes()[16 - len..]);
    }
    key.into()
}

impl Slice {
    fn whole(shape: &[usize]) -> Self {
        Self(shape.iter().map(|&size| 0..size).collect())
    }

    fn of(extents: &[Extent], shape: &[usize]) -> Option<Self> {
        let range = |(extent, &size): (&Extent, &usize)| {
            let Some(length) = extent.length else { return Some(0..size) };
            let start = usize::try_from(extent.start).ok()?;
            Some(start..start.checked_add(length.try_into().ok()?).filter(|&end| end <= size)?)
        };
        let ranges = extents.iter().zip(shape).map(range).collect::<Option<_>>()?;
        (extents.len() == shape.len()).then_some(Self(ranges))
    }

    /// Reads the sizes of the whole, and then `start,length` or `-` for each axis.
    pub fn parse(text: &str, shape: &[usize]) -> Result<Self> {
        let extent = |text: &str| match text.split_once(',') {
            Some((start, length)) => {
                Some(Extent { start: start.parse().ok()?, length: Some(length.parse().ok()?) })
            }
            None => (text == "-").then(Extent::default),
        };
        let read = |(sizes, extents): (&str, &str)| {
            let agrees =
                sizes.split(' ').map(|it| it.parse().ok()).eq(shape.iter().copied().map(Some));
            let extents: Vec<_> = extents.split(':').map(extent).collect::<Option<_>>()?;
            Self::of(&extents, shape).filter(|_| agrees)
        };
        match text {
            "" => Ok(Self::whole(shape)),
            _ => text.rsplit_once(' ').and_then(read).ok_or_else(|| {
                Error::invalid(format_args!("`{text}` is no part of a tensor of shape {shape:?}"))
            }),
        }
    }

    fn shape(&self) -> Vec<usize> {
        self.0.iter().map(Range::len).collect()
    }

    fn common(&self, other: &Self) -> Self {
        Self(
            self.0
                .iter()
                .zip(&other.0)
                .map(|(a, b)| a.start.max(b.start)..a.end.min(b.end))
                .collect(),
        )
    }

    pub fn meets(&self, other: &Self) -> bool {
        !self.common(other).0.iter().any(Range::is_empty)
    }

    /// The elements of this box, from the pieces that meet it.
    pub fn assemble(&self, dtype: DType, pieces: &[(Self, Tensor)]) -> Result<Tensor> {
        let mut covered = 0;
        for (slice, piece) in pieces {
            let fits = piece.dtype() == dtype && piece.shape() == slice.shape();
            ensure!(fits, "a part has another dtype or shape than the index says");
            covered += self.common(slice).shape().iter().product::<usize>();
        }
        let shape = self.shape();
        ensure!(covered == Tensor::checked_len(dtype, &shape)?, "its parts do not make it up");
        let mut whole = Tensor::zeros(dtype, &shape)?;
        for (slice, piece) in pieces {
            with_element!(dtype, native T => {
                self.copy::<T>(whole.elements_mut()?, slice, piece.elements()?)
            }, _ => return Err(Error::not_implemented(format_args!("{dtype} tensors in parts"))));
        }
        Ok(whole)
    }

    fn copy<T: Native>(&self, to: &mut [T], source: &Self, from: &[T]) {
        let common = self.common(source);
        let width = common.0.last().map_or(1, Range::len);
        for start in (0..common.shape().iter().product()).step_by(width) {
            let [to_start, from_start] = [self, source].map(|it| it.position(&common, start));
            to[to_start..][..width].clone_from_slice(&from[from_start..][..width]);
        }
    }

    /// Where this box has the element that a box `within` it has at `position`.
    fn position(&self, within: &Self, mut position: usize) -> usize {
        let (mut found, mut stride) = (0, 1);
        for (outer, inner) in self.0.iter().zip(&within.0).rev() {
            found += (inner.start - outer.start + position % inner.len()) * stride;
            (position, stride) = (position / inner.len(), stride * outer.len());
        }
        found
    }
}
