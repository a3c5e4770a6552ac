//! Copies strided elements in the order of the output.

use bytemuck::{cast_slice, cast_slice_mut};

/// Rows up to this long are written with a copy of fixed size, whose excess the next row overwrites.
const SHORT_ROW: usize = 16;

/// Evaluates an expression with a type name bound to an array of `size` bytes.
macro_rules! with_size {
    ($size:expr, $T:ident => $body:expr) => {
        $crate::copy::walk::with_size!(@ $size, $T, $body, 1 2 4 8 16)
    };
    (@ $size:expr, $T:ident, $body:expr, $($bytes:literal)*) => {
        match $size {
            $($bytes => {
                type $T = [u8; $bytes];
                $body
            })*
            size => unreachable!("no dtype has {size} bytes"),
        }
    };
}

pub(super) use with_size;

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

    /// Like [`Walk::gather`] with nothing skipped, for elements of `size` bytes.
    pub fn gather_bytes(&self, size: usize, from: &[u8], offset: usize, to: &mut [u8]) {
        with_size!(size, T => self.gather::<T>(cast_slice(from), offset, 0, cast_slice_mut(to)));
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
    while !to.is_empty() {
        let source = from.get(offset..).and_then(<[T]>::first_chunk::<SHORT_ROW>);
        let short = block <= SHORT_ROW && skip == 0 && !std::mem::needs_drop::<T>();
        match (inner, source, to.first_chunk_mut::<SHORT_ROW>()) {
            ([Leg { stride: 0, .. }], _, Some(to)) if short => to.fill(from[offset].clone()),
            ([Leg { stride: 1, .. }], Some(from), Some(to)) if short => to.clone_from(from),
            _ => {
                let len = to.len().min(block - skip);
                match inner {
                    &[Leg { stride, .. }] => {
                        row(from, advance(offset, skip, stride), stride, &mut to[..len])
                    }
                    _ => gather(inner, from, offset, skip, &mut to[..len]),
                }
            }
        }
        to = to.get_mut(block - skip..).unwrap_or_default();
        (offset, skip) = (advance(offset, 1, stride), 0);
    }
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
