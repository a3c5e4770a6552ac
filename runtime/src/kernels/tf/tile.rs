//! The kernel of `tf.Tile`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, Window};
use opsmith_cpu::View;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::TileView::DEF, |op| {
        let multiples = op.ints(1)?;
        Role::view(move |input| repeated(input, &multiples))
    });
    runtime.add(ops::TileArgs::kernel(run))
}

fn run(args: ops::TileArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let multiples = args.multiples.to_ints()?;
    Window::of(args.input).through(|input| repeated(input, &multiples)).copy_to(cpu, args.output)
}

fn repeated(input: View, multiples: &[i64]) -> View {
    input.map(|axes| -> Vec<_> {
        multiples.iter().zip(axes).flat_map(|(&times, &axis)| [(times as usize, 0), axis]).collect()
    })
}
