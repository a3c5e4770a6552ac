//! Ops that are wrong on purpose.

use insta::assert_snapshot;
use opsmith::ir::{Embedded, Kernel};
use opsmith::runtime::Level;
use opsmith::{Cpu, ErrorKind, Result, Runtime, Tensor, op};
use opsmith_check::{Check, Property};

op! {
    dialect lab;

    /// Every second element, of which an odd length has one more than the rule says.
    Thin(x: f32[n]) -> (y: f32[n / 2]);

    /// The rule says that the result holds the sum, and the kernel gives the largest.
    Total(x: i32[_]) -> (y: i32[] = sum(value(x)));

    Double(x: f32[n]) -> (y: f32[n]) { 2 * x }

    Halve(x: f32[n]) -> (y: f32[n]);

    First(x: f32[_]) -> (y: f32[]);

    /// Its gradient forgets `beta`, which does not show at the default.
    Swish<T: Float>(x: T; beta: float = 1.0) -> (y: T) { x * sigmoid(beta * x) }
    gradient |g| g * (y + sigmoid(beta * x) * (1 - y));

    /// Its gradient is right, and the gradient of that is not.
    Cube(x: f64) -> (y: f64) { x * x * x }
    gradient |g| g * 3 * x * StopGradient(x);

    Quantize(x: f64) -> (y: f64) { round(x * 4) / 4 }
    gradient |g| g;

    Norm<T: Float>(x: T[..s, n], gain: T[n]) -> (y: T) {
        x * gain / sqrt(Mean(x * x, -1; keep_dims = true) + 0.1)
    }
}

/// The report for an op that must fail, with neither the machine's folder nor its instruction set.
#[track_caller]
fn failure(op: &Embedded, kernel: Option<Kernel<Cpu>>) -> String {
    let (mut runtime, folder) = (Runtime::new(), tempfile::tempdir().unwrap());
    kernel.into_iter().for_each(|kernel| runtime.add(kernel).unwrap());
    let error = Check::on(&runtime).save_in(folder.path()).op(op).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Defect, "{error}");
    assert!(folder.path().join(op.full_name()).join("program.pbtxt").exists());
    let report = error.to_string().split("\n  saved in").next().unwrap().to_owned();
    let levels = Level::available();
    let report = report.replace(levels[levels.len() - 1].name(), "the narrowest");
    report.replace(levels[0].name(), "the widest")
}

