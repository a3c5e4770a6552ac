//! The gradient kernels of ops whose windows slide.
//!
//! A convolution is linear in its images and in its filter, so `sum(conv(x, w) * g)` must equal both
//! `sum(x * dx)` and `sum(w * dw)`. With small whole numbers, each sum is exact. TensorFlow's own
//! kernels lack groups, dilations and channels first, so only this tests those.

use opsmith::runtime::Level;
use opsmith::{Cpu, Eager, Result, Runtime, Tensor, tf};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn whole(shape: &[usize], seed: usize) -> Result<Tensor<f32>> {
    Tensor::from_fn(shape, |at| ((at + seed) * (at + 3) % 11 % 5) as f32 - 2.0)
}

fn dot(a: &Tensor<f32>, b: &Tensor<f32>) -> f64 {
    assert_eq!(a.shape(), b.shape());
    a.data().iter().zip(b.data()).map(|(a, b)| f64::from(a * b)).sum()
}

fn shape_of(tensor: &Tensor<f32>) -> Tensor<i32> {
    Tensor::vector(tensor.shape().iter().map(|&size| size as i32).collect::<Vec<_>>())
}

fn levels() -> impl Iterator<Item = Eager> {
    Level::available().into_iter().map(|level| Runtime::on(Cpu::new(2).with_level(level)).eager())
}

#[derive(Debug)]
struct Convolution {
    image: [usize; 2],
    window: [usize; 2],
    strides: [i64; 2],
    dilations: [i64; 2],
    paddings: [[i64; 2]; 2],
    /// The groups, and the inputs and outputs of each.
    channels: [usize; 3],
    are_channels_first: bool,
}

impl Convolution {
    /// The items for the batch, the spatial axes and the channels, in the order of the images.
    fn ordered<T: Copy>(&self, batch: T, [down, across]: [T; 2], channels: T) -> [T; 4] {
        match self.are_channels_first {
            true => [batch, channels, down, across],
            false => [batch, down, across, channels],
        }
    }

    /// The three sums that must be equal.
    fn sums(&self, eager: &mut Eager) -> Result<[f64; 3]> {
        let [groups, inputs, outputs] = self.channels;
        let x = whole(&self.ordered(3, self.image, groups * inputs), 0)?;
        let w = whole(&[self.window[0], self.window[1], inputs, groups * outputs], 1)?;
        let (strides, dilations) =
            (self.ordered(1, self.strides, 1), self.ordered(1, self.dilations, 1));
        let paddings = self.ordered([0; 2], self.paddings, [0; 2]);
        macro_rules! run {
            ($op:ident($($operand:expr),*), $padding:ident, $format:ident) => {
                tf::$op($($operand,)* &strides, tf::$padding::Explicit)
                    .explicit_paddings(paddings.as_flattened())
                    .dilations(&dilations)
                    .data_format(if self.are_channels_first { tf::$format::Nchw } else { tf::$format::Nhwc })
                    .build(eager)?
            };
        }
        let y = run!(conv2d(&x, &w), Conv2dPadding, Conv2dDataFormat);
        let g = whole(y.shape(), 2)?;
        let dx = run!(
            conv2d_backprop_input(shape_of(&x), &w, &g),
            Conv2dBackpropInputPadding,
            Conv2dBackpropInputDataFormat
        );
        let dw = run!(
            conv2d_backprop_filter(&x, shape_of(&w), &g),
            Conv2dBackpropFilterPadding,
            Conv2dBackpropFilterDataFormat
        );
        Ok([dot(&y, &g), dot(&x, &dx), dot(&w, &dw)])
    }
}

prop_compose! {
    fn convolutions()(
        image in [5..20usize, 5..20usize],
        window in [1..4usize, 1..4usize],
        strides in prop_oneof![Just([1, 1]), [1..4i64, 1..4i64]],
        dilations in [1..3i64, 1..3i64],
        paddings in [[0..3i64, 0..3i64], [0..3i64, 0..3i64]],
        channels in prop_oneof![[1..4usize, 1..4usize, 1..4usize], [2..20usize, 1..2usize, 1..3usize]],
        are_channels_first in any::<bool>(),
    ) -> Convolution {
        Convolution { image, window, strides, dilations, paddings, channels, are_channels_first }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_convolutions_gradients_are_its_adjoints(convolution in convolutions()) {
        for mut eager in levels() {
            let [forward, for_images, for_filter] = convolution.sums(&mut eager)?;
            prop_assert!((forward - for_images).abs() < 0.1, "{forward} is not {for_images}");
            prop_assert!((forward - for_filter).abs() < 0.1, "{forward} is not {for_filter}");
        }
    }
}

#[test]
fn a_pools_gradient_goes_to_the_first_largest_tap_or_to_all() -> Result<()> {
    const CHANNELS: usize = 19;
    let images = |pixels: &[f32]| {
        Tensor::from_fn([1, 1, pixels.len(), CHANNELS], |at| pixels[at / CHANNELS])
    };
    let (x, grads) = (images(&[1., 5., 5., 2.])?, images(&[2., 4., 8., 16.])?);
    let (window, strides) = ([1, 1, 2, 1], [1; 4]);
    for mut eager in levels() {
        let largest =
            tf::max_pool_grad(&x, &x, &grads, &window, &strides, tf::MaxPoolGradPadding::Same);
        assert_eq!(largest.build(&mut eager)?, images(&[0., 6., 8., 16.])?);
        let mean = tf::avg_pool_grad(
            shape_of(&x),
            &grads,
            &window,
            &strides,
            tf::AvgPoolGradPadding::Same,
        );
        assert_eq!(mean.build(&mut eager)?, images(&[1., 3., 6., 20.])?);
    }
    Ok(())
}
