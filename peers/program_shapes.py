"""Compares `opsmith shapes` with TensorFlow, on seeded programs with calls, loops and handles.

Usage: program_shapes.py OPSMITH FOLDER
"""

import itertools
import json
import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
PROGRAMS = 60
VARIABLES = (f"variable{number}" for number in itertools.count())

# Each takes a matrix, and gives one.
Step = Callable[[Any], Any]
PLAIN: list[Step] = [
    tf.tanh,
    tf.transpose,
    lambda x: tf.concat([x, x], 0),
    lambda x: tf.pad(x, [[0, 0], [1, 2]]),
    lambda x: tf.reshape(x, [tf.shape(x)[1], -1]),
    lambda x: tf.reduce_sum(x, 1, keepdims=True),
    lambda x: tf.matmul(x, x, transpose_a=True),
    lambda x: tf.zeros(tf.shape(x) + [1, 0]),
]


def call(inner: Step, _: Step) -> Step:
    traced: Step = tf.function(inner, autograph=False)
    return traced


def conditional(one: Step, other: Step) -> Step:
    return lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: one(x), lambda: other(x))


def case(one: Step, other: Step) -> Step:
    return lambda x: tf.switch_case(tf.size(x) % 3, [lambda: one(x), lambda: other(x), lambda: x])


def loop(inner: Step, _: Step) -> Step:
    def build(x: Any) -> Any:
        shapes = [tf.TensorShape([]), tf.TensorShape([None, None])]
        return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, inner(y)), [0, x], shapes)[1]

    return build


def rows(inner: Step, _: Step) -> Step:
    return lambda x: tf.map_fn(lambda row: inner(row[None]), x)[:, 0]


def array(inner: Step, _: Step) -> Step:
    return lambda x: inner(tf.TensorArray(tf.float32, tf.shape(x)[0]).unstack(x).stack())


def variable(inner: Step, _: Step) -> Step:
    def build(x: Any) -> Any:
        name = next(VARIABLES)
        handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[3, 2], shared_name=name)
        value = tf.fill([3, 2], tf.reduce_sum(x))
        with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=handle, value=value)]):
            rows = tf.raw_ops.ResourceGather(resource=handle, indices=[0, 2], dtype=tf.float32)
            return inner(tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32) @ rows)

    return build


def queue(inner: Step, _: Step) -> Step:
    def build(x: Any) -> Any:
        line = tf.queue.FIFOQueue(99, [tf.float32], [[2]])
        with tf.control_dependencies([line.enqueue_many([tf.fill([3, 2], tf.reduce_sum(x))])]):
            return inner(line.dequeue_many(2) + line.dequeue())

    return build


def drawn(depth: int) -> Step:
    if depth == 0 or random.random() < 0.2:
        return random.choice(PLAIN)
    nested = random.choice([call, call, conditional, case, loop, rows, array, variable, queue])
    return nested(drawn(depth - 1), drawn(depth - 1))


def main(opsmith: str, folder: Path) -> None:
    random.seed(1)
    tensors, wrong, vague = 0, [], []
    for number in range(PROGRAMS):
        with tf.Graph().as_default() as graph, v1.Session() as session:
            x = y = v1.placeholder(tf.float32, random.choice([[2, 3], [None, 3], [2, None]]))
            for _ in range(3):
                y = drawn(2)(y)
            path = folder / f"{number}.pb"
            path.write_bytes(graph.as_graph_def().SerializeToString())
            ops = filter(graph.is_fetchable, graph.get_operations())
            outputs = [it for op in ops for it in op.outputs]
            outputs = [it for it in outputs if it.dtype not in (tf.resource, tf.variant)]
            values = session.run(outputs, {x: np.ones([2, 3])})
        inferred = json.loads(subprocess.check_output([opsmith, "shapes", path, "--json"]))
        for output, value in zip(outputs, values, strict=True):
            ours = tf.TensorShape(inferred[output.name]["shape"])
            finding = f"{path.name} {output.name}: {ours}, not {output.shape} or {np.shape(value)}"
            if not ours.is_compatible_with(np.shape(value)):
                wrong.append(finding)
            elif not ours.is_subtype_of(output.shape):
                vague.append(finding)
        tensors += len(outputs)
    print(*wrong, *vague, sep="\n")
    print(
        f"{tensors} tensors of {PROGRAMS} programs: {len(wrong)} shapes are wrong, "
        f"and {len(vague)} say less than TensorFlow's"
    )
    sys.exit(bool(wrong or vague))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
