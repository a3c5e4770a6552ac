"""Asks TensorFlow for the shapes that a library's ops give on seeded operands.

shape_functions.py LIBRARY CASES    writes the uses and their results as JSON
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

USES_PER_OP = 200

Shape = list[int | None] | None


def some_shape(rank: int) -> Shape:
    """Few sizes, so that operands often fit together."""
    if random.random() < 0.05:
        return None
    if random.random() < 0.2:
        rank = random.randrange(4)
    return random.choices([2, 1, 3, 0, None], [12, 3, 1, 0.5, 2], k=rank)


def some_operand(name: str, rank: int) -> Any:
    if name == "sizes":
        return tf.constant(random.choices(range(4), k=rank), tf.int32)
    if name == "axis":
        return tf.constant(random.randrange(-3, 3))
    if name == "axes":
        axes = random.sample(random.choice([range(3), range(-3, 0)]), random.randrange(3))
        return tf.constant(random.choice([axes, axes, [axes], 0]), tf.int32)
    return tf.compat.v1.placeholder(tf.float32, some_shape(rank))


def dims(tensor: Any) -> Shape:
    return None if tensor.shape.rank is None else list(tensor.shape)


def use(library: Any, op: Any) -> dict[str, Any]:
    rank = random.choice([0, 1, 2, 2, 2, 3, 3, 4])
    groups = {
        arg.name: [some_operand(arg.name, rank) for _ in range(2 if arg.number_attr else 1)]
        for arg in op.input_arg
    }
    inputs = {name: group if len(group) > 1 else group[0] for name, group in groups.items()}
    attrs: dict[str, Any] = {
        attr.name: some_shape(rank) if attr.type == "shape" else random.random() < 0.5
        for attr in op.attr
        if attr.type != "int"
    }
    try:
        results = [dims(getattr(library, op.name)(**inputs, **attrs))]
    except ValueError:
        results = []

    def describe(tensor: Any) -> tuple[Shape, list[int] | None]:
        value = tf.get_static_value(tensor) if tensor.dtype == tf.int32 else None
        return dims(tensor), None if value is None else value.reshape(-1).tolist()

    operands = [[describe(tensor) for tensor in group] for group in groups.values()]
    return {"op": op.name, "groups": operands, "attrs": attrs, "results": results}


def main(path: str, cases: str) -> None:
    random.seed(1)
    library = tf.load_op_library(path)
    ops = [op_def_registry.get(name) for name in dir(library) if name.startswith("Try")]
    with tf.Graph().as_default():
        uses = [use(library, op) for op in ops for _ in range(USES_PER_OP)]
    Path(cases).write_text(json.dumps(uses))


if __name__ == "__main__":
    main(*sys.argv[1:])
