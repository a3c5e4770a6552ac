//! Working memory, and access to the memory of tensors.
#![allow(unsafe_code)]

use bytemuck::{Pod, Zeroable};
use opsmith_model::{DType, Error, Result, Tensor, ensure};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Range;

/// The bytes in a cache line, and in the widest vector.
pub const LINE: usize = 64;

/// A thread keeps no scratch buffer of more bytes than this.
const MAX_KEPT: usize = 1 << 26;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; LINE]);

/// Keeps a value that threads write off the cache lines of its neighbours.
#[derive(Default)]
#[repr(align(128))]
pub struct Padded<T>(pub T);

/// Memory that starts on a cache line.
#[derive(Default)]
pub struct Aligned(Vec<Line>);

impl Aligned {
    pub fn zeroed(bytes: usize) -> Result<Self> {
        let lines = bytes.div_ceil(LINE);
        let mut memory = Vec::new();
        let refused = |_| Error::invalid(format_args!("out of memory for {bytes} bytes"));
        memory.try_reserve_exact(lines).map_err(refused)?;
        prefer_huge_pages(memory.spare_capacity_mut());
        memory.resize(lines, Line::zeroed());
        Ok(Self(memory))
    }

    fn borrow_spare(&mut self, bytes: usize) -> Result<()> {
        _ = SPARE.try_with(|spare| spare.borrow_mut().pop().map(|spare| *self = spare));
        if self.0.len() * LINE < bytes {
            *self = Self::zeroed(bytes)?;
        }
        Ok(())
    }

    fn keep_as_spare(self) {
        if self.0.len() * LINE <= MAX_KEPT {
            // A thread that is ending has no spares left, and frees the memory instead.
            _ = SPARE.try_with(|spare| spare.borrow_mut().push(self));
        }
    }

    #[inline]
    pub fn as_slice<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline]
    pub fn as_mut_slice<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// Huge pages are quicker to fault in and to stream through, but Linux may give them only on request.
fn prefer_huge_pages<T>(memory: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = memory.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let bytes = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: the pages lie within `memory`, and the advice does not change their contents.
        unsafe {
            libc::madvise(memory.as_mut_ptr().byte_add(skipped).cast(), bytes, libc::MADV_HUGEPAGE);
        }
    }
}

thread_local! {
    static SPARE: RefCell<Vec<Aligned>> = const { RefCell::new(Vec::new()) };
}

/// Lends `work` aligned room for `len` elements, with arbitrary contents, from the thread's spares.
#[inline]
pub fn with_scratch<T: Pod>(len: usize, work: impl FnOnce(&mut [T]) -> Result<()>) -> Result<()> {
    let mut loan = Aligned::default();
    if len > 0 {
        loan.borrow_spare(len * size_of::<T>())?;
    }
    work(&mut loan.as_mut_slice()[..len])?;
    if len > 0 {
        loan.keep_as_spare();
    }
    Ok(())
}

/// Lends `work` `len` zeros, which are on the stack if they are few.
#[inline]
pub fn with_words(len: usize, work: impl FnOnce(&mut [usize]) -> Result<()>) -> Result<()> {
    let mut few = [0; 32];
    with_scratch(if len <= few.len() { 0 } else { len }, |many| {
        if !many.is_empty() {
            many.fill(0);
        }
        work(few.get_mut(..len).unwrap_or(many))
    })
}

/// A slice that several threads write, each in parts of its own.
pub struct Disjoint<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: each element is reached by one thread at a time, as if it had been sent there.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(items: &'a mut [T]) -> Self {
        Self { start: items.as_mut_ptr(), len: items.len(), borrow: PhantomData }
    }

    /// # Safety
    /// Nothing else may use `range` while the result lives.
    #[inline]
    pub unsafe fn get(&self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range is in bounds, and the caller vouches for the rest.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(range.start), range.len()) }
    }

    /// The rectangle of `rows` rows of `columns` elements, `stride` apart, that begins at `first`.
    ///
    /// # Safety
    /// Nothing else may use these elements while the result lives.
    #[inline]
    pub unsafe fn rectangle(
        &self,
        first: usize,
        size: [usize; 2],
        stride: usize,
    ) -> RowsMut<'a, T> {
        assert!(first + span(size, stride) <= self.len && size[1] <= stride);
        RowsMut { start: self.start.wrapping_add(first), size, stride, borrow: PhantomData }
    }
}

