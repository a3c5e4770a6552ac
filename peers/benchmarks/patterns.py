"""Patterns written from primitive ops."""

from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.case import Array, Case, Program

Random = np.random.Generator
EPSILON = 1e-5


def normal(random: Random, *shape: int, dtype: str = "float32") -> Array:
    return random.standard_normal(shape).astype(dtype)


def gated_chain(random: Random, rows: int, columns: int, dtype: str) -> Program:
    def function(x: Any, row: Any, column: Any) -> Any:
        t = x * row + column
        return tf.raw_ops.Tanh(x=t) * tf.sigmoid(0.5 * x) + tf.exp(-tf.abs(t))

    shapes = [(rows, columns), (columns,), (rows, 1)]
    return Program(function, [normal(random, *shape, dtype=dtype) for shape in shapes])


def cheap_chain(random: Random, rows: int, columns: int, dtype: str) -> Program:
    def function(x: Any, y: Any, row: Any) -> Any:
        return tf.maximum((x - row) * y + 0.25 * x, -1.0) * (y + 2.0)

    shapes = [(rows, columns), (rows, columns), (columns,)]
    return Program(function, [normal(random, *shape, dtype=dtype) for shape in shapes])


def gelu(random: Random, rows: int, columns: int) -> Program:
    def function(x: Any) -> Any:
        return 0.5 * x * (1.0 + tf.tanh(0.7978845608 * (x + 0.044715 * tf.pow(x, 3.0))))

    return Program(function, [normal(random, rows, columns)])


def standardized(x: Any, axes: list[int]) -> Any:
    centred = x - tf.reduce_mean(x, axes, keepdims=True)
    variance = tf.reduce_mean(tf.square(centred), axes, keepdims=True)
    return centred * tf.math.rsqrt(variance + EPSILON)


def layer_norm(random: Random, rows: int, columns: int) -> Program:
    gain, bias = normal(random, 2, columns)
    return Program(lambda x: standardized(x, [-1]) * gain + bias, [normal(random, rows, columns)])


def rms_norm(random: Random, rows: int, columns: int) -> Program:
    gain = normal(random, columns)

    def function(x: Any, residual: Any) -> Any:
        x += residual
        return x * tf.math.rsqrt(tf.reduce_mean(x * x, -1, keepdims=True) + EPSILON) * gain

    return Program(function, list(normal(random, 2, rows, columns)))


def group_norm(random: Random, batch: int, side: int, groups: int, each: int) -> Program:
    shape = (batch, side, side, groups * each)
    gain, bias = normal(random, 2, groups * each)

    def function(x: Any) -> Any:
        grouped = standardized(tf.reshape(x, (batch, side, side, groups, each)), [1, 2, 4])
        y = tf.reshape(grouped, shape) * gain + bias
        return y * tf.sigmoid(y)

    return Program(function, [normal(random, *shape)])


def moments_norm(random: Random, shape: tuple[int, ...], axes: list[int]) -> Program:
    gain, bias = normal(random, 2, shape[-1])

    def function(x: Any) -> Any:
        mean, variance = tf.nn.moments(x, axes, keepdims=True)
        return tf.nn.batch_normalization(x, mean, variance, bias, gain, EPSILON)

    return Program(function, [normal(random, *shape)])


def masked_softmax(random: Random, batch: int, heads: int, tokens: int) -> Program:
    def function(scores: Any, mask: Any) -> Any:
        x = tf.where(mask, scores * 0.125, -1e9)
        exps = tf.exp(x - tf.reduce_max(x, -1, keepdims=True))
        return exps / tf.reduce_sum(exps, -1, keepdims=True)

    mask = random.random((batch, 1, 1, tokens)) < 0.8
    return Program(function, [normal(random, batch, heads, tokens, tokens), mask])


def causal_softmax(random: Random, heads: int, tokens: int) -> Program:
    mask = np.triu(np.full((tokens, tokens), -1e9, np.float32), 1)
    return Program(
        lambda x: tf.nn.softmax(x * 0.125 + mask), [normal(random, heads, tokens, tokens)]
    )


def log_sum_exp(random: Random, rows: int, columns: int) -> Program:
    def function(x: Any) -> Any:
        most = tf.reduce_max(x, -1, keepdims=True)
        return tf.math.log(tf.reduce_sum(tf.exp(x - most), -1, keepdims=True)) + most

    return Program(function, [normal(random, rows, columns)])


def distances(random: Random, shape: tuple[int, ...], axis: int | None) -> Program:
    return Program(
        lambda x, y: tf.sqrt(tf.reduce_sum(tf.square(x - y), axis)) * 0.5,
        list(normal(random, 2, *shape)),
    )


def column_sums(random: Random, rows: int, columns: int) -> Program:
    return Program(lambda x: tf.reduce_sum(x, 0), [normal(random, rows, columns)])