#[test]
fn a_wrong_shape_rule() {
    let thin = lab::ThinArgs::kernel(|args, _| {
        args.y.set(Tensor::vector(args.x.data().iter().copied().step_by(2).collect::<Vec<_>>()));
        Ok(())
    });
    assert_snapshot!(failure(lab::ThinView::DEF, Some(thin)), @"
    lab.Thin: its shape rule and its run disagree: the kernel made `y` f32[1], but it must be f32[0]
      x = f32[1] [1.0]
    ");
}

#[test]
fn a_wrong_rule_for_elements() {
    let largest = lab::TotalArgs::kernel(|args, _| {
        args.y.set(Tensor::scalar(args.x.data().iter().copied().max().unwrap_or(0)));
        Ok(())
    });
    assert_snapshot!(failure(lab::TotalView::DEF, Some(largest)), @"
    lab.Total: its shape rule and its run disagree: result 0 is i32[] 1, but for (i32[2] = [1, 1]) the rule says i32[] = [2]
      x = i32[2] [1, 1]
    ");
}

/// Maps whole vectors with one function, and what is left over with another.
fn in_vectors(x: &[f32], y: &mut [f32], width: usize, [whole, tail]: [fn(f32) -> f32; 2]) {
    let end = x.len() - x.len() % width;
    for (at, (y, &x)) in y.iter_mut().zip(x).enumerate() {
        *y = if at < end { whole(x) } else { tail(x) };
    }
}

#[test]
fn a_simd_tail_that_differs_from_the_body() {
    let double = lab::DoubleArgs::kernel(|args, _| {
        // Short operands are right, so only a long one shows it.
        let tail = if args.x.len() < 8 { |x| 2.0 * x } else { |x| x };
        in_vectors(args.x.data(), args.y.overwrite(), 8, [|x| 2.0 * x, tail]);
        Ok(())
    });
    assert_snapshot!(failure(lab::DoubleView::DEF, Some(double)), @"
    lab.Double: its SIMD and scalar results differ: element 8 of result 0 is 2.0 by its body, but 1.0 with the narrowest
      x = f32[9] [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
    ");
}

#[test]
fn a_simd_tail_that_differs_between_instruction_sets() {
    let halve = lab::HalveArgs::kernel(|args, cpu: &Cpu| {
        let width = if cpu.level().name() == Level::best().name() { 8 } else { 4 };
        in_vectors(args.x.data(), args.y.overwrite(), width, [|x| x / 2.0, |x| x]);
        Ok(())
    });
    if Level::available().len() > 1 {
        assert_snapshot!(failure(lab::HalveView::DEF, Some(halve)), @"
        lab.Halve: its SIMD and scalar results differ: element 0 of result 0 is 1.0 with the widest, but 0.5 with the narrowest
          x = f32[4] [1.0, 1.0, 1.0, 1.0]
        ");
    }
}

#[test]
fn a_simd_tail_that_differs_from_a_scalar_kernel() -> Result<()> {
    let (mut vectorized, mut scalar) = (Runtime::new(), Runtime::new());
    vectorized.add(lab::HalveArgs::kernel(|args, _| {
        in_vectors(args.x.data(), args.y.overwrite(), 8, [|x| x / 2.0, |x| x]);
        Ok(())
    }))?;
    scalar.add(lab::HalveArgs::kernel(|args, _| {
        in_vectors(args.x.data(), args.y.overwrite(), 1, [|x| x / 2.0; 2]);
        Ok(())
    }))?;
    let folder = tempfile::tempdir().unwrap();
    let check = |runtime| Check::on(runtime).against(&scalar).save_in(folder.path());
    check(&scalar).op(lab::HalveView::DEF)?;
    let report = check(&vectorized).op(lab::HalveView::DEF).unwrap_err().to_string();
    assert!(report.contains("is 0.5 by the reference, but 1.0 with"), "{report}");
    Ok(())
}

#[test]
fn a_simd_tail_that_is_left_out() {
    let halve = lab::HalveArgs::kernel(|args, _| {
        let vectors = args.y.overwrite().chunks_exact_mut(8).zip(args.x.data().chunks_exact(8));
        vectors.for_each(|(y, x)| in_vectors(x, y, 8, [|x| x / 2.0; 2]));
        Ok(())
    });
    assert_snapshot!(failure(lab::HalveView::DEF, Some(halve)), @"
    lab.Halve: it leaves an element unwritten: element 0 of result 0 is 14660155000000.0 in used memory, but 0.0 in fresh
      x = f32[1] [1.0]
    ");
}

#[test]
fn a_wrong_gradient() {
    assert_snapshot!(failure(lab::SwishView::DEF, None), @"
    lab.Swish: its gradient is wrong: the derivative for element 0 of `in_x` is 0.8971, but differences give 0.8426
      x = f32[] 1.0
      beta = 0.75
    ");
    assert_snapshot!(failure(lab::CubeView::DEF, None), @"
    lab.Cube: its gradient is wrong: the second derivative for element 0 of `in_x` is 3.0000, but differences give 6.0000
      x = f64[] 1.0
    ");
}

#[test]
fn a_panic() {
    let first = lab::FirstArgs::kernel(|args, _| {
        args.y.set(Tensor::scalar(args.x.data()[0]));
        Ok(())
    });
    let report = failure(lab::FirstView::DEF, Some(first));
    assert!(report.starts_with("lab.First: it panics: index out of bounds"), "{report}");
    assert!(report.contains("faults.rs:") && report.ends_with("x = f32[0] []"), "{report}");
}

#[test]
fn an_op_that_never_runs() {
    let error = Check::on(&Runtime::new()).op(lab::HalveView::DEF).unwrap_err();
    assert_snapshot!(error, @"lab.Halve: no case ran: not implemented: a kernel for lab.Halve");
}

#[test]
fn a_sound_op_passes_and_a_property_can_be_skipped() -> Result<()> {
    let check = Check::on(&Runtime::new()).cases(30);
    let tally = check.op(lab::NormView::DEF)?;
    assert!(tally.ran > 20 && tally.refused > 0 && tally.derivatives > 0, "{tally:?}");

    assert!(failure(lab::QuantizeView::DEF, None).contains("its gradient is wrong"));
    check.skip(lab::QuantizeView::DEF, Property::Gradient).op(lab::QuantizeView::DEF).map(drop)
}