/// Tells the optimiser that a pointer is not null. It would otherwise test that for each vector that
/// is loaded or stored through a slice made from it.
///
/// # Safety
/// It must not be.
#[inline(always)]
pub unsafe fn known_address<T>(pointer: *mut T) -> *mut T {
    // SAFETY: the caller's promise is passed on.
    unsafe { std::hint::assert_unchecked(!pointer.is_null()) };
    pointer
}

/// The distance from the first element of a rectangle to just past its last.
#[inline]
pub fn span([rows, columns]: [usize; 2], stride: usize) -> usize {
    if rows == 0 || columns == 0 { 0 } else { (rows - 1) * stride + columns }
}

/// A rectangle of a matrix, to write. It does not borrow the gaps between its rows.
pub struct RowsMut<'a, T> {
    start: *mut T,
    size: [usize; 2],
    stride: usize,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T> RowsMut<'a, T> {
    #[inline]
    pub fn new(items: &'a mut [T], size: [usize; 2], stride: usize) -> Self {
        // SAFETY: the result holds the only borrow of `items`.
        unsafe { Disjoint::new(items).rectangle(0, size, stride) }
    }

    /// The numbers of rows and columns.
    #[inline(always)]
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [T] {
        assert!(row < self.size[0]);
        let start = self.start.wrapping_add(row * self.stride);
        // SAFETY: the row is inside the rectangle, which `self` borrows.
        unsafe { std::slice::from_raw_parts_mut(known_address(start), self.size[1]) }
    }

    /// The same rows, cut down to `columns`.
    #[inline]
    pub fn columns(&mut self, columns: Range<usize>) -> RowsMut<'_, T> {
        self.part(0..self.size[0], columns)
    }

    /// Some of the rows and columns.
    #[inline(always)]
    pub fn part(&mut self, rows: Range<usize>, columns: Range<usize>) -> RowsMut<'_, T> {
        assert!(rows.start <= rows.end && rows.end <= self.size[0]);
        assert!(columns.start <= columns.end && columns.end <= self.size[1]);
        let start = self.start.wrapping_add(rows.start * self.stride + columns.start);
        let size = [rows.end - rows.start, columns.end - columns.start];
        RowsMut { start, size, stride: self.stride, borrow: PhantomData }
    }
}

/// Checks that `tensor` has the dtype and the number of elements that a routine was planned for.
#[inline]
pub fn expect(tensor: &Tensor, dtype: DType, len: usize) -> Result<()> {
    ensure!(
        tensor.dtype() == dtype && tensor.len() == len,
        "expected a tensor of {len} {dtype} elements, found {}{:?}",
        tensor.dtype(),
        tensor.shape()
    );
    Ok(())
}

/// The bytes of an output, checked as by [`expect`].
///
/// # Safety
/// Only 0 and 1 may be written to a tensor of `bool`.
#[inline]
pub unsafe fn output_bytes(tensor: &mut Tensor, dtype: DType, len: usize) -> Result<&mut [u8]> {
    expect(tensor, dtype, len)?;
    if dtype != DType::Bool {
        return tensor.bytes_mut();
    }
    let flags = tensor.elements_mut::<bool>()?;
    // SAFETY: a `bool` is one byte, and the caller keeps it valid.
    Ok(unsafe { std::slice::from_raw_parts_mut(flags.as_mut_ptr().cast(), flags.len()) })
}
