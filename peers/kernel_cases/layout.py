"""Ops that make, rearrange, cut, join and pad tensors."""

from itertools import permutations

import numpy as np

from .table import Data, Use, Uses, cases

AXES = [0, 1, 2, -1, -3, 3, -4]


@cases("IdentityN ShapeN")
def several(d: Data) -> Uses:
    yield Use((d(2, 3), d(), d(0)))


@cases("EnsureShape PlaceholderWithDefault")
def stated_shape(d: Data) -> Uses:
    yield from (Use(d(2, 3), shape=shape) for shape in [[2, None], None])


@cases("Reshape BroadcastTo")
def reshape(d: Data) -> Uses:
    for shape in [[6], [-1, 2], [2, 1, 3], [4, 2, 5, 3], [2, 0, 3], [-1, -1], [4, -1]]:
        yield Use(d(2, 1, 3), shape)
    yield Use(d(), [])
    yield Use(d(1), [3, 2])
    yield Use(d(0, 3), [-1, 3])
    yield Use(d(0, 3), [2, 0, 3])


@cases("ExpandDims")
def expand_dims(d: Data) -> Uses:
    yield from (Use(d(2, 3), axis) for axis in [*AXES, [1], [0, 1]])
    yield Use(d(), -1)


@cases("Squeeze")
def squeeze(d: Data) -> Uses:
    yield from (Use(d(1, 3, 1), axis=axes) for axes in [[], [0], [-1, 0], [1], [3]])


@cases("Transpose")
def transpose(d: Data) -> Uses:
    yield from (Use(d(3, 17, 9), list(order)) for order in permutations(range(3)))
    yield from (Use(d(0, 3), order) for order in [[1, 0], [0, 0], [0], [2, 0]])
    yield Use(d(), [])


@cases("ReverseV2")
def reverse(d: Data) -> Uses:
    yield from (Use(d(3, 2, 19), axes) for axes in [[], [0], [-1, 1], [0, -3], [3]])
    yield Use(d(0, 2), [0, 1])
    yield Use(d(), [])


@cases("Tile")
def tile(d: Data) -> Uses:
    yield from (Use(d(2, 3), times) for times in [[1, 1], [3, 5], [0, 2], [2], [-1, 1]])
    yield Use(d(), [])


@cases("ConcatV2")
def concat(d: Data) -> Uses:
    yield from (Use((d(2, 3, 5), d(2, 3, 5)), axis) for axis in AXES)
    yield from (Use((d(2, 3), d(2, 0), d(2, 17)), axis) for axis in [0, 1])
    yield Use((d(0, 3), d(0, 2)), 1)
    yield Use((d(2, 3), d(3)), 0)


@cases("Pack")
def pack(d: Data) -> Uses:
    yield from (Use((d(2, 5), d(2, 5), d(2, 5)), axis=axis) for axis in AXES)
    yield from map(Use, [(d(),), (d(0), d(0)), (d(1), d(2))])


@cases("Unpack")
def unpack(d: Data) -> Uses:
    yield from (Use(d(3, 2, 3), num=3, axis=axis) for axis in AXES)
    yield Use(d(2, 0), num=2)


@cases("Split")
def split(d: Data) -> Uses:
    yield from (Use(axis, d(6, 2, 9), num_split=3) for axis in AXES)
    yield Use(0, d(0, 2), num_split=2)


@cases("SplitV")
def split_v(d: Data) -> Uses:
    for sizes in [[2, 0, 5], [1, -1, 3], [7], [-1, -1], [3, 3], [9, -2]]:
        yield Use(d(3, 7), sizes, -1, num_split=len(sizes))


@cases("Slice")
def slices(d: Data) -> Uses:
    for begin in [[0, 0], [1, 2], [3, 7], [-1, 0]]:
        yield from (Use(d(3, 7), begin, size) for size in [[2, 5], [-1, -1], [3, 0]])
    yield Use(d(), [], [])


