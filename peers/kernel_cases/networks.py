"""Convolution, pooling, normalisation and resizing."""

from typing import Any

import numpy as np

from .table import ChannelsFirst, Data, Use, Uses, cases


def sliding(padding: Any, *strides: int, **attrs: Any) -> dict[str, Any]:
    """The attrs of a sliding window, from those of its spatial axes."""
    if not isinstance(padding, str):
        padding, attrs["explicit_paddings"] = "EXPLICIT", [0, 0, *padding, 0, 0]
    return {"padding": padding, "strides": [1, *strides, 1], **attrs}


WINDOWS = [
    sliding("VALID", 1, 1),
    sliding("SAME", 1, 1),
    sliding("SAME", 2, 2),
    sliding("VALID", 3, 3),
    sliding([2, 0, 1, 1], 2, 2),
    sliding("SAME", 0, 0),
]
DILATED = [
    sliding("SAME", 2, 3),
    sliding("SAME", 1, 1, dilations=[1, 2, 3, 1]),
    sliding("VALID", 2, 1, dilations=[1, 2, 2, 1]),
]


@cases("Conv2D DepthwiseConv2dNative")
def convolution(d: Data) -> Uses:
    for window in WINDOWS:
        yield Use(d(2, 7, 8, 3), d(3, 2, 3, 5), **window)
        yield Use(d(1, 6, 5, 4), d(1, 1, 4, 1), **window)
    same = sliding("SAME", 1, 1)
    yield Use(d(0, 4, 4, 2), d(3, 3, 2, 2), **same)
    yield Use(d(1, 2, 2, 2), d(5, 5, 2, 1), **same)
    yield Use(d.spiked(1, 6, 6, 1), d(2, 2, 1, 1), **same)
    yield Use(d(1, 4, 4, 3), d(3, 3, 2, 2), **same)
    yield Use(d(4, 4, 3), d(3, 3, 3, 2), **same)
    yield Use(d(1, 2, 2, 1), d(5, 5, 1, 1), **sliding("VALID", 1, 1))
    yield ChannelsFirst(Use(d(2, 7, 8, 3), d(3, 2, 3, 5), **WINDOWS[4]))
    if d.dtype.size > 2:
        yield Use(d(2, 23, 19, 83), d.of(d(3, 3, 83, 1) / 8), **same)


@cases("Conv2D")
def grouped_and_dilated(d: Data) -> Uses:
    yield from (Use(d(2, 7, 8, 3), d(3, 2, 3, 5), **window) for window in DILATED)
    yield from (ChannelsFirst(Use(d(2, 7, 8, 4), d(3, 2, 2, 6), **it)) for it in DILATED)
    for depth, filters in [(2, 9), (3, 4), (1, 6), (1, 12), (2, 4)]:
        yield Use(d(2, 5, 4, 6), d(3, 2, depth, filters), **sliding("SAME", 1, 2))


@cases("Conv2DBackpropInput")
def transposed_convolution(d: Data) -> Uses:
    sizes = [(5, 7), (7, 8), (4, 4), (2, 3), (4, 5), (1, 1), (4, 3)]
    for window, size in zip(WINDOWS + DILATED[:1], sizes, strict=True):
        yield Use([2, 7, 8, 3], d(3, 2, 3, 5), d(2, *size, 5), **window)
    same = sliding("SAME", 2, 2)
    yield Use([7, 8], d(3, 2, 3, 5), d(2, 4, 4, 5), **same)
    yield Use([0, 7, 8, 3], d(3, 2, 3, 5), d(0, 4, 4, 5), **same)
    yield Use([2, 7, 8, 3], d(3, 2, 3, 5), d(2, 4, 5, 5), **same)


@cases("Conv3D")
def convolution_3d(d: Data) -> Uses:
    for window in [sliding("SAME", 1, 2, 1), sliding("VALID", 2, 1, 2)]:
        use = Use(d(2, 4, 5, 6, 2), d(2, 3, 2, 2, 3), **window)
        yield from [use, ChannelsFirst(use)]


