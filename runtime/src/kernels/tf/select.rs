//! The kernel of `tf.Select`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, add_each};
use opsmith_model::body::Term;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::SelectView::DEF, |op| {
        let broadcasts = op.shape(0)?.is_empty() || op.shape(0) == op.shape(1);
        broadcasts.then_some(Role::Formula(|formula, regs| {
            formula.push(formula.instrs[regs[1]].dtype, Term::Select(regs[0], regs[1], regs[2]))
        }))
    });
    add_each!(runtime, native T => ops::SelectArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::SelectArgs<'_, T>, cpu: &Cpu) -> ir::Result<()> {
    let (flags, sides) = (args.condition.data(), [args.e.data(), args.t.data()]);
    let width = args.t.len().checked_div(flags.len()).unwrap_or(0).max(1);
    cpu.for_each_chunk(args.output.overwrite(), width, 1, |start, rows| {
        for (row, output) in (start / width..).zip(rows.chunks_exact_mut(width)) {
            output.clone_from_slice(&sides[usize::from(flags[row])][row * width..][..width]);
        }
    });
    Ok(())
}
