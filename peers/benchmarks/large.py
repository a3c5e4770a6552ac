"""Large uses of the ops that have conformance cases."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from kernel_cases import Data, Use

# About how many elements the largest operand has.
ELEMENTS = 1 << 18
SIDE = 512
WINDOW = {"strides": [1, 1, 1, 1], "padding": "SAME"}
WINDOW_3D = {"strides": [1, 1, 1, 1, 1], "padding": "SAME"}
POOL = {"ksize": [1, 3, 3, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
POOL_3D = {"ksize": [1, 2, 2, 2, 1], "strides": [1, 2, 2, 2, 1], "padding": "SAME"}
BORDER = [[0, 0], [2, 2], [2, 2], [0, 0]]


def matrix(d: Data) -> Any:
    return d(SIDE, SIDE)


def images(d: Data) -> Any:
    return d(2, 64, 64, 32)


def photos(d: Data) -> Any:
    return d(2, 128, 128, 3)


def volumes(d: Data) -> Any:
    return d(1, 16, 32, 32, 16)


def moderate(d: Data) -> Any:
    """Values that every function is defined for."""
    if d.dtype.is_floating:
        return d.of(d.random.uniform(0.05, 0.95, (SIDE, SIDE)))
    return d.of(d.random.integers(1, 5, (SIDE, SIDE))) if d.dtype.is_integer else matrix(d)


def scattered(d: Data) -> tuple[Any, Any]:
    return d.indices(SIDE, SIDE, 1), matrix(d)


# Those whose operands must fit each other, or whose usual shapes matter.
USES: dict[str, Callable[[Data], Use]] = {
    "Acosh": lambda d: Use(d.of(1 + moderate(d))),
    "All Any ArgMax ArgMin Cumprod Cumsum Max Mean Min Prod Sum": lambda d: Use(moderate(d), 1),
    "Softmax LogSoftmax L2Loss Where": lambda d: Use(d.of(np.round(matrix(d)))),
    "TopKV2": lambda d: Use(matrix(d), 10),
    "Cast": lambda d: Use(matrix(d), DstT="int32"),
    "Select SelectV2": lambda d: Use(d.flags(SIDE, SIDE), matrix(d), matrix(d)),
    "Transpose": lambda d: Use(matrix(d), [1, 0]),
    "ReverseV2": lambda d: Use(matrix(d), [1]),
    "Tile": lambda d: Use(d(128, 128), [4, 4]),
    "BroadcastTo": lambda d: Use(d(SIDE), [SIDE, SIDE]),
    "Reshape": lambda d: Use(matrix(d), [-1]),
    "EnsureShape PlaceholderWithDefault": lambda d: Use(matrix(d), shape=[SIDE, SIDE]),
    "ConcatV2": lambda d: Use((matrix(d), matrix(d)), 1),
    "Pack": lambda d: Use((matrix(d), matrix(d)), axis=2),
    "Unpack": lambda d: Use(d(SIDE, 4, 128), num=4, axis=1),
    "Split": lambda d: Use(1, matrix(d), num_split=4),
    "SplitV": lambda d: Use(matrix(d), [100, -1], 1, num_split=2),
    "Slice": lambda d: Use(matrix(d), [8, 8], [500, 500]),
    "StridedSlice": lambda d: Use(matrix(d), [0, 0], [SIDE, SIDE], [1, 2]),
    "Fill": lambda d: Use([SIDE, SIDE], d()),
    "Range": lambda d: Use(*map(d.of, (0, ELEMENTS, 1))),
    "Pad": lambda d: Use(images(d), BORDER),
    "PadV2": lambda d: Use(images(d), BORDER, d()),
    "MirrorPad": lambda d: Use(images(d), BORDER, mode="REFLECT"),
    "SpaceToBatchND": lambda d: Use(images(d), [2, 2], [[2, 2], [2, 2]]),
    "BatchToSpaceND": lambda d: Use(d(8, 32, 32, 32), [2, 2], [[2, 2], [2, 2]]),
    "SpaceToDepth DepthToSpace": lambda d: Use(images(d), block_size=2),
    "MatrixBandPart": lambda d: Use(matrix(d), -1, 0),
    "Gather": lambda d: Use(matrix(d), d.indices(SIDE, SIDE)),
    "GatherV2": lambda d: Use(matrix(d), d.indices(SIDE, SIDE), 1),
    "GatherNd": lambda d: Use(matrix(d), d.indices(SIDE, ELEMENTS // 4, 2)),
    "ScatterNd": lambda d: Use(*scattered(d), [SIDE, SIDE]),
    """TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub
    TensorScatterUpdate""": lambda d: Use(matrix(d), *scattered(d)),
    "OneHot": lambda d: Use(d.indices(SIDE, SIDE), SIDE, d(), d()),
    "Unique UniqueWithCounts": lambda d: Use(d.of(d.indices(10_000, ELEMENTS))),
    "InvertPermutation": lambda d: Use(d.of(d.random.permutation(ELEMENTS))),
    "SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum": lambda d: Use(
        moderate(d), np.sort(d.indices(64, SIDE))
    ),
    """UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd
    UnsortedSegmentSum""": lambda d: Use(moderate(d), d.indices(64, SIDE), 64),
    "MatMul": lambda d: Use(d(256, 256), d(256, 256)),
    "BatchMatMul BatchMatMulV2": lambda d: Use(d(8, 128, 64), d(8, 64, 128)),
    "BatchMatMulV3": lambda d: Use(d(8, 128, 64), d(8, 64, 128), Tout=d.dtype),
    "Einsum": lambda d: Use((d(4, 64, 8, 32), d(4, 64, 8, 32)), equation="bqhd,bkhd->bhqk"),
    "Conv2D": lambda d: Use(images(d), d(3, 3, 32, 32), **WINDOW),
    "Conv2DBackpropInput": lambda d: Use([2, 64, 64, 32], d(3, 3, 32, 32), images(d), **WINDOW),
    "DepthwiseConv2dNative": lambda d: Use(images(d), d(3, 3, 32, 1), **WINDOW),
    "Conv3D": lambda d: Use(volumes(d), d(3, 3, 3, 16, 16), **WINDOW_3D),
    "AvgPool3D MaxPool3D": lambda d: Use(volumes(d), **POOL_3D),
    "AvgPool MaxPool": lambda d: Use(images(d), **POOL),
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3": lambda d: Use(
        images(d), *np.ones((4, 32), np.float32)
    ),
    "ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor": lambda d: Use(
        photos(d), [224, 224]
    ),
    "ResizeBicubicGrad ResizeBilinearGrad": lambda d: Use(d(2, 224, 224, 3), photos(d)),
    "ResizeNearestNeighborGrad": lambda d: Use(d(2, 224, 224, 3), [128, 128]),
    "ScaleAndTranslate": lambda d: Use(photos(d), [224, 224], d.of([1.75] * 2), d.of([0, 0])),
    "CropAndResize": lambda d: Use(images(d), moderate(d)[:32, :4], [0, 1] * 16, [14, 14]),
    "ExtractImagePatches": lambda d: Use(images(d), ksizes=[1, 3, 3, 1], rates=[1] * 4, **WINDOW),
    "Conv2DBackpropFilter": lambda d: Use(images(d), [3, 3, 32, 32], images(d), **WINDOW),
    "Conv3DBackpropInputV2": lambda d: Use(
        list(volumes(d).shape), d(3, 3, 3, 16, 16), volumes(d), **WINDOW_3D
    ),
    "Conv3DBackpropFilterV2": lambda d: Use(volumes(d), [3, 3, 3, 16, 16], volumes(d), **WINDOW_3D),
    "DepthwiseConv2dNativeBackpropInput": lambda d: Use(
        [2, 64, 64, 32], d(3, 3, 32, 1), images(d), **WINDOW
    ),
    "DepthwiseConv2dNativeBackpropFilter": lambda d: Use(
        images(d), [3, 3, 32, 1], images(d), **WINDOW
    ),
    "AvgPoolGrad": lambda d: Use([2, 64, 64, 32], d(2, 32, 32, 32), **POOL),
    "MaxPoolGrad": lambda d: Use(images(d), *d(2, 2, 32, 32, 32), **POOL),
    "AvgPool3DGrad": lambda d: Use(list(volumes(d).shape), d(1, 8, 16, 16, 16), **POOL_3D),
    "MaxPool3DGrad": lambda d: Use(volumes(d), *d(2, 1, 8, 16, 16, 16), **POOL_3D),
    "LRN": lambda d: Use(images(d)),
    "LRNGrad": lambda d: Use(images(d), images(d), images(d)),
    "MirrorPadGrad": lambda d: Use(images(d), BORDER, mode="REFLECT"),
    "StridedSliceGrad": lambda d: Use([SIDE, SIDE], [8, 8], [508, 508], [1, 1], d(500, 500)),
    "TensorStridedSliceUpdate": lambda d: Use(matrix(d), [8, 8], [508, 508], [1, 1], d(500, 500)),
    "SoftmaxCrossEntropyWithLogits": lambda d: Use(matrix(d), moderate(d)),
    "SparseSoftmaxCrossEntropyWithLogits": lambda d: Use(matrix(d), d.indices(SIDE, SIDE)),
    "Concat": lambda d: Use(1, (matrix(d), matrix(d))),
    "DynamicStitch ParallelDynamicStitch": lambda d: Use(
        (d.random.permutation(SIDE).tolist(),), (matrix(d),)
    ),
    "DynamicPartition": lambda d: Use(matrix(d), d.indices(3, SIDE).tolist(), num_partitions=3),
    "ReverseSequence": lambda d: Use(d(64, 64, 64), d.indices(64, 64), seq_dim=1),
    "Diag": lambda d: Use(d(SIDE)),
    "MatrixDiagV3": lambda d: Use(d(64, 64), 0, -1, -1, d()),
    "MatrixDiagPartV3": lambda d: Use(d(64, 64, 64), 0, d()),
    "MatrixSetDiagV3": lambda d: Use(d(64, 64, 64), d(64, 64), 0),
    "SparseToDense": lambda d: Use(np.arange(0, ELEMENTS, 16), np.array([ELEMENTS]), d(), d()),
    "LowerBound UpperBound": lambda d: Use(np.sort(d(64, SIDE)), d(64, SIDE)),
    "Bincount DenseBincount": lambda d: Use(d.indices(SIDE, ELEMENTS).astype("i4"), SIDE, d(0)),
    "SparseSegmentMean SparseSegmentSqrtN SparseSegmentSum": lambda d: Use(
        d(4096, 64), d.indices(4096, 4096), np.sort(d.indices(256, 4096))
    ),
}


def arrays(use: Use) -> list[Any]:
    groups = (it if isinstance(it, tuple) else (it,) for it in use.inputs)
    return [it for group in groups for it in group if isinstance(it, np.ndarray)]


def stretched(small: Use, axes: list[int]) -> Use:
    """Repeats the operands along each dimension as long as one of these of the largest operand."""
    largest = max(arrays(small), key=np.size)
    lens = {largest.shape[axis] for axis in axes}
    times = round((ELEMENTS / largest.size) ** (1 / sum(it in lens for it in largest.shape)))

    def stretch(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(stretch, value))
        if isinstance(value, np.ndarray):
            return np.tile(value, [times if it in lens else 1 for it in value.shape])
        return value

    return Use(*map(stretch, small.inputs), **small.attrs)


def candidates(op: str, small: Use, d: Data, is_elementwise: bool) -> Iterator[Use]:
    """The best comes first. TensorFlow may refuse any of them."""
    yield from (use(d) for ops, use in USES.items() if op in ops.split())
    if is_elementwise:
        yield Use(*(moderate(d) for _ in small.inputs))
    if any(it.size and it.ndim for it in arrays(small)):
        yield from (stretched(small, axes) for axes in [[0, -1], [0]])
