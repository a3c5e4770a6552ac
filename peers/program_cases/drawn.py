"""Seeded programs of calls, branches, loops and lists, one inside another."""

import functools
import random
from typing import Any

import tensorflow as tf

from .control import repeat
from .table import CASES, Case, arrays, floats

PROGRAMS = 24


def block(seed: float, depth: int, values: list[Any], count: Any) -> Any:
    """A value of the shape of those in `values`. Tracing it again gives the same ops."""
    draw, values = random.Random(seed), list(values)
    for _ in range(draw.randint(1, 3)):
        values.append(statement(draw, depth, list(values), count))
    return tf.tanh(values[-1] + draw.choice(values))


def statement(draw: random.Random, depth: int, values: list[Any], count: Any) -> Any:
    a, b, seeds = values[-1], draw.choice(values), [draw.random() for _ in range(3)]

    def inner(at: int, *more: Any, counter: Any = count) -> Any:
        return block(seeds[at], depth - 1, [*values, *more], counter)

    plain = [
        lambda: a * b + tf.cast(count, a.dtype),
        lambda: a @ floats(3, 3) - b,
        lambda: a + tf.reduce_sum(tf.gather(b, tf.range(count % 3)), 0),
        lambda: a - b[count % 2],
        lambda: tf.nn.softmax(a) * tf.exp(values[0]),
    ]
    branches = [functools.partial(inner, at) for at in range(3)]
    nested = [
        lambda: tf.cond(count % 2 == 0, branches[0], branches[1]),
        lambda: tf.cond(tf.size(a) > 0, branches[0], branches[1]),
        lambda: tf.switch_case(count - 1, branches),
        lambda: repeat(count % 4, lambda i, y: inner(0, y, counter=i + count), a),
        lambda: repeat(3, lambda i, y: (y[1], inner(0, *y, counter=i)), (a, b))[0],
        lambda: tf.scan(lambda y, x: inner(0, y, x), tf.stack([a, b]), a)[-1],
        lambda: tf.function(lambda y: inner(0, y), autograph=False)(a),
    ]
    return tf.ensure_shape(draw.choice(nested + plain[:2] if depth else plain)(), a.shape)


def program(seed: int, x: Any, count: Any) -> Any:
    return block(seed, 2, [x], count)


for each in range(PROGRAMS):
    inputs = arrays((floats(2, 3), each % 5 + 1))
    CASES[f"drawn_{each}"] = Case(functools.partial(program, each), inputs)
