//! How a flat list of operands or results divides among arguments.

use smallvec::SmallVec;
use std::ops::Range;

/// The sizes of consecutive groups.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Groups {
    ends: SmallVec<[u32; 4]>,
}

impl Groups {
    /// Appends a group of `size` values.
    #[inline]
    pub fn push(&mut self, size: usize) {
        self.ends.push((self.total() + size) as u32);
    }

    /// The number of values in all groups.
    #[inline]
    pub fn total(&self) -> usize {
        self.ends.last().map_or(0, |&end| end as usize)
    }

    /// The positions of one group's values.
    #[inline]
    pub fn range(&self, group: usize) -> Range<usize> {
        let start = group.checked_sub(1).map_or(0, |before| self.ends[before]);
        start as usize..self.ends[group] as usize
    }

    /// The positions of each group's values.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        (0..self.ends.len()).map(|group| self.range(group))
    }
}

impl FromIterator<usize> for Groups {
    fn from_iter<I: IntoIterator<Item = usize>>(sizes: I) -> Self {
        let mut groups = Self::default();
        sizes.into_iter().for_each(|size| groups.push(size));
        groups
    }
}
