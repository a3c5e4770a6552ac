//! Convolution and pooling: windows that slide over images.

use opsmith_model::rule::{Inferred, ShapeContext};
use opsmith_model::{BStr, BString, Dim, Dims, Result, Shape, bail, ensure};

/// The attrs that say how a window slides. Each list is in the order of `data_format`.
pub struct Sliding {
    /// The order of the axes, such as `NHWC`.
    pub data_format: BString,
    /// The distance between windows, along each axis.
    pub strides: Vec<i64>,
    /// The distance between the elements of a window; `None` for 1 everywhere.
    pub dilations: Option<Vec<i64>>,
    /// `SAME`, `VALID` or `EXPLICIT`.
    pub padding: BString,
    /// The padding before and after each axis, if it is `EXPLICIT`.
    pub explicit_paddings: Vec<i64>,
}

/// How a window slides along one spatial axis.
#[derive(Clone, Copy)]
pub struct Slide {
    /// The distance between windows.
    pub stride: i64,
    /// The distance between the elements of a window.
    pub dilation: i64,
    /// The padding before the first element.
    pub before: Dim,
    /// How many windows there are.
    pub count: Dim,
}

/// The most that a stride, dilation or padding may be, so that no position overflows.
const MAX_STEP: i64 = i32::MAX as i64;

impl Sliding {
    /// Reads the attrs of a convolution or a pool.
    pub fn of(cx: &ShapeContext<'_>) -> Result<Self> {
        Ok(Self {
            data_format: cx.attr::<&BStr>("data_format")?.into(),
            strides: cx.attr("strides")?,
            dilations: cx.attr("dilations")?,
            padding: cx.attr::<&BStr>("padding")?.into(),
            explicit_paddings: cx.attr::<Option<_>>("explicit_paddings")?.unwrap_or_default(),
        })
    }

    /// How the windows of `ExtractImagePatches` slide.
    pub fn of_patches(strides: Vec<i64>, rates: Vec<i64>, padding: BString) -> Self {
        let (data_format, explicit_paddings) = ("NHWC".into(), Vec::new());
        Self { data_format, strides, dilations: Some(rates), padding, explicit_paddings }
    }

    /// How a `window` slides over the spatial sizes in `image`.
    pub fn over(&self, image: &[Dim], window: &[Dim]) -> Result<Vec<Slide>> {
        let (format, rank) = (Format::of(self.data_format.as_ref()), image.len() + 2);
        let strides = format.spatial("strides", &self.strides, rank, 1)?;
        let ones = vec![1; rank];
        let dilations =
            format.spatial("dilations", self.dilations.as_ref().unwrap_or(&ones), rank, 1)?;
        let (pairs, odd) = self.explicit_paddings.as_chunks::<2>();
        let pairs = if self.padding == "EXPLICIT" && odd.is_empty() {
            format.spatial("explicit_paddings", pairs, rank, [0, 0])?
        } else {
            ensure!(
                self.explicit_paddings.is_empty(),
                "`explicit_paddings` does not suit `padding`"
            );
            &vec![[0, 0]; image.len()]
        };
        let is_step = |step: &i64| (1..=MAX_STEP).contains(step);
        ensure!(
            strides.iter().chain(dilations).all(is_step),
            "a stride or dilation is out of range"
        );
        let is_padding = |padding: &i64| (0..=MAX_STEP).contains(padding);
        ensure!(pairs.as_flattened().iter().all(is_padding), "a padding is out of range");
        ensure!(window.iter().flatten().all(is_step), "the size of the window is out of range");

        let slide = |axis: usize| {
            let (stride, dilation, [before, after]) = (strides[axis], dilations[axis], pairs[axis]);
            let span = window[axis].map(|size| (size - 1) * dilation + 1);
            let slack = image[axis].zip(span).map(|(size, span)| size - span);
            if self.padding == "SAME" {
                let count =
                    image[axis].map(|size| size.unsigned_abs().div_ceil(stride as u64) as i64);
                let total = count.zip(slack).map(|(count, slack)| (count - 1) * stride - slack);
                return Ok(Slide {
                    stride,
                    dilation,
                    before: total.map(|it| it.max(0) / 2),
                    count,
                });
            }
            // TensorFlow's quotient rounds towards zero, so a window may overhang a little.
            let count = slack.map(|slack| slack.saturating_add(before + after + stride) / stride);
            ensure!(count.is_none_or(|it| it >= 0), "the window is larger than the padded image");
            Ok(Slide { stride, dilation, before: Some(before), count })
        };
        (0..image.len()).map(slide).collect()
    }
}

