//! The kernel of `tf.ExtractImagePatches`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{cast, cast_into, plain, spelling, windows};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ExtractImagePatchesArgs::kernel(run).only("T", plain()))
}

fn run(args: ops::ExtractImagePatchesArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let sliding = ir::shapes::Sliding::of_patches(args.strides, args.rates, spelling(args.padding));
    let window = [1, 2].map(|axis| args.ksizes[axis] as usize);
    let windows = windows(&sliding, args.images.shape(), &window)?;
    let dtype =
        Some(args.images.dtype()).filter(|&it| it != ir::DType::Bool).unwrap_or(ir::DType::U8);
    let images = cast(cpu, args.images, dtype)?;
    cast_into(cpu, dtype, args.patches.tensor(), |patches| windows.patches(cpu, &images, patches))
}
