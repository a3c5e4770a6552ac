"""Dealing out, putting together, turning, counting and looking up."""

import numpy as np
import tensorflow as tf

from .table import Data, Use, Uses, cases


@cases("DynamicPartition")
def partition(d: Data) -> Uses:
    yield Use(d(5, 3), [0, 2, 2, 0, 0], num_partitions=3)
    yield Use(d(2, 2), [[0, 1], [1, 1]], num_partitions=2)
    yield Use(d(2, 0), 1, num_partitions=2)
    yield from (Use(d(2), ids, num_partitions=2) for ids in [[0, 2], [-1, 0], [0]])


@cases("DynamicStitch ParallelDynamicStitch")
def stitch(d: Data) -> Uses:
    yield Use(([3, 0], 1, [[2], [4]]), (d(2, 3), d(3), d(2, 1, 3)))
    yield Use((np.zeros(0, np.int32),), (d(0, 2),))
    yield from [
        Use(([0], [1]), (d(1, 2), d(1, 3))),
        Use(([0, 1],), (d(3),)),
        Use(([-1, 0],), (d(2),)),
    ]


@cases("DynamicStitch")
def stitch_over(d: Data) -> Uses:
    yield Use(([0, 1, 2], [1]), (d(3), d(1)))


@cases("Concat")
def concat(d: Data) -> Uses:
    yield from (Use(axis, (d(2, 3), d(2, 1), d(2, 0))) for axis in [1, 0, 2])


@cases("ReverseSequence")
def reverse_sequence(d: Data) -> Uses:
    yield Use(d(3, 4, 2), [0, 4, 3], seq_dim=1)
    yield Use(d(4, 2, 3), np.array([2, 4, 1]), seq_dim=0, batch_dim=2)
    yield from (Use(d(2, 4), lengths, seq_dim=1) for lengths in [[5, 0], [-1, 0], [1]])
    yield Use(d(2, 2), [1, 1], seq_dim=0)


@cases("Roll")
def roll(d: Data) -> Uses:
    yield from [Use(d(7), 2, 0), Use(d(3, 4, 5), [1, -7, 2], [0, -1, 0]), Use(d(0, 2), 1, 1)]
    yield from [Use(d(), 1, 0), Use(d(3), 1, 1), Use(d(3), [1, 1], [0])]


@cases("Bitcast")
def bitcast(d: Data) -> Uses:
    yield from (Use(d(3, 2), type=dtype) for dtype in [tf.uint8, tf.int16, tf.int32, tf.int64])


@cases("Diag")
def diag(d: Data) -> Uses:
    yield from [Use(d(3)), Use(d(2, 3)), Use(d(0)), Use(d())]


BANDS = [(0, (2, 3)), (2, (2, 2)), ([-1, 2], (2, 4, 3)), ([1, 2], (2, 2, 3)), ([-2, -1], (2, 2, 2))]
ALIGNS = ["LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"]


@cases("MatrixDiagV3")
def matrix_diag(d: Data) -> Uses:
    for k, shape in BANDS:
        yield from (Use(d(*shape), k, 3, 4, d(), align=align) for align in ALIGNS[:2])
        yield from (Use(d(*shape), k, *size, d()) for size in [(-1, -1), (6, -1), (1, 1)])


@cases("MatrixDiagPartV3")
def matrix_diag_part(d: Data) -> Uses:
    yield from (Use(d(2, 3, 4), k, d(), align=align) for k, _ in BANDS for align in ALIGNS)
    yield from [Use(d(3, 4), 4, d()), Use(d(3, 4), [1, 0], d()), Use(d(0, 4), 0, d())]


@cases("MatrixSetDiagV3")
def matrix_set_diag(d: Data) -> Uses:
    yield from (Use(d(2, 3, 4), d(*shape), k, align=it) for k, shape in BANDS for it in ALIGNS[:2])
    yield Use(d(3, 4), d(4), 0)


@cases("SparseToDense")
def sparse_to_dense(d: Data) -> Uses:
    yield from [
        Use([[0, 1], [2, 0]], [3, 2], d(2), d()),
        Use([1, 3], [4], d(), d()),
        Use(2, [3], d(), d()),
    ]
    yield from (Use([3, 1], [4], d(2), d(), validate_indices=it) for it in [False, True])
    yield from [Use([4], [4], d(1), d()), Use([0, 1], [4], d(3), d())]


@cases("Bucketize")
def bucketize(d: Data) -> Uses:
    yield from (Use(d.edges(), boundaries=it) for it in [[-1.5, 0, 1, 2, 2, 6.5], [1.0, 0.0]])


@cases("LowerBound UpperBound")
def search(d: Data) -> Uses:
    if d.dtype.is_numeric:
        rows = d.of(np.sort(d.indices(9, 2, 7)))
        yield from [Use(rows, d.of(d.indices(10, 2, 12))), Use(rows, d(3, 1)), Use(rows[0], d(2))]


@cases("Bincount")
def bincount(d: Data) -> Uses:
    yield from (Use([[1, 3], [1, 7]], 5, weights) for weights in [d(0), d(2, 2), d(3)])
    yield from [Use([-1], 5, d(0)), Use([1], -1, d(0))]


@cases("DenseBincount")
def dense_bincount(d: Data) -> Uses:
    for numbers, weights in [([1, 3, 1, 7], d(4)), ([[1, 3], [1, 1]], d(2, 2)), ([-1], d(1))]:
        yield from [Use(numbers, 5, weights), Use(numbers, 5, d(0), binary_output=True)]


@cases("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN")
def sparse_segments(d: Data) -> Uses:
    yield Use(d(5, 3), [4, 0, 0, 2, 1], [0, 0, 2, 2, 2])
    yield from [Use(d(5), [5], [0]), Use(d(5), [0, 1], [1, 0]), Use(d(5), [0, 1], [0])]


@cases("ListDiff")
def list_diff(d: Data) -> Uses:
    x = d(9)
    yield from [Use(x, x[2:5]), Use(x, d(0), out_idx=tf.int64), Use(d(0), x), Use(d(2, 2), x)]
