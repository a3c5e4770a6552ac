"""Patches, resampling and boxes."""

import numpy as np

from .networks import resize
from .table import Data, Use, Uses, cases

KERNELS = "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic nothing"

cases("ResizeBicubic")(resize)


@cases("ExtractImagePatches")
def patches(d: Data) -> Uses:
    for padding in ["SAME", "VALID"]:
        for strides, rates in [
            ([1, 1], [1, 1]),
            ([2, 3], [1, 1]),
            ([1, 2], [2, 3]),
            ([0, 1], [1, 1]),
        ]:
            steps = {"strides": [1, *strides, 1], "rates": [1, *rates, 1]}
            yield Use(d(2, 7, 8, 3), ksizes=[1, 3, 2, 1], padding=padding, **steps)


@cases("ResizeArea")
def area(d: Data) -> Uses:
    for size in [[9, 4], [1, 13], [2, 3], [0, 2]]:
        yield from (Use(d(2, 5, 7, 3), size, align_corners=it) for it in [False, True])


@cases("ScaleAndTranslate")
def scale_and_translate(d: Data) -> Uses:
    for kernel in KERNELS.split():
        for scale, shift in [([0.4, 1.7], [0.0, 0.0]), ([1.3, 0.6], [1.2, -0.7])]:
            moves = np.array(scale, np.float32), np.array(shift, np.float32)
            yield Use(d(2, 9, 7, 3), [4, 12], *moves, kernel_type=kernel, antialias=shift[0] == 0)


@cases("CropAndResize")
def crop(d: Data) -> Uses:
    boxes = d.random.uniform(-0.2, 1.2, (4, 4)).astype(np.float32)
    for method in ["bilinear", "nearest"]:
        for size in [[3, 4], [1, 1], [0, 1]]:
            yield Use(
                d(2, 5, 7, 3), boxes, [0, 1, 1, 0], size, method=method, extrapolation_value=2.5
            )
    yield Use(d(2, 5, 7, 3), boxes, [0, 1, 2, 0], [2, 2])


def candidates(d: Data) -> Uses:
    # Eighths, so that f16 holds each area.
    boxes, scores = d.of(d.indices(8, 40, 4) / 8), d.of(d.indices(16, 40) / 16)
    for most, overlap, least in [(10, 0.33, 0.2), (40, 0.71, -np.inf), (0, 0.5, 0), (5, 1.5, 0)]:
        yield Use(boxes, scores, most, d.of(overlap), d.of(least))
    yield Use(boxes[:0], scores[:0], 3, d.of(0.5), d.of(0))


cases("NonMaxSuppressionV3 NonMaxSuppressionV4")(candidates)


@cases("NonMaxSuppressionV4")
def padded(d: Data) -> Uses:
    yield from (Use(*use.inputs, pad_to_max_output_size=True) for use in candidates(d))


@cases("NonMaxSuppressionV5")
def soft(d: Data) -> Uses:
    for use in candidates(d):
        yield Use(*use.inputs, d.of(0), pad_to_max_output_size=True)
        if d.dtype.size == 4:
            yield Use(*use.inputs, d.of(0.5))
