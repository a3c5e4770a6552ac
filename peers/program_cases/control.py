"""Calls, branches and loops, and the gradients that TensorFlow makes of them."""

from typing import Any

import numpy as np
import tensorflow as tf

from .table import DTYPES, Program, case, each_dtype, floats, refused


def repeat(times: Any, step: Program, start: Any, **options: Any) -> Any:
    def body(i: Any, value: Any) -> Any:
        return i + 1, step(i, value)

    return tf.while_loop(lambda i, _: i < times, body, (0, start), **options)[1]


def with_gradients(y: Any, *inputs: Any) -> Any:
    return y, tf.gradients(y, list(inputs))


@case(floats(3, 4))
def calls(x: Any) -> Any:
    inner = tf.function(lambda x, y: (tf.tanh(x) * y, tf.shape(x)), autograph=False)
    outer = tf.function(lambda x: inner(inner(x, 2.0)[0], x), autograph=False)
    y, shape = outer(x)
    return with_gradients(tf.reshape(y, tf.reverse(shape, [0])), x)


@case(floats(5), 4)
def nested_loops(x: Any, n: Any) -> Any:
    def inner(i: Any, y: Any) -> Any:
        return repeat(i, lambda j, z: tf.cond((i + j) % 2 == 0, lambda: z * x, lambda: z + 1), y)

    return repeat(n, inner, x), repeat(n - 4, inner, x)


@case(floats(2, 3), [0, 2, 1, -1, 7])
def switch_case(x: Any, indices: Any) -> Any:
    branches = [lambda: x * x, lambda: tf.transpose(x), lambda: tf.exp(x[0])]
    return [tf.switch_case(index, branches) for index in tf.unstack(indices)]


@case(floats(2, 3), 1)
def switch_case_gradient(x: Any, index: Any) -> Any:
    branches = [lambda: x * x, lambda: tf.sin(x) * tf.exp(x), lambda: -x]
    return with_gradients(tf.switch_case(index, branches), x)


@case(floats(1, 2), 40)
def growing_loop(x: Any, n: Any) -> Any:
    shapes = (tf.TensorShape([]), tf.TensorShape([None, 2]))
    return repeat(n, lambda _, y: tf.concat([y, y[-1:] * 0.9], 0), x, shape_invariants=shapes)


@case(floats(6, 3), floats(3, 3))
def indexing_loop(x: Any, w: Any) -> Any:
    def step(i: Any, y: Any) -> Any:
        return tf.tanh(y @ tf.exp(w) + x[i] + tf.gather(x, 5 - i) + tf.reduce_sum(x[:i], 0))

    return repeat(6, step, x[:2])


@case(np.float32(0.3), np.int64(27))
def scalar_loops(x: Any, n: Any) -> Any:
    def collatz(n: Any, steps: Any) -> Any:
        return tf.where(n % 2 == 0, n // 2, 3 * n + 1), steps + 1

    def step(i: Any, y: Any) -> Any:
        return tf.maximum(y * 0.5 + tf.sin(tf.cast(i, y.dtype)), -1) - tf.abs(y) / 7

    steps = tf.while_loop(lambda n, _: n > 1, collatz, (n, 0))
    bounded = repeat(1000, step, x, maximum_iterations=7)
    return steps, bounded, repeat(300, step, x), repeat(300, step, tf.cast(x, tf.float64))


@each_dtype(DTYPES)
def conditions(x: Any) -> Any:
    swapped = repeat(3, lambda _, it: (it[1], it[0]), (x, x[::-1]))
    chosen = tf.cond(x[0, 0] == x[0, 1], lambda: x, lambda: x[1:])
    return swapped, chosen, tf.raw_ops.ToBool(input=x[:0])


@case(floats(7, 3), floats(3))
def scan(x: Any, start: Any) -> Any:
    forwards = tf.scan(lambda total, row: tf.tanh(total * row + start), x, start)
    pairs = tf.scan(lambda a, b: (a[0] + b[0], a[1] * b[1]), (x, x[:, 0]), reverse=True)
    return with_gradients(forwards, x, start), pairs, tf.foldl(tf.maximum, x)


@case(floats(4, 5))
def map_fn(x: Any) -> Any:
    nested = tf.map_fn(lambda row: tf.map_fn(lambda it: it * tf.reduce_sum(row), row), x)
    counts = tf.map_fn(lambda row: tf.size(tf.where(row > 0)), x, fn_output_signature=tf.int32)
    return with_gradients(nested, x), counts, tf.map_fn(tf.exp, x[:0])


@case(floats(2, 3), floats(3, 3), 5)
def loop_gradient(x: Any, w: Any, n: Any) -> Any:
    return with_gradients(repeat(n, lambda _, y: tf.tanh(y @ w) + x[0:2] * 0.5, x), x, w)


@case(floats(3), 3)
def nested_loop_gradient(x: Any, n: Any) -> Any:
    def inner(j: Any, z: Any) -> Any:
        return tf.cond(j % 2 == 0, lambda: tf.sin(z) * x, lambda: z + x * x)

    return with_gradients(repeat(n, lambda i, y: repeat(i + 1, inner, y), x), x)


@case(floats(4))
def cond_gradients(x: Any) -> Any:
    def branch(holds: Any) -> Any:
        y = tf.cond(holds, lambda: tf.exp(x * x) * x, lambda: tf.sigmoid(x) * tf.sin(x))
        (first,) = tf.gradients(y, x)
        return y, with_gradients(first, x)

    return branch(x[0] > 2), branch(x[0] < 2)


@case(floats(2, 70, 4), floats(4, 6), floats(6, 6))
def recurrent(x: Any, w: Any, u: Any) -> Any:
    def run(w: Any, u: Any, **options: Any) -> Any:
        def step(row: Any, states: Any) -> Any:
            state = tf.tanh(row @ w + states[0] @ u * 0.3)
            return state, [state]

        return tf.keras.backend.rnn(step, x, [tf.zeros([2, 6])], **options)[:2]

    x = tf.ensure_shape(x, [2, None, 4])
    constant = run(floats(4, 6), floats(6, 6))
    return constant, run(w, u, go_backwards=True), run(w, u, mask=x[:, :, 0] > -0.5)


@case(floats(3))
def assertions(x: Any) -> Any:
    tf.debugging.assert_less(x, 2.0)
    tf.debugging.assert_equal(x, x)
    tf.debugging.assert_near(x, x + 1e-8)
    tf.debugging.assert_rank(x, 1)
    return tf.debugging.check_numerics(x, "x")


def asserting(check: Program) -> Program:
    def program(x: Any) -> Any:
        with tf.control_dependencies([check(x)]):
            return x + 1

    return program


refused("assert_less", asserting(lambda x: tf.debugging.assert_less(x, -2.0)), floats(3))
refused("assert_positive", asserting(lambda x: tf.debugging.assert_positive(x - 2)), floats(3))
refused("check_numerics", lambda x: tf.debugging.check_numerics(x / 0, "x"), floats(3))
refused("zero_divisor_in_loop", lambda n: repeat(n, lambda i, y: y + 7 // (2 - i), n), 5)
refused("index_in_loop", lambda x, n: repeat(n, lambda i, y: y + x[i], x[0]), floats(3), 4)
refused("gather_in_loop", lambda x, n: repeat(n, lambda i, _: tf.gather(x, i), 0.0), floats(3), 4)
