//! Where the blocks of a product go: into its output, or through a formula while they are in the cache.
#![allow(unsafe_code)]

use super::MatMul;
use crate::elementwise::{Stage, check, renumbered};
use crate::memory::{Disjoint, RowsMut, expect, with_scratch};
use crate::reference::computed_as;
use crate::{Cpu, Elementwise, Level};
use bytemuck::{Pod, cast_slice_mut};
use opsmith_model::body::{Formula, Term};
use opsmith_model::{DType, Result, Tensor, bail, ensure};

/// The most results that wait for a formula.
const MAX_WAITING: usize = 48 << 10;

pub enum Sink<'a, T> {
    Output(Disjoint<'a, T>),
    /// A formula whose input 0 is the product, and the bases of its other operands.
    Formula(&'a Stage, &'a [usize], Level),
}

/// A [`Sink`] that has yet to be given its type.
pub enum Untyped<'a> {
    Output(&'a mut [u8]),
    Formula(&'a Stage, &'a [usize], Level),
}

impl<'a> Untyped<'a> {
    /// `T` must be the dtype that the product is computed in.
    pub fn typed<T: Pod>(self) -> Sink<'a, T> {
        match self {
            Self::Output(bytes) => Sink::Output(Disjoint::new(cast_slice_mut(bytes))),
            Self::Formula(stage, bases, level) => Sink::Formula(stage, bases, level),
        }
    }
}

/// Checks the epilogue's `inputs` and the `outputs`, and lends them to `compute`.
pub fn with_sink(
    cpu: &Cpu,
    plan: &MatMul,
    inputs: &[&Tensor],
    outputs: &mut [Tensor],
    compute: impl FnOnce(Untyped<'_>) -> Result<()>,
) -> Result<()> {
    match (&plan.epilogue, inputs, outputs) {
        (Some(formula), _, outputs) => formula.bind(cpu, 1, inputs, outputs, |stage, bases| {
            compute(Untyped::Formula(stage, bases, cpu.level()))
        }),
        (None, [], [output]) => {
            expect(output, plan.dtype, plan.shape.iter().product())?;
            compute(Untyped::Output(output.bytes_mut()?))
        }
        _ => bail!("the product has other inputs or outputs than were planned"),
    }
}

impl<T: Pod> Sink<'_, T> {
    /// The most results that a block should have.
    pub fn max_area(&self) -> usize {
        if let Self::Formula(..) = self { MAX_WAITING } else { usize::MAX }
    }

    /// Has `compute` write the rectangle of results at row-major position `start`, whose rows are
    /// `stride` apart.
    ///
    /// # Safety
    /// The rectangle must lie in the product, and overlap no other that is being filled.
    pub unsafe fn fill(
        &self,
        start: usize,
        size @ [rows, columns]: [usize; 2],
        stride: usize,
        compute: &mut dyn FnMut(RowsMut<'_, T>) -> Result<()>,
    ) -> Result<()> {
        let (stage, bases, level) = match *self {
            // SAFETY: the caller's promise is passed on.
            Self::Output(ref all) => return compute(unsafe { all.rectangle(start, size, stride) }),
            Self::Formula(stage, bases, level) => (stage, bases, level),
        };
        let run_len = if columns == stride { rows * columns } else { columns };
        with_scratch(rows * columns, |results| {
            compute(RowsMut::new(results, size, columns))?;
            stage.with_cursor(bases, |cursor| {
                for (start, run) in (start..).step_by(stride).zip(results.chunks(run_len)) {
                    let address = run.as_ptr().expose_provenance();
                    // SAFETY: the bases are those of checked tensors that are borrowed throughout.
                    // The run has these positions of the product, and no other rectangle does.
                    unsafe { cursor.run(level, Some(address), start..start + run_len)? };
                }
                Ok(())
            })
        })
    }
}

/// The epilogue that only rounds a product to `dtype`, if it is computed in another.
pub fn rounding(dtype: DType, shape: &[usize]) -> Result<Option<Box<Elementwise>>> {
    let round = || {
        let mut formula = Formula::default();
        formula.outputs = vec![formula.push(dtype, Term::Input(0))];
        compile_epilogue(dtype, shape, &formula, &[])
    };
    (computed_as(dtype) != dtype).then(round).transpose()
}

pub fn compile_epilogue(
    dtype: DType,
    shape: &[usize],
    formula: &Formula,
    inputs: &[&[usize]],
) -> Result<Box<Elementwise>> {
    let product = check(formula, 1 + inputs.len())?[0].unwrap_or(dtype);
    ensure!(product == dtype, "the epilogue takes a product of {product}, not of {dtype}");
    let shapes = [&[shape], inputs].concat();
    Elementwise::new(&widen_product(formula, dtype), &shapes, shape).map(Box::new)
}

/// Makes `formula` take its input 0 before it has been rounded to `dtype`.
fn widen_product(formula: &Formula, dtype: DType) -> Formula {
    let mut widened = Formula::default();
    let product = widened.push(computed_as(dtype), Term::Input(0));
    for instr in &formula.instrs {
        widened.push(
            instr.dtype,
            match instr.term {
                Term::Input(0) => Term::Cast(product),
                term => renumbered(term, |reg| reg + 1),
            },
        );
    }
    widened.outputs = formula.outputs.iter().map(|reg| reg + 1).collect();
    widened
}
