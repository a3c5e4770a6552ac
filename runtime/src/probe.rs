//! Running one op in each of the ways that must agree, so that checks can compare them.

use crate::composite::Composite;
use crate::task::{Allocate, Task, elementwise_shapes, own_formula};
use crate::{Runtime, Sizes};
use opsmith_cpu::reference::evaluate;
use opsmith_ir::{Bound, Call};
use opsmith_model::{BString, DType, Fact, Result, Tensor};

/// Runs an op with no planning, into outputs whose every byte starts as `stale`.
pub fn alone(runtime: &Runtime, call: &Call<Tensor>, stale: u8) -> Result<Vec<Tensor>> {
    let (bound, facts) = bind(call)?;
    let task = Task::new(&runtime.with_state(Default::default()), &call.def, bound, &facts)?;
    let operands: Vec<_> = call.operands.iter().collect();
    Ok(task.run(runtime.cpu(), &operands, &mut Stale(stale))?.into_vec())
}

/// Runs an op's body, even where a kernel takes its place. An element-wise one is evaluated in plain
/// scalar code, an element at a time.
pub fn body(runtime: &Runtime, call: &Call<Tensor>) -> Result<Vec<Tensor>> {
    let (def, (bound, facts)) = (&*call.def, bind(call)?);
    if def.composite.is_some() {
        let operands: Vec<_> = call.operands.iter().collect();
        return Ok(Composite::new(runtime, def, &bound, &facts)?.run(&operands)?.into_vec());
    }
    let formula = own_formula(def, &bound.attrs)?;
    let (aligned, shape) = elementwise_shapes(def, &bound, &facts)?;
    let align = |(operand, shape): (&Tensor, &Sizes)| operand.clone().reshaped(shape);
    let operands = call.operands.iter().zip(&aligned).map(align).collect::<Result<Vec<_>>>()?;
    evaluate(&formula, &operands.iter().collect::<Vec<_>>(), &shape)
}

/// Whether a kernel runs this use of an op.
pub fn has_kernel(runtime: &Runtime, call: &Call<Tensor>) -> bool {
    bind(call).is_ok_and(|(bound, _)| runtime.kernel(&call.def, &bound.attrs).is_some())
}

fn bind(call: &Call<Tensor>) -> Result<(Bound, Vec<Fact>)> {
    let facts: Vec<_> = call.operands.iter().map(Fact::of).collect();
    Ok((call.bind(&facts)?, facts))
}

/// Allocates tensors that look used.
struct Stale(u8);

impl Allocate for Stale {
    fn allocate(&mut self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        let mut tensor = Tensor::zeros(dtype, shape)?;
        match dtype {
            DType::Bool => tensor.elements_mut()?.fill(self.0 != 0),
            DType::String => tensor.elements_mut()?.fill(BString::from([self.0])),
            _ => tensor.bytes_mut()?.fill(self.0),
        }
        Ok(tensor)
    }
}
