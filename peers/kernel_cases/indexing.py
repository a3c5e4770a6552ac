"""Ops that take or give positions."""

import numpy as np

from .table import Data, Use, Uses, cases


@cases("Gather")
def gather(d: Data) -> Uses:
    yield from (Use(d(4, 3), at) for at in [2, [], [[3, 0], [1, 1]], [4], [-1]])


@cases("GatherV2")
def gather_along(d: Data) -> Uses:
    for axis in [0, 1, -1, 3]:
        yield Use(d(3, 4, 5), d.indices(3, 2, 7), axis)
        yield Use(d(3, 4, 5), d.indices(3, 3, 2), axis, batch_dims=1)
    yield Use(d(3, 4, 5), d.indices(4, 3, 4, 2), 2, batch_dims=-1)
    yield from (Use(*use.inputs, 0) for use in gather(d))


@cases("GatherNd")
def gather_nd(d: Data) -> Uses:
    yield from (Use(d(3, 4, 5), d.indices(3, 2, 7, depth)) for depth in range(5))
    yield from (Use(d(3, 4), at) for at in [[1, 2], [[0, 4]], [[-1]], 0])
    yield Use(d(3, 4), d.indices(3, 0, 1))
    yield Use(d(3, 4), [[0], [3]], bad_indices_policy="IGNORE")


@cases("ScatterNd")
def scatter_nd(d: Data) -> Uses:
    for use in scatter_into(d):
        tensor, indices, updates = use.inputs
        yield Use(indices, updates, np.array(tensor.shape), **use.attrs)


@cases("""TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub
    TensorScatterUpdate""")
def scatter_into(d: Data) -> Uses:
    for depth in [1, 2, 3]:
        yield Use(d(3, 4, 5), d.indices(3, 2, 3, depth), d(2, 3, *[3, 4, 5][depth:]))
    yield Use(d(3, 4), d.indices(3, 0, 1), d(0, 4))
    yield Use(d(3, 4), d.indices(3, 2, 1), d(2, 5))
    yield Use(d(3, 4), np.array([[3]]), d(1, 4))
    yield Use(d(3, 4), np.array([[1], [-1]]), d(2, 4), bad_indices_policy="IGNORE")


@cases("OneHot")
def one_hot(d: Data) -> Uses:
    for axis in [-1, 0, 1, 2, 3, -2]:
        yield Use([[0, 3, -1], [4, 1, 2]], 4, d(), d(), axis=axis)
    yield from (Use(1, depth, d(), d()) for depth in [3, 0, -1])
    yield Use([], 2, d(), d())


@cases("Where Unique UniqueWithCounts")
def search(d: Data) -> Uses:
    edges = d.edges()
    if d.dtype.name in ["float16", "bfloat16"]:
        # In these TensorFlow's hash tells the two zeros apart.
        edges = edges[edges != 0]
    yield from map(Use, [d(), d(0), d(37), d(2, 3, 4), np.tile(edges, 2)])


@cases("InvertPermutation")
def invert_permutation(d: Data) -> Uses:
    yield from (Use(d.of(order)) for order in [[], [2, 0, 3, 1], [0, 0], [1], [-1]])


@cases("SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum")
def segments(d: Data) -> Uses:
    for ids in [[0, 0, 1, 1, 1], [1, 1, 4, 6, 6], [0, 2, 1, 2, 2], [-1, 0, 0, 0, 0], [0]]:
        yield Use(d(5, 3), ids)
    yield Use(d(3), [0, 0, 1])
    yield Use(d(0, 3), [])


@cases("UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum")
def unsorted_segments(d: Data) -> Uses:
    yield from (Use(d(5, 3), [3, 0, -1, 3, 1], count) for count in [4, 6, 3, -1])
    yield Use(d(2, 3, 2), d.indices(3, 2, 3), 3)
    yield Use(d(4), 1, 2)
    yield Use(d(0, 3), [], 2)
    yield Use(d(2, 3), [0, 0, 0], 2)
