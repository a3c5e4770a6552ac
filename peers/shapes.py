"""Asks TensorFlow for the shapes of one use of an op at a time.

Each line of standard input is a use as JSON. The line that answers it lists the results,
inferred or computed, or is null if TensorFlow refuses the use.
"""

import functools
import json
import os
import signal
import sys
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.python.eager import context, execute

SECONDS_PER_USE = 20

Json = dict[str, Any]


@functools.lru_cache(maxsize=1)
def graph_for(op: str) -> Any:
    """A graph for each op keeps graphs small."""
    return tf.Graph()


@functools.cache
def attr(text: str) -> Any:
    return text_format.Parse(text, tf.compat.v1.AttrValue())


@functools.lru_cache(maxsize=256)
def symbolic(graph: Any, description: str) -> Any:
    """A tensor of which inference knows just what the description says."""
    operand = json.loads(description)
    dtype, shape, elements = operand["dtype"], operand["shape"], operand["elements"]
    with graph.as_default():
        if operand["is_ref"]:
            return tf.raw_ops.VariableV2(shape=shape, dtype=dtype)
        if elements is None:
            return tf.raw_ops.Placeholder(shape=shape, dtype=dtype)
        if None not in elements:
            return tf.constant(elements, dtype, shape)
        unknown = tf.raw_ops.Placeholder(shape=[], dtype=dtype)
        parts = [unknown if it is None else tf.constant(it, dtype) for it in elements]
        return tf.raw_ops.Pack(values=parts)


def infer(use: Json) -> list[Json]:
    graph = graph_for(use["op"])
    operands = [symbolic(graph, json.dumps(it)) for it in use["operands"]]
    attrs = {name: attr(text) for name, text in use["attrs"].items()}
    results = graph.create_op(use["op"], operands, attrs=attrs, name="use").outputs
    shapes = [result.shape for result in results]
    return [{"shape": None if it.rank is None else list(it)} for it in shapes]


def concrete(operand: Json) -> Any:
    dtype, shape = tf.as_dtype(operand["dtype"]), operand["shape"]
    if operand["elements"] is not None:
        return tf.constant(operand["elements"], dtype, shape)
    if dtype.is_bool:
        return tf.ones(shape, dtype)
    if not (dtype.is_floating or dtype.is_complex):
        return tf.zeros(shape, dtype)
    # Matrices of this kind can be inverted and factored.
    diagonal = np.eye(*shape[-2:]) if len(shape) > 1 else 0
    return tf.constant(np.full(shape, 0.25) + diagonal, dtype)


def plain(value: Any) -> Any:
    """An attr's value as an eager call takes it."""
    fields = value.ListFields()
    if not fields:
        return []
    field, held = fields[0]
    if field.name == "list":
        return list(plain(held))
    if field.name == "shape":
        many = not hasattr(held, "dim")
        return [tf.TensorShape(it) for it in held] if many else tf.TensorShape(held)
    return held


def run(use: Json) -> list[Json]:
    operands = [concrete(it) for it in use["operands"]]
    attrs = [x for name, text in use["attrs"].items() for x in (name, plain(attr(text)))]
    results = execute.execute(use["op"], use["results"], operands, tuple(attrs), context.context())
    return [
        {
            "shape": list(it.shape),
            "ints": it.numpy().reshape(-1).tolist() if it.dtype in (tf.int32, tf.int64) else None,
        }
        for it in results or []
    ]


def serve() -> None:
    for line in sys.stdin:
        use = json.loads(line)
        signal.alarm(SECONDS_PER_USE)
        try:
            answer = run(use) if use["run"] else infer(use)
        except (ValueError, TypeError, tf.errors.OpError):
            answer = None
        signal.alarm(0)
        print(json.dumps(answer), flush=True)


def main() -> None:
    """Some uses end the process that tries them. That counts as a refusal."""
    while os.fork():
        status = os.wait()[1]
        if os.WIFEXITED(status):
            sys.exit(os.WEXITSTATUS(status))
        print("null", flush=True)
    serve()


if __name__ == "__main__":
    main()
