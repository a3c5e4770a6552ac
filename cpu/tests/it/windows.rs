//! Convolution, pooling and overlapping windows, against loops over each tap.

use crate::products::{adjust, adjustment, each_way};
use crate::support::{self, cpus, floats, pick};
use fastrand::Rng;
use opsmith_cpu::{Cpu, Fold, MatMul, Slide, Windows};
use opsmith_model::{DType, Tensor};

const BATCH: usize = 2;

/// Whole numbers, so that sums are exact in any order.
fn whole(rng: &mut Rng, shape: &[usize]) -> Tensor<f32> {
    Tensor::from_fn(shape, |_| rng.i8(-4..5).into()).unwrap()
}

fn slide(rng: &mut Rng) -> Slide {
    let [size, count] = [rng.usize(1..12), rng.usize(1..9)];
    let [window, stride, dilation] = [4, 3, 3].map(|bound| rng.usize(1..bound));
    Slide { size, count, window, stride, dilation, before: rng.usize(..3) }
}

/// For each window, its taps that lie in the image, each with its pixel.
fn taps([down, across]: [Slide; 2]) -> Vec<Vec<(usize, usize)>> {
    let position = |slide: Slide, window: usize, tap: usize| {
        let position = (window * slide.stride + tap * slide.dilation).checked_sub(slide.before);
        position.filter(|&position| position < slide.size)
    };
    let window = |at: usize| {
        let (image, line) = (at / across.count / down.count, at / across.count % down.count);
        let tap = |tap: usize| {
            let y = position(down, line, tap / across.window)?;
            let x = position(across, at % across.count, tap % across.window)?;
            Some((tap, (image * down.size + y) * across.size + x))
        };
        (0..down.window * across.window).filter_map(tap).collect()
    };
    (0..BATCH * down.count * across.count).map(window).collect()
}

fn written(len: usize, write: impl FnOnce(&mut Tensor) -> opsmith_model::Result<()>) -> Vec<f32> {
    let mut output = Tensor::vector(vec![f32::NAN; len]).into_dyn();
    write(&mut output).unwrap();
    output.elements().unwrap().to_vec()
}

#[test]
fn folds_and_overlaps_match_loops_over_their_taps() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..40 {
        let (slides, channels) = ([slide(rng), slide(rng)], rng.usize(1..140));
        let (windows, taps) = (Windows::new(BATCH, &slides, channels).unwrap(), taps(slides));
        let images = whole(rng, &[BATCH, slides[0].size, slides[1].size, channels]);
        let weights = whole(rng, &[windows.taps(), channels]);
        let patches = whole(rng, &[taps.len(), windows.taps(), channels]);
        let x = |pixel: usize, channel: usize| images.data()[pixel * channels + channel];

        let (mut largest, mut weighted, mut overlap) = (vec![], vec![], vec![0.0; images.len()]);
        for (window, c) in (0..taps.len() * channels).map(|at| (at / channels, at % channels)) {
            let inside = taps[window].iter().map(|&(tap, pixel)| (tap, x(pixel, c)));
            largest.push(inside.clone().fold(f32::NEG_INFINITY, |most, (_, x)| most.max(x)));
            weighted
                .push(inside.map(|(tap, x)| x * weights.data()[tap * channels + c]).sum::<f32>());
            for &(tap, pixel) in &taps[window] {
                overlap[pixel * channels + c] +=
                    patches.data()[(window * windows.taps() + tap) * channels + c];
            }
        }

        let images = images.as_dyn();
        for cpu in cpus().iter() {
            let fold = |fold| written(largest.len(), |to| windows.fold(cpu, fold, images, to));
            assert_eq!(fold(Fold::Max), largest, "{windows:?}");
            assert_eq!(fold(Fold::Weighted(weights.as_dyn())), weighted, "{windows:?}");
            assert_eq!(
                written(images.len(), |to| windows.overlap(cpu, patches.as_dyn(), to)),
                overlap
            );
        }
    }
}

/// A convolution, with operands whose elements come from one function.
struct Convolution {
    plan: MatMul,
    images: Tensor,
    filter: Tensor,
    expected: Vec<f64>,
}

impl Convolution {
    fn new(
        slides: [Slide; 2],
        [groups, inputs, outputs]: [usize; 3],
        mut element: impl FnMut(usize) -> f64,
    ) -> Self {
        let windows = Windows::new(BATCH, &slides, groups * inputs).unwrap();
        let [images, filter] = [
            [BATCH * slides[0].size * slides[1].size, groups, inputs],
            [windows.taps() * inputs, groups, outputs],
        ]
        .map(|shape| support::tensor(DType::F32, &shape, &mut element));
        let (xs, weights, mut expected) = (floats(&images), floats(&filter), Vec::new());
        for window in taps(slides) {
            let mut sums = vec![0.0; groups * outputs];
            for (tap, pixel) in window {
                for (channel, x) in
                    xs[pixel * groups * inputs..][..groups * inputs].iter().enumerate()
                {
                    let (group, row) = (channel / inputs, tap * inputs + channel % inputs);
                    let weights = &weights[(row * groups + group) * outputs..][..outputs];
                    sums[group * outputs..]
                        .iter_mut()
                        .zip(weights)
                        .for_each(|(sum, it)| *sum += x * it);
                }
            }
            expected.extend(sums);
        }
        let plan = MatMul::convolution(DType::F32, windows, groups, outputs).unwrap();
        Self { plan, images, filter, expected }
    }

