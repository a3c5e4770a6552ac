//! Shapes that may be partly unknown.

use crate::words::commas;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::fmt;

/// An integer that may be unknown: a dimension, or an element of a shape vector.
pub type Dim = Option<i64>;

/// A vector of known length whose elements may be unknown.
pub type Dims = SmallVec<[Dim; 4]>;

/// A tensor's shape, as far as it is known. The default is the unknown rank.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Option<Vec<Dim>>", into = "Option<Vec<Dim>>")]
pub struct Shape(pub Option<Dims>);

impl Shape {
    /// The shape of which not even the rank is known.
    pub const UNKNOWN: Self = Self(None);

    /// The shape with no dimensions.
    pub fn scalar() -> Self {
        Self(Some(Dims::new()))
    }

    /// A shape of which only the rank is known.
    pub fn of_rank(rank: usize) -> Self {
        std::iter::repeat_n(None, rank).collect()
    }

    /// The shape of a concrete tensor.
    pub fn of(sizes: &[usize]) -> Self {
        sizes.iter().map(|&size| Some(size as i64)).collect()
    }

    /// The dimensions of several shapes, one after another.
    pub fn chain(parts: impl IntoIterator<Item = Self>) -> Self {
        Self(parts.into_iter().try_fold(Dims::new(), |mut all, part| {
            all.extend(part.0?);
            Some(all)
        }))
    }

    /// The dimensions, if the rank is known.
    pub fn dims(&self) -> Option<&[Dim]> {
        self.0.as_deref()
    }

    /// The number of dimensions, if known.
    pub fn rank(&self) -> Option<usize> {
        self.dims().map(<[_]>::len)
    }

    /// The sizes, if all are known.
    pub fn sizes(&self) -> Option<SmallVec<[usize; 4]>> {
        self.dims()?.iter().map(|dim| usize::try_from((*dim)?).ok()).collect()
    }

    /// The dimensions, if all are known.
    pub fn known(&self) -> Option<SmallVec<[i64; 4]>> {
        self.dims()?.iter().copied().collect()
    }

    /// The number of elements, if it is known and fits.
    pub fn element_count(&self) -> Dim {
        let dims = self.dims()?;
        let product = || dims.iter().try_fold(1i64, |product, &dim| product.checked_mul(dim?));
        if dims.contains(&Some(0)) { Some(0) } else { product() }
    }

    /// Whether a concrete tensor of these sizes has this shape.
    pub fn admits(&self, sizes: &[usize]) -> bool {
        let fits = |(dim, &size): (&Dim, &usize)| dim.is_none_or(|dim| dim == size as i64);
        self.dims().is_none_or(|dims| dims.len() == sizes.len() && dims.iter().zip(sizes).all(fits))
    }

    /// What both shapes together say; `None` if they contradict each other.
    pub fn merge(&self, other: &Self) -> Option<Self> {
        match (self.dims(), other.dims()) {
            (None, _) => Some(other.clone()),
            (_, None) => Some(self.clone()),
            (Some(a), Some(b)) if a.len() == b.len() => {
                a.iter().zip(b).map(|(&a, &b)| merge_dim(a, b)).collect()
            }
            _ => None,
        }
    }

    /// What is known of a shape that is either this or `other`.
    pub fn common(&self, other: &Self) -> Self {
        let both = self.dims().zip(other.dims()).filter(|(a, b)| a.len() == b.len());
        Self(both.map(|(a, b)| a.iter().zip(b).map(|(&a, &b)| a.filter(|_| a == b)).collect()))
    }

    /// The shape of an element-wise result by NumPy's rules; `None` if there is none.
    pub fn broadcast(&self, other: &Self) -> Option<Self> {
        let (Some(a), Some(b)) = (self.dims(), other.dims()) else {
            return Some(Self::UNKNOWN);
        };
        let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
        let (outer, inner) = long.split_at(long.len() - short.len());
        let inner = inner.iter().zip(short).map(|pair| match pair {
            (Some(1), &dim) | (&dim, Some(1)) => Some(dim),
            (&a, &b) => merge_dim(a, b),
        });
        outer.iter().copied().map(Some).chain(inner).collect()
    }
}

/// What two views of one dimension together say; `None` if they contradict each other.
pub(crate) fn merge_dim(a: Dim, b: Dim) -> Option<Dim> {
    (a.is_none() || b.is_none() || a == b).then_some(a.or(b))
}

impl FromIterator<Dim> for Shape {
    fn from_iter<I: IntoIterator<Item = Dim>>(dims: I) -> Self {
        Self(Some(dims.into_iter().collect()))
    }
}

/// As in TensorFlow, a negative size is an unknown one.
impl From<&[i64]> for Shape {
    fn from(sizes: &[i64]) -> Self {
        sizes.iter().map(|&size| (size >= 0).then_some(size)).collect()
    }
}

/// As in TensorFlow, a negative size is an unknown one.
impl<const N: usize> From<[i64; N]> for Shape {
    fn from(sizes: [i64; N]) -> Self {
        sizes.as_slice().into()
    }
}

impl From<Option<Vec<Dim>>> for Shape {
    fn from(dims: Option<Vec<Dim>>) -> Self {
        Self(dims.map(Dims::from_vec))
    }
}

impl From<Shape> for Option<Vec<Dim>> {
    fn from(shape: Shape) -> Self {
        shape.0.map(Dims::into_vec)
    }
}

/// `[2, ?]`, or `[..]` for an unknown rank.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(dims) = self.dims() else { return f.write_str("[..]") };
        let dims = dims.iter().map(|dim| dim.map_or("?".into(), |size| size.to_string()));
        write!(f, "[{}]", commas(dims))
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