/// Where images have their channels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Last,
    Second,
    /// Split between the second axis and an extra last one.
    Packed,
}

/// The dimensions of a batch of images.
pub(super) struct Images {
    pub batch: Dim,
    pub spatial: Dims,
    pub channels: Dim,
}

impl Format {
    pub fn of(data_format: &BStr) -> Self {
        match data_format {
            _ if data_format == "NCHW_VECT_C" => Self::Packed,
            _ if data_format.ends_with(b"C") => Self::Last,
            _ => Self::Second,
        }
    }

    /// The items of an attr for the spatial axes. The two others must be `neutral`.
    fn spatial<'a, T: PartialEq + std::fmt::Debug>(
        self,
        name: &str,
        items: &'a [T],
        rank: usize,
        neutral: T,
    ) -> Result<&'a [T]> {
        ensure!(items.len() == rank, "`{name}` must cover {rank} axes");
        let (channels, first) = if self == Self::Last { (rank - 1, 1) } else { (1, 2) };
        let is_neutral = items[0] == neutral && items[channels] == neutral;
        ensure!(is_neutral, "`{name}` must be {neutral:?} for the batch and the channels");
        Ok(&items[first..][..rank - 2])
    }

    /// Reads a shape with this many `spatial` axes.
    pub fn split(self, shape: &Shape, spatial: usize) -> Result<Images> {
        let Some(Shape(Some(mut dims))) = shape.merge(&Shape::of_rank(spatial + 2)) else {
            bail!("images must have rank {}, but have shape {shape}", spatial + 2);
        };
        let channels = dims.remove(if self == Self::Last { spatial + 1 } else { 1 });
        Ok(Images { batch: dims.remove(0), spatial: dims, channels })
    }

    pub fn join(self, Images { batch, mut spatial, channels }: Images) -> Shape {
        spatial.insert(if self == Self::Last { spatial.len() } else { 0 }, channels);
        spatial.insert(0, batch);
        Shape(Some(spatial))
    }
}

/// The images after a window has slid over them, with as many channels as before.
fn slid(cx: &ShapeContext<'_>, images: Images, window: &[Dim]) -> Result<Images> {
    let slides = Sliding::of(cx)?.over(&images.spatial, window)?;
    Ok(Images { spatial: slides.iter().map(|slide| slide.count).collect(), ..images })
}

/// The window of the filter, and its two other dimensions.
fn split_filter(filter: &Shape, spatial: usize) -> (Dims, Dim, Dim) {
    let mut dims = filter.0.clone().unwrap_or(Dims::from_elem(None, spatial + 2));
    let (outputs, inputs) = (dims.pop().flatten(), dims.pop().flatten());
    (dims, inputs, outputs)
}

pub(super) fn convolved_by(
    cx: &ShapeContext<'_>,
    input: &Shape,
    filter: &Shape,
    spatial: usize,
) -> Result<Shape> {
    let format = Format::of(cx.attr("data_format")?);
    let (images, (window, inputs, outputs)) =
        (format.split(input, spatial)?, split_filter(filter, spatial));
    if let Some((channels, inputs)) = images.channels.zip(inputs) {
        let divides = inputs > 0 && channels > 0 && channels % inputs == 0;
        ensure!(divides, "{channels} channels do not divide into groups of {inputs}");
        let groups = channels / inputs;
        let divides = outputs.is_none_or(|it| it > 0 && it % groups == 0);
        ensure!(divides, "the filter's outputs do not divide among {groups} groups");
    }
    Ok(format.join(Images { channels: outputs, ..slid(cx, images, &window)? }))
}

fn convolution(cx: &ShapeContext<'_>, spatial: usize) -> Result<Vec<Inferred>> {
    Ok(vec![convolved_by(cx, cx.shape("input")?, cx.shape("filter")?, spatial)?.into()])
}

