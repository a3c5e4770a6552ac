//! The uses of `Equal` and `NotEqual` that their bodies cannot run.

use super::{broadcast, evaluate};
use crate::Cpu;
use opsmith_ir::{Kernel, Output};
use opsmith_model::body::{Binary, Term};
use opsmith_model::{BString, DType, Result, Shape, Tensor};

/// Narrows a kernel to strings, and to numbers whose shapes need not broadcast.
pub(crate) fn beyond_the_body(kernel: impl Fn() -> Kernel<Cpu>) -> [Kernel<Cpu>; 2] {
    let lenient = kernel().only("incompatible_shape_error", [false]);
    [kernel().only("T", [DType::String]), lenient.only("T", super::plain())]
}

/// `comparison` is `Eq` or `Ne`. Operands that do not broadcast are unequal.
pub(crate) fn compare(
    cpu: &Cpu,
    comparison: Binary,
    [x, y]: [&Tensor; 2],
    output: Output<'_, bool>,
) -> Result<()> {
    let wants_equal = comparison == Binary::Eq;
    if Shape::of(x.shape()).broadcast(&Shape::of(y.shape())).is_none() {
        output.overwrite().fill(!wants_equal);
    } else if x.dtype() == DType::String {
        let (x, y) = (broadcast(cpu, x, output.shape())?, broadcast(cpu, y, output.shape())?);
        let pairs = x.elements::<BString>()?.iter().zip(y.elements::<BString>()?);
        output
            .overwrite()
            .iter_mut()
            .zip(pairs)
            .for_each(|(z, (x, y))| *z = (x == y) == wants_equal);
    } else {
        evaluate(cpu, &[x, y], output.tensor(), |formula, regs| {
            formula.push(DType::Bool, Term::Binary(comparison, regs[0], regs[1]))
        })?;
    }
    Ok(())
}
