//! The kernel of `tf.Tile`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Window;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::TileArgs::kernel(run))
}

fn run(args: ops::TileArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let multiples = args.multiples.to_ints()?;
    let repeated = |axes: &[_]| -> Vec<_> {
        multiples.iter().zip(axes).flat_map(|(&times, &axis)| [(times as usize, 0), axis]).collect()
    };
    Window::of(args.input).map(repeated).copy_to(cpu, args.output)
}