/// A pixel for each window, with a channel for each of the filter's outputs.
pub fn conv2d(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    convolution(cx, 2)
}

/// Like [`conv2d`], for volumes.
pub fn conv3d(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    convolution(cx, 3)
}

/// A pixel for each window, with the channels times the filter's multiplier.
pub fn depthwise_conv2d(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    Ok(vec![convolved_depthwise(cx, cx.shape("input")?, cx.shape("filter")?, 2)?.into()])
}

pub(super) fn convolved_depthwise(
    cx: &ShapeContext<'_>,
    input: &Shape,
    filter: &Shape,
    spatial: usize,
) -> Result<Shape> {
    let format = Format::of(cx.attr("data_format")?);
    let (images, (window, inputs, times)) =
        (format.split(input, spatial)?, split_filter(filter, spatial));
    let agree = images.channels.zip(inputs).is_none_or(|(ours, theirs)| ours == theirs);
    ensure!(agree, "the images and the filter differ in their channels");
    let channels = Shape::from_iter([inputs.or(images.channels), times]).element_count();
    Ok(format.join(Images { channels, ..slid(cx, images, &window)? }))
}

/// `input_sizes`, which `Conv2D` must turn into the shape of `out_backprop`.
pub fn conv2d_backprop_input(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let (format, given) = (Format::of(cx.attr("data_format")?), cx.shape("out_backprop")?);
    let (batch, sizes) = (format.split(given, 2)?.batch, cx.ints("input_sizes")?);
    ensure!(sizes.iter().flatten().flatten().all(|&it| it >= 0), "`input_sizes` is negative");
    let images = match sizes {
        Some(spatial) if spatial.len() == 2 => {
            Images { batch, spatial, channels: split_filter(cx.shape("filter")?, 2).1 }
        }
        sizes => format.split(&Shape(sizes), 2)?,
    };
    let shape = format.join(Images { batch: images.batch.or(batch), ..images });
    let forward = convolved_by(cx, &shape, cx.shape("filter")?, 2)?;
    ensure!(forward.merge(given).is_some(), "`out_backprop` must have shape {forward}");
    Ok(vec![shape.into()])
}

fn pool(cx: &ShapeContext<'_>, spatial: usize) -> Result<Vec<Inferred>> {
    Ok(vec![pooled(cx, cx.operands[0].ty.shape(), spatial)?.into()])
}

pub(super) fn pooled(cx: &ShapeContext<'_>, input: &Shape, spatial: usize) -> Result<Shape> {
    let (format, ksize) = (Format::of(cx.attr("data_format")?), cx.attr::<Vec<i64>>("ksize")?);
    if format == Format::Packed {
        return Ok(Shape::of_rank(spatial + 3));
    }
    let window = format.spatial("ksize", &ksize, spatial + 2, 1)?;
    let window: Dims = window.iter().copied().map(Some).collect();
    let images = format.split(input, spatial)?;
    Ok(format.join(slid(cx, images, &window)?))
}

/// A pixel for each window of `ksize`.
pub fn pool2d(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    pool(cx, 2)
}

/// Like [`pool2d`], for volumes.
pub fn pool3d(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    pool(cx, 3)
}

/// A pixel for each window of `ksizes`, with the channels of all its taps.
pub fn image_patches(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let (ksizes, padding) = (cx.attr::<Vec<i64>>("ksizes")?, cx.attr::<&BStr>("padding")?);
    let sliding = Sliding::of_patches(cx.attr("strides")?, cx.attr("rates")?, padding.into());
    let window = Format::Last.spatial("ksizes", &ksizes, 4, 1)?;
    let Images { batch, spatial, channels } = Format::Last.split(cx.shape("images")?, 2)?;
    let slides = sliding.over(&spatial, &[Some(window[0]), Some(window[1])])?;
    let spatial = slides.iter().map(|slide| slide.count).collect();
    let channels = channels.and_then(|channels| channels.checked_mul(window[0] * window[1]));
    Ok(vec![Format::Last.join(Images { batch, spatial, channels }).into()])
}
