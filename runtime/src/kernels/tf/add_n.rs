//! The kernel of `tf.AddN`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::numbers;
use opsmith_cpu::Elementwise;
use opsmith_model::body::{Binary, Formula, Term};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::AddNArgs::kernel(run).only("T", numbers()))
}

fn run(args: ops::AddNArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let (dtype, shape) = (args.inputs[0].dtype(), args.inputs[0].shape());
    let mut formula = Formula::default();
    let mut sum = formula.push(dtype, Term::Input(0));
    for input in 1..args.inputs.len() {
        let next = formula.push(dtype, Term::Input(input));
        sum = formula.push(dtype, Term::Binary(Binary::Add, sum, next));
    }
    formula.outputs = vec![sum];
    let routine = Elementwise::new(&formula, &vec![shape; args.inputs.len()], shape)?;
    routine.run(cpu, &args.inputs, std::slice::from_mut(args.sum.tensor()))
}
