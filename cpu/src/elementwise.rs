//! Element-wise formulas, fused into one pass over their tensors.
//!
//! A formula is simplified (`lower`), and rid of work that broadcasting would repeat (`hoist`). It
//! is then ordered into a `program` of `chain`s, which the `machine` runs in registers, and `maps`.
//! A `stage` runs that program over the output, reading the inputs as its `layout` says.
#![allow(unsafe_code)]

mod block;
mod chain;
mod factors;
mod hoist;
mod layout;
mod lower;
mod machine;
mod maps;
mod picks;
mod program;
mod source;
mod stage;

pub(crate) use chain::{Code, Entry, STRIP_ROWS};
pub(crate) use hoist::Hoisted;
pub(crate) use lower::{check, lower, renumbered};
pub(crate) use stage::{Cursor, Stage};

use crate::memory::{expect, output_bytes, with_scratch, with_words};
use crate::operand::{Input, Part};
use crate::{Cpu, Loop, View};
use opsmith_model::body::{Formula, Term};
use opsmith_model::{DType, Result, Tensor, ensure};

/// A [`Formula`], compiled for the shapes of its inputs and outputs.
pub struct Elementwise {
    /// The dtype of each input that the formula names, and its number of elements.
    inputs: Vec<Option<(DType, usize)>>,
    /// Their bases follow those of the inputs.
    outputs: Vec<DType>,
    len: usize,
    hoisted: Hoisted,
    stage: Stage,
}

impl Elementwise {
    /// Compiles `formula` for `inputs` of these shapes, which broadcast to the `shape` of every output.
    ///
    /// Fails as not implemented for a dtype other than a float, an integer or `bool`, and for a
    /// primitive that its dtype does not have.
    pub fn new(formula: &Formula, inputs: &[&[usize]], shape: &[usize]) -> Result<Self> {
        let dtypes = check(formula, inputs.len())?;
        let len = Tensor::checked_len(DType::U8, shape)?;
        let (mut expected, mut read) = (Vec::new(), Vec::new());
        for (base, (input, dtype)) in inputs.iter().zip(dtypes).enumerate() {
            let view = View::of(input).broadcast(shape)?;
            expected.push(dtype.map(|dtype| (dtype, view.source_len)));
            read.push(Input { base, view, is_split: false });
        }
        let outputs: Vec<_> =
            formula.outputs.iter().map(|&reg| formula.instrs[reg].dtype).collect();
        let (mut formula, mut hoisted) =
            (lower(formula), Hoisted::after(inputs.len() + outputs.len()));
        hoisted.take_from(&mut formula, &mut read, shape)?;
        let stage = Stage::new(formula, &read, shape, inputs.len()..);
        Ok(Self { inputs: expected, outputs, len, hoisted, stage })
    }

    /// Writes every element of `outputs`. Only the dtypes and sizes of tensors must be as planned.
    ///
    /// Fails on an integer division by zero or a negative integer exponent.
    pub fn run(&self, cpu: &Cpu, inputs: &[&Tensor], outputs: &mut [Tensor]) -> Result<()> {
        // SAFETY: the bases are those of the checked tensors, which are borrowed throughout.
        self.bind(cpu, 0, inputs, outputs, |stage, bases| unsafe {
            stage.run(cpu, bases, Part::WHOLE)
        })
    }

    /// Checks the operands, of which the first `absent` are left out, runs the hoisted loops, and
    /// calls `run` with the main loop and its bases.
    #[inline]
    pub(crate) fn bind(
        &self,
        cpu: &Cpu,
        absent: usize,
        inputs: &[&Tensor],
        outputs: &mut [Tensor],
        run: impl FnOnce(&Stage, &[usize]) -> Result<()>,
    ) -> Result<()> {
        let planned = (self.inputs.len() - absent, self.outputs.len());
        let given = (inputs.len(), outputs.len());
        ensure!(planned == given, "expected {planned:?} inputs and outputs, found {given:?}");
        with_scratch(self.hoisted.bytes(), |room| {
            with_words(self.hoisted.bases(), |bases| {
                let mut slots = bases[absent..].iter_mut();
                for ((input, expected), base) in
                    inputs.iter().zip(&self.inputs[absent..]).zip(&mut slots)
                {
                    expected.map_or(Ok(()), |(dtype, len)| expect(input, dtype, len))?;
                    *base = input.bytes().as_ptr().expose_provenance();
                }
                for ((output, &dtype), base) in outputs.iter_mut().zip(&self.outputs).zip(slots) {
                    // SAFETY: every `bool` that a program computes is 0 or 1.
                    let bytes = unsafe { output_bytes(output, dtype, self.len)? };
                    *base = bytes.as_mut_ptr().expose_provenance();
                }
                // SAFETY: they read checked inputs, none of them absent.
                unsafe { self.hoisted.run(cpu, room, bases)? };
                run(&self.stage, bases)
            })
        })
    }
}

/// A cast from one slice to another.
pub(crate) struct Conversion {
    stage: Stage,
    bytes: [usize; 2],
}

impl Conversion {
    /// Casts `len` elements. `None` if there is nothing to do.
    pub fn cast(from: DType, to: DType, len: usize) -> Result<Option<Self>> {
        Ok((from != to).then(|| {
            let mut formula = Loop::identity(from);
            formula.outputs[0] = formula.push(to, Term::Cast(formula.outputs[0]));
            let stage = Stage::new(lower(&formula), &[Input::whole(0, &[len])], &[len], [1]);
            Self { stage, bytes: [from, to].map(|dtype| len * dtype.size()) }
        }))
    }

    fn run(&self, cpu: &Cpu, from: &[u8], to: &mut [u8]) -> Result<()> {
        assert_eq!([from.len(), to.len()], self.bytes);
        let bases = [from.as_ptr().expose_provenance(), to.as_mut_ptr().expose_provenance()];
        // SAFETY: the slices have the planned sizes, and come from tensors or aligned scratch.
        unsafe { self.stage.run(cpu, &bases, Part::WHOLE) }
    }

    /// Calls `read` with `from`, converted if there is a conversion.
    #[inline]
    pub fn before(
        conversion: &Option<Self>,
        cpu: &Cpu,
        from: &[u8],
        read: impl FnOnce(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let Some(conversion) = conversion else { return read(from) };
        with_scratch(conversion.bytes[1], |converted| {
            conversion.run(cpu, from, converted)?;
            read(converted)
        })
    }

    /// Fills `to` with what `write` writes, converted if there is a conversion.
    #[inline]
    pub fn after(
        conversion: &Option<Self>,
        cpu: &Cpu,
        to: &mut [u8],
        write: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let Some(conversion) = conversion else { return write(to) };
        with_scratch(conversion.bytes[0], |written| {
            write(written)?;
            conversion.run(cpu, written, to)
        })
    }
}
