"""Ops that work element by element."""

import numpy as np

from .table import Data, Use, Uses, cases


@cases("""Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erfc Exp Expm1 Floor
    Identity Inv Invert IsFinite IsInf IsNan LeakyRelu Lgamma Digamma Log Log1p LogicalNot Neg
    OnesLike PreventGradient Rank Reciprocal Relu Relu6 Rint Round Rsqrt Selu Shape Sigmoid
    Sign Sin Sinh Size Snapshot Softplus Softsign Sqrt Square StopGradient Tan Tanh
    ZerosLike""")
def unary(d: Data) -> Uses:
    yield from map(Use, [d(), d(0, 3), d(3, 67), d.edges()])


@cases("Erf")
def erf(d: Data) -> Uses:
    # TensorFlow's f64 polynomial overflows to NaN on the largest finite values.
    yield from (Use(d.of(np.clip(use.inputs[0], -100, 100))) for use in unary(d))


@cases("""Add AddV2 ApproximateEqual Atan2 BitwiseAnd BitwiseOr BitwiseXor Div DivNoNan
    Equal FloorMod Greater GreaterEqual LeftShift Less LessEqual LogicalAnd
    LogicalOr Maximum Minimum Mod Mul MulNoNan NotEqual Pow RealDiv RightShift
    SquaredDifference Sub TruncateDiv TruncateMod Xdivy Xlog1py Xlogy""")
def binary(d: Data) -> Uses:
    edges = d.edges()
    yield Use(edges[:, None], edges)
    if d.dtype.is_integer:
        yield Use(edges[:, None], edges[edges != 0])
        yield Use(edges[:, None], edges[edges > 0])
    yield Use(d(), d())
    yield Use(d(0, 3), d(1))
    yield Use(d(3, 1, 19), d(2, 1))
    yield Use(d(2, 3), d(2))


@cases("FloorDiv")
def floor_div(d: Data) -> Uses:
    # TensorFlow flushes a subnormal quotient to zero before it rounds down.
    for x, y in (use.inputs for use in binary(d)):
        yield Use(x, d.of(np.clip(y, -100, 100)) if d.dtype.is_floating else y)


@cases("""EluGrad InvGrad LeakyReluGrad ReciprocalGrad Relu6Grad ReluGrad RsqrtGrad SeluGrad
    SigmoidGrad SoftplusGrad SoftsignGrad SqrtGrad TanhGrad""")
def gradient(d: Data) -> Uses:
    yield Use(d(), d())
    yield Use(d(0, 3), d(0, 3))
    yield Use(d(3, 67), d(3, 67))
    yield Use(d(5), d.of([0, 1, 6, 7, -1]))
    yield Use(d(2, 3), d(2))


@cases("Equal NotEqual")
def lenient_comparison(d: Data) -> Uses:
    yield Use(d(2, 3), d(2), incompatible_shape_error=False)
    yield Use(d(2, 3), d(3), incompatible_shape_error=False)


@cases("LeakyRelu")
def leaky_relu(d: Data) -> Uses:
    yield from (Use(d(37), alpha=alpha) for alpha in [0.0, -0.5, 3.0])


@cases("Cast")
def cast(d: Data) -> Uses:
    for to in ["float16", "bfloat16", "float32", "float64", "bool"]:
        yield Use(d.edges(), DstT=to)
        yield Use(d(37), DstT=to, Truncate=True)
    # C++ leaves the cast of a float undefined where the integer cannot hold it.
    held = d.of(abs(d(37)) * 20) if d.dtype.is_floating else d.edges()
    for bits in [8, 16, 32, 64]:
        yield Use(held, DstT=f"uint{bits}")
        yield Use(d.of(-held) if d.dtype.is_floating else held, DstT=f"int{bits}")


@cases("ClipByValue")
def clip(d: Data) -> Uses:
    yield Use(d.edges(), d.of(1), d.of(5))
    yield Use(d(3, 7), d.of(5), d.of(1))
    yield Use(d(3, 7), d(3, 7), d(3, 7))
    yield Use(d(3, 7), d(), d(3, 7))
    yield Use(d(3, 7), d(3, 7), d())
    yield Use(d(3, 7), d(7), d())


@cases("Select SelectV2")
def select(d: Data) -> Uses:
    for shape in [(), (3,), (7,), (3, 7), (3, 1)]:
        yield Use(d.flags(*shape), d.spiked(3, 7), d.spiked(3, 7))
    yield Use(d.flags(3, 7), d(), d(7))
    yield Use(d.flags(0), d(0, 2), d(0, 2))
    yield Use(d.flags(), d(), d())


@cases("AddN")
def add_n(d: Data) -> Uses:
    yield from (Use(tuple(d.spiked(3, 7) for _ in range(n))) for n in [1, 2, 9])
    yield Use((d(0), d(0)))
    yield Use((d(2), d(1)))


@cases("BiasAdd BiasAddV1")
def bias_add(d: Data) -> Uses:
    yield Use(d.spiked(3, 7), d(7))
    yield Use(d(2, 0, 3), d(3))
    yield Use(d(7), d(7))
    yield Use(d(3, 7), d(1))


@cases("BiasAdd")
def bias_add_by_channel(d: Data) -> Uses:
    yield Use(d(2, 3, 4, 5), d(3), data_format="NCHW")
    yield Use(d(2, 3), d(3), data_format="NCHW")


@cases("CheckNumerics")
def check_numerics(d: Data) -> Uses:
    for values in [d(3, 7), d(0), d.of([1, np.nan]), d.of(-np.inf)]:
        yield Use(values, message="checked")


@cases("Assert")
def assertion(d: Data) -> Uses:
    for condition in [True, False, [True], [True, True]]:
        yield Use(np.array(condition), (d(5), d()))
