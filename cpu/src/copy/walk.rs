//! Copies strided elements in the order of the output.

use bytemuck::{cast_slice, cast_slice_mut};

/// A path through a slice, along one or more axes.
pub struct Walk(Vec<Leg>);

#[derive(Clone, Copy)]
struct Leg {
    stride: isize,
    /// The elements that are copied for each step.
    block: usize,
}

impl Walk {
    /// Takes the length and stride of each axis, from the outermost.
    pub fn new(axes: impl DoubleEndedIterator<Item = (usize, isize)>) -> Self {
        let (mut legs, mut block) = (Vec::new(), 1);
        for (len, stride) in axes.rev() {
            legs.insert(0, Leg { stride, block });
            block *= len;
        }
        if legs.is_empty() {
            legs.push(Leg { stride: 1, block });
        }
        Self(legs)
    }

    pub fn outer_stride(&self) -> isize {
        self.0[0].stride
    }

    /// Fills `to` with the elements on the path from `from[offset]`, less the first `skip`.
    pub fn gather<T: Clone>(&self, from: &[T], offset: usize, skip: usize, to: &mut [T]) {
        gather(&self.0, from, offset, skip, to);
    }

    /// Like [`Walk::gather`], for numbers of `size` bytes.
    pub fn gather_bytes(
        &self,
        size: usize,
        from: &[u8],
        offset: usize,
        skip: usize,
        to: &mut [u8],
    ) {
        match size {
            1 => self.gather(from, offset, skip, to),
            2 => self.gather::<u16>(cast_slice(from), offset, skip, cast_slice_mut(to)),
            4 => self.gather::<u32>(cast_slice(from), offset, skip, cast_slice_mut(to)),
            _ => self.gather::<u64>(cast_slice(from), offset, skip, cast_slice_mut(to)),
        }
    }
}

fn advance(offset: usize, steps: usize, stride: isize) -> usize {
    offset.wrapping_add_signed(steps as isize * stride)
}

fn gather<T: Clone>(
    legs: &[Leg],
    from: &[T],
    mut offset: usize,
    mut skip: usize,
    mut to: &mut [T],
) {
    let (&Leg { stride, block }, inner) = legs.split_first().expect("a walk has a leg");
    if inner.is_empty() {
        return row(from, advance(offset, skip, stride), stride, to);
    }
    if skip > 0 {
        (offset, skip) = (advance(offset, skip / block, stride), skip % block);
    }
    if let [inner] = inner
        && skip == 0
        && !std::mem::needs_drop::<T>()
    {
        let rows = match block {
            ..=4 => short_rows::<T, 4>(from, offset, [stride, inner.stride], block, to),
            5..=16 => short_rows::<T, 16>(from, offset, [stride, inner.stride], block, to),
            _ => 0,
        };
        (offset, to) = (advance(offset, rows, stride), &mut to[rows * block..]);
    }
    while !to.is_empty() {
        let len = to.len().min(block - skip);
        let part = to.split_off_mut(..len).expect("the part is no longer than the rest");
        match inner {
            &[Leg { stride, .. }] => row(from, advance(offset, skip, stride), stride, part),
            _ => gather(inner, from, offset, skip, part),
        }
        offset = advance(offset, 1, stride);
        if skip > 0 {
            return gather(legs, from, offset, 0, to);
        }
    }
}

/// Writes rows of `len` elements as `N` each, which needs no loop. The next row overwrites the excess.
/// Returns how many rows could be written so.
fn short_rows<T: Clone, const N: usize>(
    from: &[T],
    offset: usize,
    strides: [isize; 2],
    len: usize,
    to: &mut [T],
) -> usize {
    let mut rows = 0;
    while let Some(to) = to[rows * len..].first_chunk_mut::<N>() {
        let from = &from[advance(offset, rows, strides[0])..];
        match (strides[1], from.first_chunk()) {
            (0, _) => to.fill(from[0].clone()),
            (1, Some(from)) => to.clone_from(from),
            _ => break,
        }
        rows += 1;
    }
    rows
}

#[inline]
fn row<T: Clone>(from: &[T], offset: usize, stride: isize, to: &mut [T]) {
    match stride {
        0 => to.fill(from[offset].clone()),
        1 => to.clone_from_slice(&from[offset..][..to.len()]),
        -1 => {
            let backwards = from[offset + 1 - to.len()..=offset].iter().rev();
            to.iter_mut().zip(backwards).for_each(|(slot, item)| slot.clone_from(item));
        }
        _ => {
            for (step, slot) in to.iter_mut().enumerate() {
                slot.clone_from(&from[advance(offset, step, stride)]);
            }
        }
    }
}
