//! Convolution, pooling and overlapping windows, against loops over each tap.

use crate::support::cpus;
use fastrand::Rng;
use opsmith_cpu::{Fold, MatMul, Packed, Rhs, Slide, Windows};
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
fn windows_match_loops_over_their_taps() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..40 {
        let (slides, groups, depth) = ([slide(rng), slide(rng)], rng.usize(1..3), rng.usize(1..70));
        let (channels, outputs, taps) = (groups * depth, rng.usize(1..5), taps(slides));
        let windows = Windows::new(BATCH, &slides, channels).unwrap();
        let images = whole(rng, &[BATCH, slides[0].size, slides[1].size, channels]);
        let filters = whole(rng, &[groups, windows.taps() * depth, outputs]);
        let weights = whole(rng, &[windows.taps(), channels]);
        let patches = whole(rng, &[taps.len(), windows.taps(), channels]);
        let x = |pixel: usize, channel: usize| images.data()[pixel * channels + channel];

        let (mut largest, mut weighted, mut overlap) = (vec![], vec![], vec![0.0; images.len()]);
        let mut convolved = vec![0.0; groups * taps.len() * outputs];
        for (window, c) in (0..taps.len() * channels).map(|at| (at / channels, at % channels)) {
            let inside = taps[window].iter().map(|&(tap, pixel)| (tap, x(pixel, c)));
            largest.push(inside.clone().fold(f32::NEG_INFINITY, |most, (_, x)| most.max(x)));
            weighted
                .push(inside.map(|(tap, x)| x * weights.data()[tap * channels + c]).sum::<f32>());
            for &(tap, pixel) in &taps[window] {
                overlap[pixel * channels + c] +=
                    patches.data()[(window * windows.taps() + tap) * channels + c];
                let row = (c / depth * windows.taps() + tap) * depth + c % depth;
                let sums = &mut convolved[(c / depth * taps.len() + window) * outputs..][..outputs];
                for (sum, weight) in sums.iter_mut().zip(&filters.data()[row * outputs..]) {
                    *sum += x(pixel, c) * weight;
                }
            }
        }

        let product = MatMul::convolution(DType::F32, windows.clone(), groups, outputs).unwrap();
        let (images, filters) = (images.as_dyn(), filters.as_dyn());
        for cpu in cpus().iter() {
            let fold = |fold| written(largest.len(), |to| windows.fold(cpu, fold, images, to));
            assert_eq!(fold(Fold::Max), largest, "{windows:?}");
            assert_eq!(fold(Fold::Weighted(weights.as_dyn())), weighted, "{windows:?}");
            assert_eq!(
                written(images.len(), |to| windows.overlap(cpu, patches.as_dyn(), to)),
                overlap
            );
            for rhs in
                [Rhs::Tensor(filters), Rhs::Packed(&Packed::new(cpu, filters, false).unwrap())]
            {
                let run = |to: &mut _| product.run(cpu, images, rhs, &[], std::slice::from_mut(to));
                assert_eq!(written(convolved.len(), run), convolved, "{windows:?}");
            }
        }
    }
}
