"""Reductions, scans and products."""

from itertools import product

from .table import Data, Use, Uses, cases

FLAGS = list(product([False, True], repeat=2))


@cases("All Any Max Mean Min Prod Sum")
def reduce(d: Data) -> Uses:
    for axes in [[], 0, [-1], [0, 2], [2, 1, 0], [1, 1], [3]]:
        yield Use(d(3, 2, 5), axes, keep_dims=axes == [0, 2])
    yield from (Use(d.spiked(7, 5), axis) for axis in [0, 1])
    yield from (Use(d(0, 3), axis) for axis in [0, 1])
    yield Use(d(), [])


@cases("Max Mean Min Sum")
def long_reduction(d: Data) -> Uses:
    if d.dtype.size > 2:
        yield from (Use(d(131, 67), axis) for axis in [0, 1])


@cases("ArgMax ArgMin")
def position(d: Data) -> Uses:
    yield from (Use(d(3, 4, 19), axis) for axis in [0, 1, -1, 3])
    yield from (Use(d.spiked(9, 7), axis, output_type="int32") for axis in [0, 1])
    yield from (Use(d(0, 3), axis) for axis in [0, 1])


@cases("Cumprod Cumsum")
def scan(d: Data) -> Uses:
    for (exclusive, reverse), axis in zip(FLAGS, [0, 1, -1, 1], strict=True):
        yield Use(d.spiked(3, 4, 5), axis, exclusive=exclusive, reverse=reverse)
    yield Use(d(0, 3), 0)
    yield Use(d(3), 1)


@cases("TopKV2")
def top_k(d: Data) -> Uses:
    yield from (Use(d(3, 19), k) for k in [0, 1, 5, 19, 20, -1])
    yield Use(d(0, 3), 2)
    yield Use(d(), 1)


@cases("LogSoftmax Softmax")
def softmax(d: Data) -> Uses:
    yield from map(Use, [d(1), d(3, 67), d(2, 3, 5), d(0, 3), d(3, 0), d()])
    yield Use(d.spiked(19, 3))
    yield Use(d.of([[1000, 0, -1000]]))


@cases("L2Loss")
def l2_loss(d: Data) -> Uses:
    yield from map(Use, [d(), d(0), d(3, 7)])


@cases("BiasAddGrad")
def bias_gradient(d: Data) -> Uses:
    yield from map(Use, [d(3, 7), d(2, 3, 4), d(0, 3), d(3)])
    yield Use(d(2, 3, 2, 2), data_format="NCHW")


@cases("MatMul")
def mat_mul(d: Data) -> Uses:
    for a, b in FLAGS:
        x, y = d(7, 5), d(5, 67)
        yield Use(x.T if a else x, y.T if b else y, transpose_a=a, transpose_b=b)
    for m, k, n in [(1, 9, 1), (0, 2, 3), (2, 0, 3), (2, 3, 0)]:
        yield Use(d(m, k), d(k, n))
    yield Use(d.spiked(7, 3), d.spiked(3, 5))
    yield Use(d(2, 3), d(2, 3))
    yield Use(d(3), d(3, 2))


@cases("BatchMatMul BatchMatMulV2")
def batch_mat_mul(d: Data) -> Uses:
    yield from (Use(d(2, 3, 5, 5), d(2, 3, 5, 5), adj_x=x, adj_y=y) for x, y in FLAGS)
    yield Use(d(2, 1, 3, 4), d(5, 4, 7))
    yield Use(d(3, 4), d(4, 2))
    yield Use(d(0, 3, 4), d(0, 4, 2))
    yield Use(d(2, 3, 4), d(3, 4, 2))


@cases("BatchMatMulV3")
def typed_batch_mat_mul(d: Data) -> Uses:
    yield from (Use(*it.inputs, **it.attrs, Tout=d.dtype) for it in batch_mat_mul(d))


@cases("Einsum")
def einsum(d: Data) -> Uses:
    sizes = {"a": 2, "b": 3, "c": 4, "d": 5, "e": 3, "z": 0}
    equations = """ab,bc->ac ab,cb->ca abc,cde->abde aecd,abcd->acbe acbe,aecd->abcd a,a-> a,b->ba
        ab,ab->ab abc,cd->a ab->ba ab-> bb->b bb-> bab,bc->ca b->bb az,zb->ab zb,bc->zc ,a->a"""
    for equation in equations.split():
        terms = equation.split("->")[0].split(",")
        yield Use(tuple(d(*map(sizes.__getitem__, it)) for it in terms), equation=equation)
    yield Use((d(2, 1, 3, 4), d(5, 4, 2)), equation="...ab,...bc->...ac")
    yield Use((d(3, 2, 4), d(4, 5)), equation="a...b,bc->c...a")
    for equation in ["ab,ab->ab", "ab,bc", "abc,bc->a", "ab->a", "...b,bc->c"]:
        yield Use((d(2, 3), d(3, 4)), equation=equation)


@cases("CumulativeLogsumexp")
def log_scan(d: Data) -> Uses:
    for (exclusive, reverse), axis in zip(FLAGS, [0, 1, -1, 1], strict=True):
        yield Use(d(3, 4, 5), axis, exclusive=exclusive, reverse=reverse)
    yield from [Use(d.of([-float("inf"), 200, 200, 1]), 0), Use(d(0, 3), 0), Use(d(3), 1)]
