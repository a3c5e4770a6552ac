//! Where the kernel finds the left operand: each element is at the start of its row plus the offset
//! of its step.

/// The most steps in one pass over adjacent elements.
pub const MAX_ADJACENT: usize = 2048;

static ADJACENT: [u32; MAX_ADJACENT] = {
    let (mut offsets, mut at) = ([0; MAX_ADJACENT], 0);
    while at < MAX_ADJACENT {
        offsets[at] = at as u32;
        at += 1;
    }
    offsets
};

/// Where each row starts.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    /// This far from the one before.
    Apart(usize),
    At(&'a [u32]),
}

impl Rows<'_> {
    #[inline(always)]
    pub fn start(self, row: usize) -> usize {
        match self {
            Self::Apart(stride) => row * stride,
            Self::At(starts) => starts[row] as usize,
        }
    }
}

/// The offset of each step along the depth.
#[derive(Clone, Copy)]
pub struct Offsets<'a> {
    all: &'a [u32],
    reach: usize,
}

impl<'a> Offsets<'a> {
    pub fn new(all: &'a [u32]) -> Self {
        let largest = all.iter().fold(0, |largest, &it| it.max(largest));
        Self { all, reach: largest as usize + usize::from(!all.is_empty()) }
    }

    #[inline]
    pub fn adjacent(depth: usize) -> Self {
        Self { all: &ADJACENT[..depth], reach: depth }
    }

    #[inline(always)]
    pub fn all(self) -> &'a [u32] {
        self.all
    }

    /// A number that is above every offset.
    #[inline(always)]
    pub fn reach(self) -> usize {
        self.reach
    }
}