@cases("AvgPool MaxPool")
def pool(d: Data) -> Uses:
    for window in [*WINDOWS[:4], WINDOWS[5], DILATED[0]]:
        yield Use(d(2, 7, 8, 19), ksize=[1, 3, 2, 1], **window)
    same = sliding("SAME", 1, 1)
    yield ChannelsFirst(Use(d(2, 7, 8, 3), ksize=[1, 3, 2, 1], **DILATED[0]))
    yield Use(d(0, 4, 4, 2), ksize=[1, 2, 2, 1], **same)
    yield Use(d(1, 2, 2, 2), ksize=[1, 5, 5, 1], **same)
    yield Use(d(2, 4, 4, 2), ksize=[2, 1, 1, 1], **same)
    yield Use(d(2, 4, 4, 2), ksize=[1, 0, 1, 1], **same)


@cases("MaxPool")
def padded_pool(d: Data) -> Uses:
    yield Use(d(2, 7, 8, 3), ksize=[1, 3, 2, 1], **WINDOWS[4])


@cases("AvgPool3D MaxPool3D")
def pool_3d(d: Data) -> Uses:
    for window in [sliding("SAME", 1, 2, 1), sliding("VALID", 2, 1, 2)]:
        use = Use(d(2, 4, 5, 6, 3), ksize=[1, 2, 3, 2, 1], **window)
        yield from [use, ChannelsFirst(use)]


@cases("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def batch_norm(d: Data) -> Uses:
    stats = d.random.uniform(0.5, 2, (4, 3)).astype(np.float32)
    for layout, x in [("NHWC", d(2, 4, 5, 3)), ("NCHW", d(2, 3, 4, 5))]:
        yield Use(x, *stats, data_format=layout, is_training=False, epsilon=0.01)
        yield Use(x, *stats, data_format=layout, exponential_avg_factor=0.25)
        yield Use(x, *stats[:2], *stats[2:, :0], data_format=layout)
    yield Use(d(2, 4, 5, 2), *stats, is_training=False)
    yield Use(d(2, 4, 5, 3), *stats[:2], *stats[2:, :0], is_training=False)


@cases("ResizeBilinear ResizeNearestNeighbor")
def resize(d: Data) -> Uses:
    for size in [[9, 4], [1, 13], [5, 7], [0, 2]]:
        yield Use(d(2, 5, 7, 3), size)
        yield Use(d(2, 5, 7, 3), size, align_corners=True)
        yield Use(d(2, 5, 7, 3), size, half_pixel_centers=True)
    yield Use(d(0, 5, 7, 3), [2, 2])
    yield Use(d(1, 0, 7, 3), [2, 2])
    yield Use(d(1, 2, 2, 1), [3, 3], align_corners=True, half_pixel_centers=True)


LEVELS: list[dict[str, Any]] = [{}, {"num_bits": 3, "narrow_range": True}, {"num_bits": 1}]
RANGES = np.array([[-1.1, 0.3, -2, 0], [0.7, 2, -0.1, 0]], np.float32)


@cases("FakeQuantWithMinMaxArgs")
def fixed_levels(d: Data) -> Uses:
    x = d.random.normal(size=(9, 4)).astype(np.float32)
    yield from (Use(x, min=low, max=high, **it) for low, high in RANGES.T.tolist() for it in LEVELS)


@cases("FakeQuantWithMinMaxVars")
def given_levels(d: Data) -> Uses:
    x = d.random.normal(size=(9, 4)).astype(np.float32)
    yield from (Use(x, *ends, **it) for ends in RANGES.T for it in LEVELS)


@cases("FakeQuantWithMinMaxVarsPerChannel")
def channel_levels(d: Data) -> Uses:
    x = d.random.normal(size=(9, 4)).astype(np.float32)
    yield from (Use(x, *RANGES[:, :channels], **it) for channels in [4, 3] for it in LEVELS)
