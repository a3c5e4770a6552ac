"""Asks TensorFlow for protocol buffers, and how it reads ours.

messages.py registry FOLDER         writes the live OpList as ops.pb and ops.pbtxt
messages.py parse TEXT BINARY       parses an OpList in text format
messages.py constants FOLDER        writes tensors of every dtype as constants.pb and .pbtxt
messages.py same-values GRAPH GRAPH fails unless the constants of both graphs are equal
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework import graph_pb2, op_def_pb2, types_pb2
from tensorflow.python.client import pywrap_tf_session as c_api


def write_both(message: Any, stem: Path) -> None:
    stem.with_suffix(".pb").write_bytes(message.SerializeToString())
    stem.with_suffix(".pbtxt").write_text(text_format.MessageToString(message))


def registry(folder: str) -> None:
    ops = op_def_pb2.OpList.FromString(c_api.TF_GetBuffer(c_api.TF_GetAllOpList()))
    ops.op.sort(key=lambda op: op.name)
    write_both(ops, Path(folder, "ops"))


def parse(text: str, binary: str) -> None:
    ops = text_format.Parse(Path(text).read_text(), op_def_pb2.OpList())
    Path(binary).write_bytes(ops.SerializeToString())


def sample(dtype: Any, shape: tuple[int, ...], random: np.random.Generator) -> Any:
    values = random.uniform(0 if dtype.is_unsigned else -2, 2, shape)
    if dtype == tf.string:
        return np.char.encode(np.array(values).astype(str)).astype(object)
    if dtype.is_complex:
        return np.array(values * (1 + 2j), dtype.as_numpy_dtype)
    return np.array(values).astype(dtype.as_numpy_dtype)


def constants(folder: str) -> None:
    random = np.random.default_rng(1)
    graph = graph_pb2.GraphDef()
    for number in types_pb2.DataType.values():
        if not 0 < number < 100 or number in (
            types_pb2.DT_RESOURCE,
            types_pb2.DT_VARIANT,
        ):
            continue
        dtype = tf.as_dtype(number)
        tensors = [
            tf.make_tensor_proto(sample(dtype, shape, random), dtype)
            for shape in [(), (), (), (0, 2), (3,), (4, 5)]
        ]
        # One listed value fills the second tensor, and none the third.
        tensors[1].tensor_shape.dim.add(size=7)
        tensors[2] = type(tensors[2])(dtype=number, tensor_shape=tensors[1].tensor_shape)
        for index, tensor in enumerate(tensors):
            node = graph.node.add(name=f"{dtype.name}_{index}", op="Const")
            node.attr["value"].tensor.CopyFrom(tensor)
    write_both(graph, Path(folder, "constants"))


def same_values(*paths: str) -> None:
    def value(node: Any) -> Any:
        tensor = node.attr["value"].tensor
        array = np.array(tf.io.parse_tensor(tensor.SerializeToString(), tensor.dtype).numpy())
        return array.shape, array.tolist()

    theirs, ours = (graph_pb2.GraphDef.FromString(Path(path).read_bytes()) for path in paths)
    pairs = zip(theirs.node, ours.node, strict=True)
    different = [a.name for a, b in pairs if value(a) != value(b)]
    if different:
        sys.exit(f"different values: {', '.join(different)}")


if __name__ == "__main__":
    COMMANDS: dict[str, Any] = {
        "registry": registry,
        "parse": parse,
        "constants": constants,
        "same-values": same_values,
    }
    COMMANDS[sys.argv[1]](*sys.argv[2:])
