//! The list of tensors that a variant holds.

use super::sparse::Sparse;
use super::variants::{self, Nesting};
use super::{assemble, rows};
use crate::Sizes;
use opsmith_model::words::count;
use opsmith_model::{DType, Error, Object, Result, Shape, Tensor, bail, ensure};
use std::{fmt, ops::Range};

#[derive(Clone)]
pub(super) struct List {
    pub dtype: DType,
    /// What every item's shape fits.
    pub shape: Shape,
    /// The most items that it may have.
    pub limit: usize,
    pub nesting: Nesting,
    len: usize,
    items: Sparse,
}

impl Object for List {}

impl fmt::Display for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<a list of {} of {}{}>", count(self.len, "tensor"), self.dtype, self.shape)
    }
}

/// The shape that an `element_shape` operand stands for.
pub(super) fn partial_shape(operand: &Tensor) -> Result<Shape> {
    match (operand.shape(), &operand.to_ints()?[..]) {
        ([], [-1]) => Ok(Shape::UNKNOWN),
        (&[rank], sizes) if rank <= Tensor::MAX_RANK && sizes.iter().all(|&size| size >= -1) => {
            Ok(sizes.into())
        }
        _ => bail!("`element_shape` is {operand}, but must be -1 or a vector of sizes and -1"),
    }
}

/// What both shapes say of a list's items.
pub(super) fn agree(a: &Shape, b: &Shape) -> Result<Shape> {
    let clash = || Error::invalid(format_args!("items cannot have both shapes {a} and {b}"));
    a.merge(b).ok_or_else(clash)
}

/// The sizes that `shape` and all these items agree on.
pub(super) fn settle<'a>(
    shape: &Shape,
    items: impl IntoIterator<Item = &'a [usize]>,
) -> Result<Sizes> {
    let mut sizes = shape.sizes();
    for item in items {
        if sizes.as_deref() != Some(item) {
            let known = sizes.as_deref().map_or_else(|| shape.clone(), Shape::of);
            sizes = agree(&known, &Shape::of(item))?.sizes();
        }
    }
    match sizes {
        Some(sizes) => Ok(sizes),
        None => bail!("no item is set, and `element_shape` {shape} does not say enough"),
    }
}

impl List {
    pub fn new(dtype: DType, shape: Shape) -> Self {
        let (nesting, items) = Default::default();
        Self { dtype, shape, limit: i32::MAX as usize, nesting, len: 0, items }
    }

    #[inline]
    pub fn held(handle: &Tensor) -> Result<&Self> {
        handle.object().ok_or_else(|| Error::invalid(format_args!("{handle} is not a list")))
    }

    /// The list of a handle, which must be of `dtype`.
    #[inline]
    pub fn of(handle: &Tensor, dtype: DType) -> Result<&Self> {
        let list = Self::held(handle)?;
        list.expect(dtype).map(|()| list)
    }

    /// Changes the list of a handle, and gives the handle. Others that share it keep the old list.
    #[inline]
    pub fn change(
        handle: &mut Tensor,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Tensor> {
        Self::held(handle)?;
        handle.object_mut().map_or(Ok(()), change).map(|()| handle.clone())
    }

    pub fn into_handle(self) -> Tensor {
        Tensor::variant(self).into_dyn()
    }

    pub fn expect(&self, dtype: DType) -> Result<()> {
        ensure!(self.dtype == dtype, "the list holds {}, not {dtype}", self.dtype);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn entries(&self) -> Vec<(usize, &Tensor)> {
        self.items.entries()
    }

    pub fn resize(&mut self, len: usize) -> Result<()> {
        ensure!(len <= self.limit, "the list is limited to {}", count(self.limit, "item"));
        if len < self.len {
            let cut: Vec<_> =
                self.entries().iter().map(|it| it.0).filter(|&at| at >= len).collect();
            cut.into_iter().for_each(|at| drop(self.items.replace(at, None)));
        }
        self.len = len;
        Ok(())
    }

    fn check(&self, index: usize) -> Result<()> {
        ensure!(index < self.len, "index {index} is out of range for {}", count(self.len, "item"));
        Ok(())
    }

    /// The item, if it is set.
    #[inline]
    pub fn get(&self, index: usize) -> Result<Option<&Tensor>> {
        self.check(index).map(|()| self.items.get(index))
    }

    /// Sets an item, and gives the one that was there.
    pub fn set(&mut self, index: usize, item: Tensor) -> Result<Option<Tensor>> {
        self.expect(item.dtype())?;
        self.check(index)?;
        let (found, wanted) = (item.shape(), &self.shape);
        ensure!(wanted.admits(found), "the item has shape {found:?}, but the list is for {wanted}");
        self.nesting = self.nesting.around(&item)?;
        Ok(self.items.replace(index, Some(item)))
    }

    /// Like [`List::set`], but the list grows to have the index.
    pub fn put(&mut self, index: usize, item: Tensor) -> Result<Option<Tensor>> {
        self.resize(self.len.max(index + 1))?;
        self.set(index, item)
    }

    /// Takes off the last item, and gives it if it is set.
    pub fn pop(&mut self) -> Result<Option<Tensor>> {
        ensure!(self.len > 0, "the list is empty");
        self.len -= 1;
        Ok(self.items.replace(self.len, None))
    }

    /// Puts each slice of `tensor` at its index.
    pub fn scatter(&mut self, tensor: &Tensor, indices: &[i32]) -> Result<()> {
        let rows = self.slices_of(tensor)?;
        let (slices, found) = (count(rows.len(), "slice"), indices.len());
        ensure!(rows.len() == found, "`tensor` has {slices}, but `indices` has {found} elements");
        rows.zip(indices).try_for_each(|(row, &index)| self.put(position(index)?, row?).map(drop))
    }

    /// The slices of `tensor`, which must suit the list even if there are none.
    pub fn slices_of<'a>(
        &self,
        tensor: &'a Tensor,
    ) -> Result<impl ExactSizeIterator<Item = Result<Tensor>> + use<'a>> {
        let rows = rows(tensor)?;
        self.expect(tensor.dtype())?;
        agree(&self.shape, &Shape::of(&tensor.shape()[1..])).map(|_| rows)
    }