@cases("StridedSlice")
def strided_slice(d: Data) -> Uses:
    masks = ["begin", "end", "ellipsis", "new_axis", "shrink_axis"]
    for _ in range(150 if d.dtype == "float32" else 6):
        parts = d.random.integers(1, 5)
        begin, end = d.random.integers(-6, 7, (2, parts)).tolist()
        strides = d.random.choice([1, 1, 1, 2, -1, -3], parts).tolist()
        bits = (d.random.random((5, parts)) < 0.2) @ 2 ** np.arange(parts)
        attrs = {f"{name}_mask": int(it) for name, it in zip(masks, bits, strict=True)}
        yield Use(d(4, 5, 3, 6), begin, end, strides, **attrs)
    yield Use(d(5), [0], [5], [0])
    yield Use(d(5), *np.array([[2**62], [-(2**62)], [-(2**62)]]))
    yield Use(d(0, 2), [0], [5], [-1])


@cases("Fill")
def fill(d: Data) -> Uses:
    yield from (Use(shape, d()) for shape in [[], [3, 19], [0, 2], [-1]])
    yield Use([2], d(2))


@cases("Range")
def ranges(d: Data) -> Uses:
    for bounds in [(0, 9, 1), (2, 2, 1), (1, 50, 7), (5, 1, 1), (0, 5, 0)]:
        yield Use(*map(d.of, bounds))
    if d.signed():
        yield Use(*map(d.of, (9, -9, -4)))
    if d.dtype.is_floating:
        yield Use(*map(d.of, (0.25, 3, 0.375)))
        yield Use(*map(d.of, (0, np.inf, 1)))


PADDINGS = [
    [[0, 0], [0, 0], [0, 0]],
    [[1, 2], [0, 0], [3, 1]],
    [[0, 1], [2, 2], [0, 0]],
    [[3, 3], [4, 0], [0, 5]],
    [[4, 0], [0, 0], [0, 0]],
    [[0, -1], [0, 0], [0, 0]],
    [[1, 1]],
]


@cases("Pad")
def pad(d: Data) -> Uses:
    yield from (Use(d(3, 4, 5), paddings) for paddings in PADDINGS)
    yield Use(d(0, 2), [[1, 1], [0, 1]])
    yield Use(d(), np.zeros((0, 2), np.int64))


@cases("PadV2")
def pad_with_value(d: Data) -> Uses:
    yield from (Use(*use.inputs, d()) for use in pad(d))


@cases("MirrorPad")
def mirror_pad(d: Data) -> Uses:
    for mode in ["REFLECT", "SYMMETRIC"]:
        yield from (Use(*use.inputs, mode=mode) for use in pad(d))


@cases("SpaceToBatchND BatchToSpaceND")
def blocks_and_batches(d: Data) -> Uses:
    yield Use(d(12, 4, 6, 3), [2, 3], [[0, 0], [0, 0]])
    yield Use(d(6, 3, 4, 2), [2, 3], [[1, 0], [3, 2]])
    yield Use(d(4, 5, 2, 3), [2], [[0, 1]])
    yield Use(d(0, 4), [2], [[0, 0]])
    yield Use(d(2, 2), [2], [[2, 2]])
    yield Use(d(3, 5), [2], [[0, 0]])
    yield Use(d(4, 4), [0], [[0, 0]])
    yield Use(d(4, 4), [2], [[-2, 0]])
    yield Use(d(4, 4), [2, 2], [[0, 0], [0, 0]])


@cases("SpaceToDepth DepthToSpace")
def blocks_and_depth(d: Data) -> Uses:
    yield from (Use(d(2, 6, 12, 36), block_size=size) for size in [2, 3, 5])
    yield Use(d(0, 2, 2, 4), block_size=2)
    yield Use(d(2, 2, 4), block_size=2)


@cases("MatrixBandPart")
def band(d: Data) -> Uses:
    for lower, upper in [(0, 0), (-1, 0), (1, -1), (2, 1), (4, 5), (5, 0)]:
        yield Use(d(2, 4, 5), lower, upper)
    yield Use(d(0, 3), 0, 0)
    yield Use(d(3), 0, 0)


@cases("BroadcastArgs BroadcastGradientArgs")
def broadcast_shapes(d: Data) -> Uses:
    for other in [[], [2, 1, 3], [5, 1], [4, 1, 1, 3], [0, 3], [2]]:
        yield Use(d.of([2, 1, 3]), d.of(other))