    /// Adjusts it at random, and gives the further inputs.
    fn adjusted(mut self, rng: &mut Rng) -> (Self, Vec<Tensor>) {
        let (adjustment, size) = (adjustment(rng), [1, self.plan.columns()]);
        let inputs = adjust(rng, adjustment, DType::F32, size, &mut self.expected);
        (Self { plan: self.plan.with_adjustment(adjustment).unwrap(), ..self }, inputs)
    }

    fn results(&self, cpu: &Cpu, inputs: &[Tensor]) -> Vec<Vec<f64>> {
        each_way(cpu, &self.plan, &self.images, &self.filter, inputs)
    }
}

#[test]
fn direct_and_depthwise_convolutions_are_exact() {
    let (rng, cpus) = (&mut Rng::with_seed(2), cpus());
    for round in 0..120 {
        let (mut slides, mut sizes) =
            ([slide(rng), slide(rng)], [3, 70, 20].map(|it| rng.usize(1..it)));
        if round % 2 == 0 {
            let [size, count] = [rng.usize(1..30), rng.usize(1..20)];
            slides[1] =
                Slide { size, count, window: pick(rng, &[3, 5, 7]), dilation: 1, ..slides[1] };
            sizes = [rng.usize(16..50), 1, 1];
        }
        let (case, inputs) =
            Convolution::new(slides, sizes, |_| rng.i8(-4..5).into()).adjusted(rng);
        for found in cpus.iter().flat_map(|cpu| case.results(cpu, &inputs)) {
            assert_eq!(found, case.expected, "{slides:?} {sizes:?}");
        }
    }
}

#[test]
fn the_gradient_of_a_filter_is_exact() {
    let (rng, cpus) = (&mut Rng::with_seed(5), cpus());
    for round in 0..32 {
        let mut slides = [slide(rng), slide(rng)];
        match round % 4 {
            // Windows so far apart that padding the images would not do.
            0 => slides[0].dilation = 1 << 20,
            // Enough for several passes and parts.
            1 => {
                slides.iter_mut().for_each(|it| (it.size, it.count) = (3 * it.size, 20 + it.count))
            }
            _ => {}
        }
        let [groups, depth, outputs] = [3, 12, 150].map(|it| rng.usize(1..it));
        let (windows, taps) = (Windows::new(BATCH, &slides, groups * depth).unwrap(), taps(slides));
        let images = whole(rng, &[BATCH * slides[0].size * slides[1].size, groups, depth]);
        let grads = whole(rng, &[groups * taps.len(), outputs]);
        let mut expected = vec![0.0; groups * windows.taps() * depth * outputs];
        for (row, grads) in grads.data().chunks(outputs).enumerate() {
            let group = row / taps.len();
            for &(tap, pixel) in &taps[row % taps.len()] {
                let xs = &images.data()[(pixel * groups + group) * depth..][..depth];
                let rows =
                    expected.chunks_mut(outputs).skip((group * windows.taps() + tap) * depth);
                for (x, sums) in xs.iter().zip(rows) {
                    sums.iter_mut().zip(grads).for_each(|(sum, grad)| *sum += x * grad);
                }
            }
        }
        let operands = [images.as_dyn(), grads.as_dyn()];
        for cpu in &cpus {
            let write = |to: &mut _| windows.filter_gradient(cpu, operands, groups, to);
            assert_eq!(written(expected.len(), write), expected, "{windows:?}");
        }
    }
}

/// Slides that Winograd's method applies to.
fn three_by_three(rng: &mut Rng, sizes: [usize; 2]) -> [Slide; 2] {
    sizes.map(|size| {
        let [before, after] = [rng.usize(..3), rng.usize(..3)];
        Slide { size, count: before + size + after - 2, window: 3, stride: 1, dilation: 1, before }
    })
}

#[test]
fn winograd_s_method_is_accurate_whatever_the_threads() {
    let (rng, cpus, mut inexact) = (&mut Rng::with_seed(3), cpus(), 0);
    for _ in 0..12 {
        let (sides, sizes) =
            ([rng.usize(4..20), rng.usize(4..20)], [1, rng.usize(16..100), rng.usize(30..80)]);
        // Elements of this size make sums whose standard deviation is 1.
        let size = (sizes[1] as f64).powf(-0.25);
        let case =
            Convolution::new(three_by_three(rng, sides), sizes, |_| size * (2.0 * rng.f64() - 1.0));
        let (case, inputs) = case.adjusted(rng);
        for cpu in &cpus {
            let found = case.results(cpu, &inputs);
            assert_eq!(found, case.results(&Cpu::new(1).with_level(cpu.level()), &inputs));
            let errors = found[1].iter().zip(&case.expected).map(|(found, it)| (found - it).abs());
            // The adjustment scales by up to 3.
            let error = errors.max_by(f64::total_cmp).unwrap();
            assert!(error < 3.0 * 2e-5, "{error:e} for {sides:?} {sizes:?}");
            inexact += usize::from(found[0] != found[1]);
        }
    }
    assert!(inexact > 8 * cpus.len(), "the method was seldom used");
}

#[test]
fn an_infinity_reaches_only_the_windows_that_have_it() {
    let slides = three_by_three(&mut Rng::with_seed(4), [16, 16]);
    let element = |at| if at == 16_000 { f64::INFINITY } else { 1.0 };
    let case = Convolution::new(slides, [1, 32, 32], element);
    assert!(case.expected.contains(&f64::INFINITY));
    for found in cpus().iter().flat_map(|cpu| case.results(cpu, &[])) {
        assert_eq!(found, case.expected);
    }
}
