//! A sequence of operations on an accumulator of one dtype.
#![allow(unsafe_code)]

use super::machine::run;
use crate::Level;
use crate::simd::with_lane;
use bytemuck::{Pod, Zeroable};
use opsmith_model::DType;

/// The number of rows whose multiples run best.
pub const STRIP_ROWS: usize = 8;

/// What an [`Op`] does to the accumulator. Comparisons give 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub enum Code {
    Load,
    Store,
    /// The first operand where the accumulator is not 0, else the second.
    Select,
    Add,
    Sub,
    /// The operand minus the accumulator.
    SubFrom,
    Mul,
    Square,
    Min,
    Max,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    // The rest are for floats.
    /// `Mul` by the first operand and then `Add` of the second, which run side by side. Both round.
    MulAdd,
    /// `Mul` by the constant.
    Scale,
    /// `Add` of the constant.
    Shift,
    /// `Scale` by the first constant, and then `Shift` by the second.
    ScaleShift,
    /// `Scale`, and then `Add`.
    ScaleAdd,
    /// `Add` of the operand times the constant. The operand is no splat.
    AddScaled,
    /// `Mul` by such a product.
    MulScaled,
    Div,
    /// The operand divided by the accumulator.
    DivInto,
    /// `Max` with a constant that is neither NaN nor zero, which takes one instruction.
    AtLeast,
    /// `Min` with such a constant.
    AtMost,
    /// `Max` with `0.0`.
    Rectify,
    /// The accumulator where the first operand is above the constant, else the second. The first is
    /// no splat.
    KeepAbove,
    KeepBelow,
    KeepEqual,
    /// Like `KeepAbove`, with the accumulator and the second operand exchanged.
    ReplaceAbove,
    ReplaceBelow,
    ReplaceEqual,
    Neg,
    Abs,
    /// Adds each row of the accumulator to its own vector of the operand, which is in [`Mode::Splat`].
    SumAlong,
    MaxAlong,
    /// Adds each row of the accumulator to the only row of the operand.
    SumDown,
    MaxDown,
    Floor,
    Ceil,
    Round,
    Sqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Tanh,
    Sigmoid,
    // The rest are for `f32`.
    Erf,
    Erfc,
}

impl Code {
    /// Whether it takes many instructions and registers.
    pub fn is_long(self) -> bool {
        self >= Self::Floor
    }

    /// Whether it combines the rows of the accumulator with each other.
    pub fn folds_down(self) -> bool {
        matches!(self, Self::SumDown | Self::MaxDown)
    }
}

/// How the elements of an operand lie in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// One for each position.
    #[default]
    Stream,
    /// One for each position in the current block.
    Block,
    /// One for each row.
    Splat,
}

/// Where the elements of an operand are.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    /// The exposed address of the first.
    pub address: usize,
    /// The elements from one row to the next.
    pub stride: isize,
}

impl Entry {
    /// The same address for every row.
    pub fn at(address: usize) -> Self {
        Self { address, stride: 0 }
    }

    /// The address of a row of elements of `size` bytes.
    #[inline(always)]
    pub fn row(self, row: usize, size: usize) -> usize {
        self.address.wrapping_add_signed((row * size) as isize * self.stride)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Operand {
    /// An index into the table of entries.
    pub place: u32,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub code: Code,
    pub operands: [Operand; 2],
    /// The bits of floats. They are quicker to reach than operands.
    pub constants: [u64; 2],
}

impl Op {
    pub fn new(code: Code, operands: &[Operand], constant: Option<u64>) -> Self {
        let operands = [0, 1].map(|at| operands.get(at).copied().unwrap_or_default());
        Self { code, operands, constants: [constant.unwrap_or_default(), 0] }
    }

    /// One operation on floats that does this and then the `next`, if there is one.
    fn joined(self, next: Self) -> Option<Self> {
        let (operands, constants) =
            ([self.operands[0], next.operands[0]], [self.constants[0], next.constants[0]]);
        match (self.code, next.code) {
            (Code::Mul, Code::Add) => Some(Self { code: Code::MulAdd, operands, constants }),
            (Code::Scale, Code::Shift) => Some(Self { code: Code::ScaleShift, constants, ..self }),
            (Code::Scale, Code::Add) => Some(Self { code: Code::ScaleAdd, constants, ..next }),
            _ => None,
        }
    }
}

pub struct Chain {
    pub dtype: DType,
    /// The first is a [`Code::Load`].
    pub ops: Vec<Op>,
    /// Whether no operation [is long](Code::is_long), so that blocks can be twice as wide.
    pub is_light: bool,
    run: unsafe fn(&Self, Level, &[Entry], usize, usize),
}

impl Chain {
    pub fn new(dtype: DType) -> Self {
        Self { dtype, ops: Vec::new(), is_light: true, run: with_lane!(dtype, T => run::<T>) }
    }

    pub fn push(&mut self, op: Op) {
        assert!(op.code == Code::Load || !self.ops.is_empty());
        self.is_light &= !op.code.is_long();
        match self.ops.last_mut().filter(|_| self.dtype.is_float()) {
            Some(last) if let Some(joined) = last.joined(op) => *last = joined,
            _ => self.ops.push(op),
        }
    }

    /// Applies the chain to `size.0` rows of `size.1` positions.
    ///
    /// # Safety
    /// The place of each operand in use must index `table`, and each row there have as many elements
    /// as its mode needs. No other thread may write them, nor read those that are stored.
    #[inline]
    pub unsafe fn run(&self, level: Level, table: &[Entry], size: (usize, usize)) {
        // SAFETY: the caller's promise is passed on.
        unsafe { (self.run)(self, level, table, size.0, size.1) }
    }
}
