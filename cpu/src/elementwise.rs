//! Element-wise formulas, fused into one pass over their tensors.
//!
//! A formula is simplified ([`lower`]) and ordered into a [`program`] of [`chain`]s, which keep
//! values in vector registers, and [`maps`]. A [`stage`] runs that program over the output, reading
//! the inputs as its [`layout`] says.
#![allow(unsafe_code)]

mod chain;
mod layout;
mod lower;
mod maps;
mod program;
mod stage;

pub(crate) use lower::{Lowered, check, lower};
pub(crate) use stage::Stage;

use crate::Cpu;
use crate::axes::broadcast_strides;
use crate::memory::{Scratch, expect, output_bytes};
use opsmith_model::body::{Formula, Term};
use opsmith_model::{DType, Result, Tensor, ensure};

/// A [`Formula`], compiled for the shapes of its inputs and outputs.
pub struct Elementwise {
    /// The dtype of each input that the formula names, and its number of elements.
    inputs: Vec<Option<(DType, usize)>>,
    outputs: Vec<DType>,
    len: usize,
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
        let mut expected = Vec::new();
        for (input, dtype) in inputs.iter().zip(dtypes) {
            broadcast_strides(input, shape)?;
            expected.push(dtype.map(|dtype| (dtype, input.iter().product())));
        }
        let outputs = formula.outputs.iter().map(|&reg| formula.instrs[reg].dtype).collect();
        Ok(Self {
            inputs: expected,
            outputs,
            len,
            stage: Stage::new(&lower(formula), inputs, shape)?,
        })
    }

    /// Writes every element of `outputs`. Only the dtypes and sizes of tensors must be as planned.
    ///
    /// Fails on an integer division by zero or a negative integer exponent.
    pub fn run(&self, cpu: &Cpu, inputs: &[&Tensor], outputs: &mut [Tensor]) -> Result<()> {
        // SAFETY: the bases are those of the checked tensors, which are borrowed throughout.
        self.bind(0, inputs, outputs, |stage, bases| unsafe { stage.run(cpu, bases) })
    }

    /// Checks the operands, of which the first `absent` are left out, and calls `run` with their
    /// addresses.
    #[inline]
    pub(crate) fn bind(
        &self,
        absent: usize,
        inputs: &[&Tensor],
        outputs: &mut [Tensor],
        run: impl FnOnce(&Stage, &[usize]) -> Result<()>,
    ) -> Result<()> {
        let planned = (self.inputs.len() - absent, self.outputs.len());
        let given = (inputs.len(), outputs.len());
        ensure!(planned == given, "expected {planned:?} inputs and outputs, found {given:?}");
        let mut bases = Scratch::new((self.inputs.len() + outputs.len()) * size_of::<usize>())?;
        let bases = bases.as_mut_slice();
        let (input_bases, output_bases) = bases.split_at_mut(self.inputs.len());
        input_bases[..absent].fill(0);
        let expected = &self.inputs[absent..];
        for ((base, input), expected) in input_bases[absent..].iter_mut().zip(inputs).zip(expected)
        {
            expected.map_or(Ok(()), |(dtype, len)| expect(input, dtype, len))?;
            *base = input.bytes().as_ptr().expose_provenance();
        }
        for ((base, output), &dtype) in output_bases.iter_mut().zip(outputs).zip(&self.outputs) {
            // SAFETY: every `bool` that a program computes is 0 or 1.
            let bytes = unsafe { output_bytes(output, dtype, self.len)? };
            *base = bytes.as_mut_ptr().expose_provenance();
        }
        run(&self.stage, bases)
    }
}

/// A function of one number, from one slice to another.
pub(crate) struct Conversion {
    stage: Stage,
    bytes: [usize; 2],
}

impl Conversion {
    /// Casts `len` elements. `None` if there is nothing to do.
    pub fn cast(from: DType, to: DType, len: usize) -> Result<Option<Self>> {
        (from != to).then(|| Self::new(from, to, len, |_, x| x)).transpose()
    }

    /// Applies the steps that `function` adds to `len` elements, and then casts them.
    pub fn new(
        from: DType,
        to: DType,
        len: usize,
        function: impl FnOnce(&mut Formula, usize) -> usize,
    ) -> Result<Self> {
        let mut formula = Formula::default();
        let input = formula.push(from, Term::Input(0));
        let result = function(&mut formula, input);
        formula.outputs = vec![formula.push(to, Term::Cast(result))];
        let stage = Stage::new(&lower(&formula), &[&[len]], &[len])?;
        Ok(Self { stage, bytes: [from, to].map(|dtype| len * dtype.size()) })
    }

    fn run(&self, cpu: &Cpu, from: &[u8], to: &mut [u8]) -> Result<()> {
        assert_eq!([from.len(), to.len()], self.bytes);
        let bases = [from.as_ptr().expose_provenance(), to.as_mut_ptr().expose_provenance()];
        // SAFETY: the slices have the planned sizes, and come from tensors or aligned scratch.
        unsafe { self.stage.run(cpu, &bases) }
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
        let mut converted = Scratch::new(conversion.bytes[1])?;
        conversion.run(cpu, from, converted.as_mut_slice())?;
        read(converted.as_slice())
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
        let mut written = Scratch::new(conversion.bytes[0])?;
        write(written.as_mut_slice())?;
        conversion.run(cpu, written.as_slice(), to)
    }
}