def transpose_and_add(random: Random, rows: int, columns: int) -> Program:
    inputs = [normal(random, rows, columns), normal(random, columns, rows)]
    return Program(lambda x, y: tf.transpose(x) * 0.5 + y, inputs)


def split_heads(random: Random, batch: int, tokens: int, heads: int, each: int) -> Program:
    bias = normal(random, heads * each)

    def function(x: Any) -> Any:
        return (
            tf.transpose(tf.reshape(x + bias, (batch, tokens, heads, each)), (0, 2, 1, 3)) * 0.125
        )

    return Program(function, [normal(random, batch, tokens, heads * each)])


def gate_halves(random: Random, rows: int, columns: int) -> Program:
    def function(x: Any) -> Any:
        value, gate = tf.split(x, 2, -1)
        return value * gate * tf.sigmoid(gate)

    return Program(function, [normal(random, rows, 2 * columns)])


def embedding_bags(random: Random, words: int, width: int, bags: int, each: int) -> Program:
    table = normal(random, words, width)

    def function(indices: Any, weights: Any) -> Any:
        return tf.reduce_sum(tf.gather(table, indices) * weights[..., None], 1)

    indices = random.integers(words, size=(bags, each), dtype=np.int32)
    return Program(function, [indices, normal(random, bags, each)])


def tiny_ops(random: Random, rounds: int, size: int) -> Program:
    constants = normal(random, rounds, 2, size)

    def function(x: Any) -> Any:
        for at, (gain, bias) in enumerate(constants):
            x = tf.tanh(0.5 * gain * x + bias) + 0.25 * x
            if at % 10 == 9:
                x -= tf.reduce_mean(x, keepdims=True)
        return x

    return Program(function, [normal(random, size)])


def tight_loop(random: Random, steps: int, *shape: int) -> Program:
    def function(start: Any, count: Any) -> Any:
        return tf.while_loop(
            lambda at, _: at < count, lambda at, x: (at + 1, x * 0.999 + start), (0, start)
        )[1]

    return Program(function, [normal(random, *shape), np.array(steps, np.int32)])


def cases(size: Any) -> list[Case]:
    """Each pattern, with what `size` makes of its usual sizes."""

    def case(name: str, build: Any, usual: list[int], *others: object) -> Case:
        sizes = [size(it) for it in usual]
        return Case(f"{name}, {' × '.join(map(str, sizes))}", build, *sizes, *others)

    def on_shape(name: str, build: Any, usual: list[int], *others: object) -> Case:
        shape = tuple(size(it) for it in usual)
        return Case(f"{name}, {' × '.join(map(str, shape))}", build, shape, *others)

    return [
        case("Gated chain in f32", gated_chain, [1024, 1024], "float32"),
        case("Gated chain in f64", gated_chain, [512, 512], "float64"),
        case("Cheap chain in f32", cheap_chain, [512, 512], "float32"),
        case("Cheap chain in f64", cheap_chain, [512, 1024], "float64"),
        case("GELU", gelu, [512, 3072]),
        case("Layer norm", layer_norm, [512, 768]),
        case("RMS norm of a sum", rms_norm, [256, 2048]),
        case("Group norm and SiLU", group_norm, [8, 32, 16, 8]),
        on_shape("Instance norm", moments_norm, [8, 32, 32, 64], [1, 2]),
        on_shape("Batch norm", moments_norm, [4096, 128], [0]),
        case("Masked softmax", masked_softmax, [4, 12, 128]),
        case("Causal Softmax op", causal_softmax, [8, 256]),
        case("Log-sum-exp", log_sum_exp, [512, 1000]),
        on_shape("Distances along axis 0", distances, [64, 96, 128], 0),
        on_shape("Distances along axis 1", distances, [64, 96, 128], 1),
        on_shape("Distances along axis 2", distances, [64, 96, 128], 2),
        on_shape("Distance along all axes", distances, [64, 96, 128], None),
        case("Sum down columns", column_sums, [1024, 1024]),
        case("Transpose and add", transpose_and_add, [1024, 1024]),
        case("Split heads", split_heads, [8, 128, 12, 64]),
        case("Gate one half by the other", gate_halves, [512, 1024]),
        case("Weighted embedding bags", embedding_bags, [20000, 64, 512, 32]),
        case("Rounds of five tiny ops", tiny_ops, [100, 16]),
        case("Scalar loop", tight_loop, [10000]),
        case("Vector loop", tight_loop, [1000, 256]),
    ]


def fixed() -> list[Case]:
    return cases(int)


def drawn(random: Random) -> list[Case]:
    """Each size is from 0.4 to 1.6 times the usual one."""
    return cases(lambda usual: round(usual * random.uniform(0.4, 1.6)))