    /// The list's shape together with an `element_shape` operand.
    pub fn shape_with(&self, element_shape: &Tensor) -> Result<Shape> {
        agree(&self.shape, &partial_shape(element_shape)?)
    }

    /// What an item that is not set reads as. The `peers` may tell its shape.
    pub fn blank<'a>(
        &self,
        element_shape: &Tensor,
        peers: impl FnOnce() -> Vec<(usize, &'a Tensor)>,
    ) -> Result<Tensor> {
        let shape = self.shape_with(element_shape)?;
        let peers = if shape.sizes().is_some() { Vec::new() } else { peers() };
        variants::zeros(self.dtype, &settle(&shape, peers.iter().map(|it| it.1.shape()))?)
    }

    /// A tensor of `len` rows, of which `items` are those that are set.
    pub fn stack(
        &self,
        element_shape: &Tensor,
        len: usize,
        items: Vec<(usize, &Tensor)>,
    ) -> Result<Tensor> {
        let sizes = settle(&self.shape_with(element_shape)?, items.iter().map(|it| it.1.shape()))?;
        assemble(self.dtype, len, &sizes, items)
    }

    /// The sum of two lists, at a cost that follows the one with fewer items set.
    pub fn plus(&self, other: &Self) -> Result<Self> {
        self.expect(other.dtype)?;
        ensure!(self.len == other.len, "the lists have {} and {} items", self.len, other.len);
        let is_fuller = self.items.count() >= other.items.count();
        let (mut sum, added) =
            if is_fuller { (self.clone(), other) } else { (other.clone(), self) };
        sum.shape = agree(&self.shape, &other.shape)?;
        for (index, item) in added.entries() {
            let known = sum.items.replace(index, None);
            sum.set(index, known.map_or(Ok(item.clone()), |known| variants::add(known, item))?)?;
        }
        Ok(sum)
    }

    pub fn zeros_like(&self) -> Result<Self> {
        let mut zeros = Self { items: Sparse::default(), ..self.clone() };
        let mut last: Option<Tensor> = None;
        for (index, item) in self.entries() {
            let alike =
                last.filter(|it| it.shape() == item.shape() && it.dtype() != DType::Variant);
            last = Some(alike.map_or_else(|| variants::zeros_like(item), Ok)?);
            zeros.items.replace(index, last.clone());
        }
        Ok(zeros)
    }
}

pub(super) fn position(index: i32) -> Result<usize> {
    ensure!(index >= 0, "index {index} is negative");
    Ok(index as usize)
}

/// Those of the `wanted` items that adjoin the one at `index` and are matrices of its shape, and
/// all their rows as one matrix.
pub(crate) fn items_around(
    handle: &Tensor,
    (index, item): (usize, &Tensor),
    wanted: Range<usize>,
) -> Result<(Range<usize>, Tensor)> {
    let list = List::held(handle)?;
    let alike = |at: usize| list.items.get(at).filter(|it| it.shape() == item.shape());
    let start = index - (wanted.start..index).rev().map_while(alike).count();
    let items = start..index + 1 + (index + 1..wanted.end).map_while(alike).count();
    let (&[rows, columns], 2..) = (item.shape(), items.len()) else {
        return Ok((index..index + 1, item.clone()));
    };
    let parts = items.clone().map(|at| ((at - start) * rows, alike(at).unwrap_or(item)));
    Ok((items.clone(), assemble(list.dtype, items.len() * rows, &[columns], parts)?))
}
