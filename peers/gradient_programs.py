"""Programs with calls, conditionals, loops and lists, to differentiate."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.ops import list_ops

Program = Callable[..., Any]
PROGRAMS: dict[str, tuple[Program, tuple[tuple[int, ...], ...]]] = {}


def program(*shapes: tuple[int, ...]) -> Callable[[Program], Program]:
    """Adds a function of f32 tensors of these shapes."""

    def add(function: Program) -> Program:
        PROGRAMS[function.__name__] = function, shapes
        return function

    return add


def repeat(times: Any, body: Program, *start: Any) -> Any:
    """Runs `body(round, *values)`, whose results may have any sizes."""
    shapes = [tf.TensorShape([None] * it.shape.rank) for it in start]
    return tf.while_loop(
        lambda i, *_: i < times,
        lambda i, *values: (i + 1, *body(i, *values)),
        (tf.constant(0), *start),
        (tf.TensorShape([]), *shapes),
    )[1:]


@program((2, 3), (3, 3))
def calls(x: Any, w: Any) -> Any:
    layer = tf.function(lambda a, b: (tf.tanh(a @ b), tf.argmax(a), b))
    twice = tf.function(lambda a, b: layer(layer(a, b)[0], b)[0])
    return twice(x, w) + layer(w, w)[0][:2]


@program((3,), (3,))
def conditionals(x: Any, y: Any) -> Any:
    def either(test: Any) -> Any:
        return tf.cond(test, lambda: x * y, lambda: tf.cond(y[0] > 0, lambda: x, lambda: tf.exp(x)))

    return either(x[0] > 0) * either(x[0] <= 0)


@program((3,), (3,))
def cases(x: Any, y: Any) -> Any:
    branches = [lambda: x * x, lambda: tf.sin(y), lambda: x / (2 + y * y)]
    return sum(tf.switch_case(tf.argmax(x, 0, tf.int32) * 0 + it, branches) for it in [0, 1, 7])


@program((2, 3), (3, 3), (3,))
def loop(x: Any, w: Any, b: Any) -> Any:
    return repeat(5, lambda _, h: [tf.tanh(h @ w + b)], x)[0]


@program((3,), (3,))
def no_rounds(x: Any, w: Any) -> Any:
    return repeat(0, lambda _, h: [h * w], x)[0] * w


@program((3,), (3,))
def data_ends_the_loop(x: Any, w: Any) -> Any:
    grow = 1.1 + w * w / 8
    return tf.while_loop(lambda h: tf.norm(h) < 9, lambda h: [h * grow], [x])[0]


@program((3,), (3,), (3,))
def variables_trade_places(a: Any, b: Any, c: Any) -> Any:
    return repeat(4, lambda _, x, y, z: (y / 2, z / 2, tf.sin(x) * y), a, b, c)[0]


@program((2, 2), (2, 2))
def nested_loops(x: Any, w: Any) -> Any:
    def outer(i: Any, h: Any) -> Any:
        (inner,) = repeat(i + 1, lambda _, it: [tf.tanh(it @ w) + h / 2], h)
        return [tf.cond(i % 2 > 0, lambda: inner * x, lambda: inner + x)]

    return repeat(3, outer, x)[0]


@program((2,), (2,))
def growing_variable(x: Any, w: Any) -> Any:
    return repeat(3, lambda _, h: [tf.concat([h, tf.sin(h[-2:] * w)], 0)], x)[0]


@program((6, 2, 3), (7, 16), (16,))
def lstm(xs: Any, w: Any, b: Any) -> Any:
    def step(state: Any, x: Any) -> Any:
        i, f, g, o = tf.split(tf.concat([x, state[0]], 1) @ w + b, 4, 1)
        cell = tf.sigmoid(f) * state[1] + tf.sigmoid(i) * tf.tanh(g)
        return tf.ensure_shape(tf.sigmoid(o) * tf.tanh(cell), [2, 4]), tf.ensure_shape(cell, [2, 4])

    return tf.scan(step, xs, (tf.zeros([2, 4]), tf.zeros([2, 4])))[0]


@program((3, 4), (4,))
def nested_maps(x: Any, w: Any) -> Any:
    return tf.map_fn(lambda row: tf.scan(lambda a, it: tf.sin(a) * it, row * w), x)


@program((4, 2), (2,))
def list_read_in_loop(x: Any, w: Any) -> Any:
    def body(i: Any, items: Any) -> Any:
        return i + 1, items.write(i, items.read(i - 1) * items.read(i) + w)

    items = tf.TensorArray(tf.float32, 4, clear_after_read=False).unstack(x)
    return tf.while_loop(lambda i, _: i < 4, body, (1, items))[1].stack()


@program((4, 2), (2,))
def lists(x: Any, w: Any) -> Any:
    items = list_ops.tensor_list_scatter(x, [2, 0, 3, 1], [2])
    items = list_ops.tensor_list_scatter(x[:1] * w, [3], [2], items)
    items, last = list_ops.tensor_list_pop_back(list_ops.tensor_list_push_back(items, w), x.dtype)
    items = list_ops.tensor_list_set_item(items, 1, last * last)
    picked = list_ops.tensor_list_gather(items, [3, 1, 0], x.dtype)
    parts = list_ops.tensor_list_split(picked, [-1, 2], [1, 2])
    return list_ops.tensor_list_concat(parts, x.dtype) * last


@program((2,), (3, 1))
def optionals(x: Any, y: Any) -> Any:
    held = tf.raw_ops.OptionalFromValue(components=[x * x, y])
    types, shapes = [x.dtype, y.dtype], [x.shape, y.shape]
    a, b = tf.raw_ops.OptionalGetValue(optional=held, output_types=types, output_shapes=shapes)
    return a * b


@program((3,))
def stopped(x: Any) -> Any:
    return x * tf.stop_gradient(x) + x * tf.cast(tf.cast(3 * x, tf.int32), x.dtype)


@program((2, 6, 6, 2), (3, 3, 2, 4))
def second_order(x: Any, w: Any) -> Any:
    features = tf.nn.avg_pool2d(tf.nn.softplus(tf.nn.conv2d(x, w / 4, 1, "SAME")), 2, 2, "VALID")
    return tf.gradients(tf.nn.log_softmax(features)[:, 1:], x)[0]


@program((3,), (3,))
def logarithms_times_zero(x: Any, y: Any) -> Any:
    zero = x - tf.stop_gradient(x)
    return tf.math.xlogy(zero, 2 + y * y) + tf.math.xlog1py(zero, y * y) + tf.math.xdivy(zero, y)


@program((3,), ())
def stock_custom_gradients(x: Any, beta: Any) -> Any:
    return tf.nn.silu(x, beta) + tf.cast(tf.tanh(tf.cast(x, tf.float64)), x.dtype)


@program((3,))
def cases_in_a_loop(x: Any) -> Any:
    def body(i: Any, h: Any) -> Any:
        branches = [lambda: h * x, lambda: h + x, lambda: tf.stop_gradient(h) + h, lambda: h * h]
        return [tf.switch_case(i, branches)]

    return repeat(4, body, x)[0]
