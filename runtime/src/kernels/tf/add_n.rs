//! The kernel of `tf.AddN`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, evaluate, numbers};
use opsmith_model::body::{Binary, Formula, Reg, Term};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::AddNView::DEF, |_| Some(Role::Formula(sum)));
    runtime.add(ops::AddNArgs::kernel(run).only("T", numbers()))
}

fn run(args: ops::AddNArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    evaluate(cpu, &args.inputs, args.sum.tensor(), sum)
}

fn sum(formula: &mut Formula, terms: &[Reg]) -> Reg {
    let dtype = formula.instrs[terms[0]].dtype;
    let add = |sum, &next| formula.push(dtype, Term::Binary(Binary::Add, sum, next));
    terms[1..].iter().fold(terms[0], add)
}
