//! Straight-line element-wise programs with concrete dtypes.

use super::{Binary, Unary};
use crate::{DType, Real};

/// The position of an instruction in its [`Formula`], and so the name of its result.
pub type Reg = usize;

/// A constant. Its instruction's dtype says how to hold it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// For a float dtype; rounded to the nearest value.
    Float(Real),
    /// For an integer dtype; wrapped.
    Int(i64),
    /// For `bool`.
    Bool(bool),
}

/// What an instruction computes, from the results of earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term<C = Scalar> {
    /// The element of the input at this position.
    Input(usize),
    /// A constant.
    Const(C),
    /// A primitive of one operand.
    Unary(Unary, Reg),
    /// A primitive of two operands.
    Binary(Binary, Reg, Reg),
    /// The second operand where the first is true, else the third.
    Select(Reg, Reg, Reg),
    /// The operand in the instruction's dtype, as Rust's `as` converts; to `bool`, `x != 0`.
    Cast(Reg),
}

/// One step of a [`Formula`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instr {
    /// The dtype of the result.
    pub dtype: DType,
    /// How the result is computed.
    pub term: Term,
}

/// Computes one element of each output from one element of each input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Formula {
    /// The steps. Each comes after those that it reads.
    pub instrs: Vec<Instr>,
    /// The step that gives each output.
    pub outputs: Vec<Reg>,
}

impl Formula {
    /// Appends a step.
    pub fn push(&mut self, dtype: DType, term: Term) -> Reg {
        self.instrs.push(Instr { dtype, term });
        self.instrs.len() - 1
    }
}
