"""The gradients of convolution, pooling, normalisation, resizing and slicing; losses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from .networks import DILATED, WINDOWS, sliding
from .table import ChannelsFirst, Data, Use, Uses, cases

SAME = sliding("SAME", 1, 1)
VOLUMES = [sliding("SAME", 1, 1, 1), sliding("SAME", 1, 2, 1), sliding("VALID", 2, 1, 2)]
Convolution = tuple[Any, Any, Any, dict[str, Any]]


def convolutions(d: Data, op: Any, windows: list[Any], *shapes: Any) -> Iterator[Convolution]:
    """Images, a filter, a gradient that suits them, and the attrs."""
    for window in windows:
        for images, taps in shapes:
            result = op(input=tf.zeros(images), filter=tf.zeros(taps), **window)
            # Small, as TensorFlow rounds each step of a long sum in f16.
            grads = d(*result.shape) / (8 if d.dtype.is_floating else 1)
            yield d(*images), d(*taps), d.of(grads), window


def plain(d: Data) -> Iterator[Convolution]:
    shapes = [((2, 7, 8, 3), (3, 2, 3, 5)), ((1, 6, 5, 4), (1, 1, 4, 1))]
    yield from convolutions(d, tf.raw_ops.Conv2D, [*WINDOWS[:5], DILATED[0]], *shapes)
    if d.dtype.size > 2:
        yield from convolutions(d, tf.raw_ops.Conv2D, WINDOWS[1:3], ((3, 23, 19, 7), (3, 3, 7, 18)))
    yield d(0, 4, 4, 2), d(3, 3, 2, 2), d(0, 4, 4, 2), SAME
    yield d(1, 4, 4, 2), d(3, 3, 2, 2), d(1, 4, 3, 2), SAME


def depthwise(d: Data) -> Iterator[Convolution]:
    shapes = [
        ((2, 7, 8, 19), (3, 2, 19, 1)),
        ((2, 6, 5, 3), (2, 3, 3, 2)),
        ((1, 5, 5, 1), (3, 3, 1, 2)),
    ]
    yield from convolutions(d, tf.raw_ops.DepthwiseConv2dNative, WINDOWS[:5], *shapes)
    yield d(1, 4, 4, 2), d(3, 3, 2, 2), d(1, 4, 4, 2), SAME


def volumes(d: Data) -> Iterator[Convolution]:
    yield from convolutions(d, tf.raw_ops.Conv3D, VOLUMES, ((2, 4, 5, 6, 2), (2, 3, 2, 2, 3)))


def add_convolution(source: Any, for_input: str, for_filter: str) -> None:
    @cases(for_input)
    def of_input(d: Data) -> Uses:
        for at, (images, taps, grads, window) in enumerate(source(d)):
            use = Use(list(images.shape), taps, grads, **window)
            yield use
            if at % 4 == 2:
                yield ChannelsFirst(use, images=(0, 2))

    @cases(for_filter)
    def of_filter(d: Data) -> Uses:
        for at, (images, taps, grads, window) in enumerate(source(d)):
            use = Use(images, list(taps.shape), grads, **window)
            yield use
            if at % 4 == 2:
                yield ChannelsFirst(use, images=(0, 2), gives_images=False)


add_convolution(plain, "Conv2DBackpropInput", "Conv2DBackpropFilter")
add_convolution(volumes, "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2")
add_convolution(
    depthwise, "DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter"
)


def add_pool(op: str, windows: list[Any], shape: tuple[int, ...], ksize: list[int]) -> None:
    @cases(f"{op}Grad")
    def uses(d: Data) -> Uses:
        for window in windows if d.dtype.is_floating else []:
            # Whole numbers, so that some are tied.
            x, attrs = d.of(np.round(d(*shape))), {"ksize": ksize, **window}
            first = "value" if op == "AvgPool" else "input"
            y = d.of(getattr(tf.raw_ops, op)(**{first: x.astype(np.float32)}, **attrs))
            inputs = [list(shape)] if op.startswith("Avg") else [x, y]
            use = Use(*inputs, d(*y.shape), **attrs)
            yield from [use, ChannelsFirst(use, images=tuple(range(len(use.inputs))))]


add_pool("MaxPool", [*WINDOWS[:4], DILATED[0]], (2, 7, 8, 19), [1, 3, 2, 1])
add_pool("AvgPool", [*WINDOWS[:4], DILATED[0]], (2, 7, 8, 19), [1, 3, 2, 1])
add_pool("MaxPool3D", VOLUMES, (2, 4, 5, 6, 3), [1, 2, 3, 2, 1])
add_pool("AvgPool3D", VOLUMES, (2, 4, 5, 6, 3), [1, 2, 3, 2, 1])


def batch_norm(d: Data, *scratch: Any) -> Uses:
    stats = d.random.uniform(0.5, 2, (3, 3)).astype(np.float32)
    for layout, shape in [("NHWC", (2, 4, 5, 3)), ("NCHW", (2, 3, 4, 5))]:
        yield Use(d(*shape), d(*shape), *stats, *scratch, data_format=layout, epsilon=0.01)
    yield Use(d(2, 4, 5, 3), d(2, 4, 5, 3), *stats, *scratch, is_training=False)
    yield Use(d(2, 4, 5, 2), d(2, 4, 5, 2), *stats, *scratch)


cases("FusedBatchNormGrad FusedBatchNormGradV2")(batch_norm)
cases("FusedBatchNormGradV3")(lambda d: batch_norm(d, np.zeros((), np.float32)))

NORMS: list[dict[str, Any]] = [{}, {"depth_radius": 1, "bias": 2.0, "alpha": 0.3, "beta": 0.75}]


@cases("LRN")
def local_norm(d: Data) -> Uses:
    yield from (Use(d(2, 3, 4, 13), **attrs) for attrs in NORMS)
    yield from [Use(d(0, 3, 4, 2)), Use(d(3, 4, 2))]


@cases("LRNGrad")
def local_norm_grad(d: Data) -> Uses:
    yield from (Use(d(2, 3, 4, 13), d(2, 3, 4, 13), d(2, 3, 4, 13), **attrs) for attrs in NORMS)


ANCHORS: list[dict[str, Any]] = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
SIZES = [(9, 4), (1, 13), (5, 7)]


@cases("ResizeBilinearGrad ResizeBicubicGrad")
def resize_grad(d: Data) -> Uses:
    for size in SIZES:
        grads = d.random.normal(size=(2, *size, 3)).astype(np.float32)
        # The weights are f32 in any dtype, so sums in f64 differ in their order of rounding.
        yield from (Use(grads, d(2, 5, 7, 3), **it) for it in ANCHORS if d.dtype.size < 8)


@cases("ResizeNearestNeighborGrad")
def nearest_grad(d: Data) -> Uses:
    yield from (Use(d(2, *size, 3), [5, 7], **it) for size in SIZES for it in ANCHORS)
    yield Use(d(2, 3, 3, 1), [0, 7])


@cases("MirrorPadGrad")
def mirror_pad_grad(d: Data) -> Uses:
    for mode in ["REFLECT", "SYMMETRIC"] if d.dtype.is_numeric else []:
        yield Use(d(6, 2, 7), [[1, 2], [0, 0], [2, 1]], mode=mode)
        yield Use(d(6), [[2, 2]], mode=mode)
        yield Use(d(3), [[2, 2]], mode=mode)


SLICES: list[tuple[list[list[int]], dict[str, int], tuple[int, ...]]] = [
    ([[1], [3], [1]], {}, (2, 5, 6)),
    ([[0, 1], [4, 4], [2, 1]], {}, (2, 3, 6)),
    ([[3, 0, -1], [0, 5, 0], [-2, 1, -3]], {"end_mask": 4}, (2, 5, 2)),
    (
        [[0, 0, 2], [0, 0, 3], [1, 1, 1]],
        {"new_axis_mask": 1, "ellipsis_mask": 2, "shrink_axis_mask": 4},
        (1, 4, 5),
    ),
    ([[2], [2], [1]], {}, (0, 5, 6)),
    ([[1], [3], [1]], {}, (3, 5, 6)),
]


@cases("StridedSliceGrad")
def strided_slice_grad(d: Data) -> Uses:
    yield from (Use([4, 5, 6], *index, d(*shape), **masks) for index, masks, shape in SLICES)


@cases("TensorStridedSliceUpdate")
def strided_slice_update(d: Data) -> Uses:
    yield from (Use(d(4, 5, 6), *index, d(*shape), **masks) for index, masks, shape in SLICES)
    yield Use(d(4, 5, 6), [1], [3], [1], d(6))


@cases("ConcatOffset")
def concat_offset(d: Data) -> Uses:
    shapes = d.of([2, 3, 4]), d.of([2, 0, 4]), d.of([2, 5, 4])
    yield from (Use(axis, shapes) for axis in [1, -2, 0, 3])


@cases("SoftmaxCrossEntropyWithLogits")
def cross_entropy(d: Data) -> Uses:
    for features, labels in [
        ((3, 37), (3, 37)),
        ((3, 5), (1, 5)),
        ((1, 5), (2, 5)),
        ((0, 4), (0, 4)),
    ]:
        yield Use(d(*features), d.of(d.random.dirichlet(np.ones(labels[1]), labels[0])))
    yield from [Use(d(3, 5), d(3, 4)), Use(d(5), d(5))]


@cases("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(d: Data) -> Uses:
    yield from [
        Use(d(3, 37), d.indices(37, 3)),
        Use(d(2, 1), [0, 0]),
        Use(d(0, 4), d.indices(4, 0)),
    ]
    yield from [Use(d(2, 4), [0, 4]), Use(d(2, 4), [-1, 0]), Use(d(2, 4), [0])]


@cases("InTopKV2")
def in_top_k(d: Data) -> Uses:
    scores = np.round(d.random.normal(size=(6, 5))).astype(np.float32)
    scores[0, 1] = np.nan
    yield from (Use(scores, d.of([0, 1, 4, 5, -1, 2]), d.of(k)) for k in [0, 1, 3])
