//! The kernel of `tf.ScaleAndTranslate`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Resampling, Taps, cubic, normalized};
use opsmith_model::{bail, ensure};
use std::f32::consts::PI;

/// The weight at a distance, given the radius.
type Kernel = fn(f32, f32) -> f32;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ScaleAndTranslateArgs::kernel(run))
}

fn run(args: ops::ScaleAndTranslateArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let (radius, kernel) = kernel(&args.kernel_type.to_ascii_lowercase())?;
    let (from, to) = (args.images.shape(), args.resized_images.shape());
    ensure!(to[1] > 0 && to[2] > 0, "`size` must be positive");
    ensure!(args.scale.data().iter().all(|&scale| scale > 0.0), "`scale` must be positive");
    let resampling = Resampling([1, 2].map(|axis| {
        let (step, size) = (1.0 / args.scale.data()[axis - 1], from[axis]);
        let width = if args.antialias { step.max(1.0) } else { 1.0 };
        let taps = |at: usize| {
            let centre = (at as f32 + 0.5) * step - step * args.translation.data()[axis - 1];
            if !(0.0..=size as f32).contains(&centre) {
                return Taps::new();
            }
            let ends =
                [(centre - radius * width - 0.5).ceil(), (centre + radius * width - 0.5).floor()];
            let [first, last] = ends.map(|end| (end as usize).min(size - 1));
            let weight =
                |pixel: usize| kernel(((pixel as f32 + 0.5 - centre) / width).abs(), radius);
            normalized((first..=last).map(|pixel| (pixel, weight(pixel))).collect())
        };
        // An empty batch may claim any size.
        (0..to[axis] * to[0].min(1)).map(taps).collect()
    }));
    resampling.run(cpu, args.images, args.resized_images.tensor())
}

fn kernel(name: &[u8]) -> ir::Result<(f32, Kernel)> {
    Ok(match name {
        b"lanczos1" => (1.0, lanczos),
        b"lanczos3" => (3.0, lanczos),
        b"lanczos5" => (5.0, lanczos),
        b"gaussian" => (1.5, |x, radius| if x < radius { (-2.0 * x * x).exp() } else { 0.0 }),
        b"box" => (1.0, |x, _| f32::from(x < 0.5) + 0.5 * f32::from(x == 0.5)),
        b"triangle" => (1.0, |x, _| (1.0 - x).max(0.0)),
        b"keyscubic" => (2.0, |x, radius| cubic(-0.5, x.min(radius))),
        b"mitchellcubic" => (2.0, mitchell),
        _ => bail!("there is no kernel type `{}`", name.escape_ascii()),
    })
}

fn lanczos(x: f32, radius: f32) -> f32 {
    match x {
        _ if x > radius => 0.0,
        ..=1e-3 => 1.0,
        _ => radius * (PI * x).sin() * (PI * x / radius).sin() / (PI * PI * x * x),
    }
}

/// Mitchell and Netravali's cubic, with both parameters a third.
fn mitchell(x: f32, _: f32) -> f32 {
    match x {
        ..1.0 => (7.0 / 6.0 * x - 2.0) * x * x + 8.0 / 9.0,
        ..2.0 => ((-7.0 / 18.0 * x + 2.0) * x - 10.0 / 3.0) * x + 16.0 / 9.0,
        _ => 0.0,
    }
}
