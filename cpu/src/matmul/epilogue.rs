//! What is done to a product before it is stored.

use crate::Elementwise;
use crate::elementwise::{Lowered, check, lower};
use crate::reference::computed_as;
use opsmith_model::body::{Binary, Formula, Reg, Term};
use opsmith_model::{DType, Result, ensure};

pub enum Epilogue {
    /// What the kernel does in registers: add the only input to each row, then `max(x, 0)`.
    Simple { bias: bool, relu: bool },
    /// A formula whose input 0 is the product, in the dtype that it is computed in.
    Formula(Box<Elementwise>),
}

impl Epilogue {
    /// Leaves the product as it is.
    pub fn none(dtype: DType, shape: &[usize]) -> Result<Self> {
        if computed_as(dtype) == dtype {
            return Ok(Self::Simple { bias: false, relu: false });
        }
        let mut formula = Formula::default();
        formula.outputs = vec![formula.push(dtype, Term::Input(0))];
        Self::new(dtype, shape, &formula, &[])
    }

    pub fn new(
        dtype: DType,
        shape: &[usize],
        formula: &Formula,
        inputs: &[&[usize]],
    ) -> Result<Self> {
        let product = check(formula, 1 + inputs.len())?[0].unwrap_or(dtype);
        ensure!(product == dtype, "the epilogue takes a product of {product}, not of {dtype}");
        let shapes = [&[shape], inputs].concat();
        let general = Elementwise::new(&widen_product(formula, dtype), &shapes, shape)?;
        let simple = matches!(dtype, DType::F32 | DType::F64)
            .then(|| simple(&lower(formula), shape, inputs));
        Ok(simple.flatten().unwrap_or_else(|| Self::Formula(Box::new(general))))
    }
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
                Term::Input(_) | Term::Const(_) => instr.term,
                Term::Unary(op, x) => Term::Unary(op, x + 1),
                Term::Binary(op, x, y) => Term::Binary(op, x + 1, y + 1),
                Term::Select(condition, x, y) => Term::Select(condition + 1, x + 1, y + 1),
                Term::Cast(x) => Term::Cast(x + 1),
            },
        );
    }
    widened.outputs = formula.outputs.iter().map(|reg| reg + 1).collect();
    widened
}

fn simple(formula: &Lowered, shape: &[usize], inputs: &[&[usize]]) -> Option<Epilogue> {
    let term = |reg: Reg| formula.nodes[reg].term;
    // The operand that `op` combines with `other`, and whether `reg` is such a step at all.
    let peel = |reg, op, other| match term(reg) {
        Term::Binary(found, x, y) if found == op && term(y) == other => (x, true),
        Term::Binary(found, x, y) if found == op && term(x) == other => (y, true),
        _ => (reg, false),
    };
    let &[output] = &formula.outputs[..] else { return None };
    let (biased, relu) = peel(output, Binary::Max, Term::Const(0));
    let (product, bias) = peel(biased, Binary::Add, Term::Input(1));
    let fits = match inputs {
        [] => true,
        [row] => bias && row.last() == shape.last() && row.last() == Some(&row.iter().product()),
        _ => false,
    };
    (fits && term(product) == Term::Input(0)).then_some(Epilogue::Simple { bias, relu })
}
