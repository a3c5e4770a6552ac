//! Element-wise formulas, fused into one pass over their tensors.
//!
//! A formula is simplified (`lower`), and rid of work that broadcasting would repeat (`hoist`). It
//! is then ordered into a `program` of `chain`s, which the `machine` runs in registers, and `maps`.
//! A `stage` runs that program over the output, reading the inputs as its `layout` says.
#![allow(unsafe_code)]

mod chain;
mod hoist;
mod layout;
mod lower;
mod machine;
mod maps;
mod program;
mod stage;

pub(crate) use lower::{Lowered, check, lower};
pub(crate) use stage::Stage;

use crate::Cpu;
use crate::axes::broadcast_strides;
use crate::memory::{LINE, expect, output_bytes, with_scratch, with_words};
use opsmith_model::body::{Formula, Term};
use opsmith_model::{DType, Result, Tensor, ensure};

/// A [`Formula`], compiled for the shapes of its inputs and outputs.
pub struct Elementwise {
    /// The dtype of each input that the formula names, and its number of elements.
    inputs: Vec<Option<(DType, usize)>>,
    outputs: Vec<DType>,
    len: usize,
    /// The loops that run first. The bases are the inputs', their results', and the outputs'.
    hoisted: Vec<Stage>,
    /// The bytes in each of their results, in whole cache lines.
    temporaries: Vec<usize>,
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

        let mut formula = lower(formula);
        let parts = hoist::hoist(&mut formula, inputs, shape);
        let (mut shapes, mut hoisted, mut temporaries) = (inputs.to_vec(), Vec::new(), Vec::new());
        let (part_formulas, part_shapes): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        for (part, shape) in part_formulas.into_iter().zip(&part_shapes) {
            let (first_output, len) = (shapes.len(), shape.iter().product::<usize>());
            for &reg in &part.outputs {
                temporaries.push((len * part.nodes[reg].dtype.size()).next_multiple_of(LINE));
                shapes.push(shape);
            }
            hoisted.push(Stage::new(part, inputs, shape, first_output)?);
        }
        let stage = Stage::new(formula, &shapes, shape, shapes.len())?;
        Ok(Self { inputs: expected, outputs, len, hoisted, temporaries, stage })
    }

    /// Writes every element of `outputs`. Only the dtypes and sizes of tensors must be as planned.
    ///
    /// Fails on an integer division by zero or a negative integer exponent.
    pub fn run(&self, cpu: &Cpu, inputs: &[&Tensor], outputs: &mut [Tensor]) -> Result<()> {
        // SAFETY: the bases are those of the checked tensors, which are borrowed throughout.
        self.bind(cpu, 0, inputs, outputs, |stage, bases| unsafe { stage.run(cpu, bases) })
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
        with_scratch(self.temporaries.iter().sum(), |temporaries: &mut [u8]| {
            with_words(self.inputs.len() + self.temporaries.len() + outputs.len(), |bases| {
                let mut slots = bases[absent..].iter_mut();
                for ((input, expected), base) in
                    inputs.iter().zip(&self.inputs[absent..]).zip(&mut slots)
                {
                    expected.map_or(Ok(()), |(dtype, len)| expect(input, dtype, len))?;
                    *base = input.bytes().as_ptr().expose_provenance();
                }
                let mut free = temporaries.as_mut_ptr().expose_provenance();
                for (bytes, base) in self.temporaries.iter().zip(&mut slots) {
                    (*base, free) = (free, free + bytes);
                }
                for ((output, &dtype), base) in outputs.iter_mut().zip(&self.outputs).zip(slots) {
                    // SAFETY: every `bool` that a program computes is 0 or 1.
                    let bytes = unsafe { output_bytes(output, dtype, self.len)? };
                    *base = bytes.as_mut_ptr().expose_provenance();
                }
                for stage in &self.hoisted {
                    // SAFETY: it reads checked inputs, none of them absent, and writes temporaries.
                    unsafe { stage.run(cpu, bases)? };
                }
                run(&self.stage, bases)
            })
        })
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
        let stage = Stage::new(lower(&formula), &[&[len]], &[len], 1)?;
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
