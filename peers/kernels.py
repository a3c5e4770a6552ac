"""Asks TensorFlow's CPU kernels for the results of the cases in kernel_cases/.

kernels.py FOLDER OP...    writes a folder for each op that has cases
"""

import inspect
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_library, op_def_registry

from kernel_cases import CASES, ChannelsFirst, Data, Use

DTYPES = """float32 float64 float16 bfloat16 int32 int64 int8 int16 uint8 uint16 uint32
    uint64 bool string"""

NO_KERNEL = (tf.errors.NotFoundError, tf.errors.UnimplementedError)

# The later results of these ops are scratch space, with no stated meaning.
COMPARED = {"FusedBatchNorm": 3, "FusedBatchNormV2": 3, "FusedBatchNormV3": 3}


def dtypes(op: Any) -> list[Any]:
    """Those that the op's main type attr allows."""
    attrs = {attr.name: attr for attr in op.attr if "type" in attr.type}
    if not attrs or op.name in ["All", "Any"]:
        return [tf.bool]
    allowed = attrs.get("T", next(iter(attrs.values()))).allowed_values.list.type
    every = map(tf.as_dtype, DTYPES.split())
    return [it for it in every if not allowed or it.as_datatype_enum in allowed]


def tensor(value: Any) -> Any:
    if isinstance(value, tuple):
        return [tensor(member) for member in value]
    return tf.constant(value, tf.int32 if isinstance(value, int | list) else None)


def ask(op: Any, inputs: list[Any], attrs: dict[str, Any]) -> list[Any] | None:
    """The results, or None if TensorFlow refuses the use."""
    function = getattr(tf.raw_ops, op.name)
    named = dict(zip(inspect.signature(function).parameters, inputs, strict=False))
    try:
        results = function(**named, **attrs)
    except NO_KERNEL:
        raise
    except tf.errors.OpError:
        return None
    return [] if results is None else tf.nest.flatten(results)[: COMPARED.get(op.name)]


def cast(tensors: Any, old: Any, new: Any) -> Any:
    return tf.nest.map_structure(
        lambda it: tf.cast(it, new) if it is not None and it.dtype == old else it, tensors
    )


def answer(op: Any, use: Use, dtype: Any) -> list[Any] | None:
    """Like `ask`, but in f32 where TensorFlow has no kernel for bf16."""
    if isinstance(use, ChannelsFirst):
        results = answer(op, use.original, dtype)
        return results and [
            tf.transpose(it, use.order) if use.gives_images else it for it in results
        ]
    inputs = list(map(tensor, use.inputs))
    try:
        return ask(op, inputs, use.attrs)
    except NO_KERNEL:
        if dtype != tf.bfloat16:
            raise
        return ask(op, cast(inputs, dtype, tf.float32), use.attrs)


def array(value: Any) -> Any:
    """Without Python objects, so that NumPy can save it."""
    return np.asarray(value.numpy(), bytes if value.dtype == tf.string else None)


def add_nodes(graph: Any, op: Any, use: Use, index: int) -> Iterator[tuple[str, Any]]:
    """Writes the use without checking it, and yields its feeds."""
    node = tf.compat.v1.NodeDef(name=f"c{index}", op=op.name)
    for arg, given in zip(op.input_arg, use.inputs, strict=True):
        group = tf.nest.flatten(tensor(given))
        is_constant = isinstance(given, int | list) and index % 2 == 0
        for value in group:
            dtype = value.dtype.as_datatype_enum
            source = graph.node.add(name=f"{node.name}.{len(node.input)}")
            source.op = "Const" if is_constant else "Placeholder"
            source.attr["dtype"].type = dtype
            node.input.append(source.name)
            if is_constant:
                source.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
            else:
                yield source.name, array(value)
            if arg.type_attr:
                node.attr[arg.type_attr].type = dtype
            if arg.type_list_attr:
                node.attr[arg.type_list_attr].list.type.append(dtype)
        if arg.number_attr:
            node.attr[arg.number_attr].i = len(group)
    kinds = {attr.name: attr.type for attr in op.attr}
    for key, value in use.attrs.items():
        # Python's `Squeeze` has a name of its own for this attr.
        name = "squeeze_dims" if op.name == "Squeeze" else key
        proto = op_def_library.value_to_attr_value(value, kinds[name], name)
        node.attr[name].CopyFrom(proto)
    graph.node.append(node)
    if not op.output_arg:
        # Only a tensor can be fetched, so one waits for the op.
        after = graph.node.add(name=f"{node.name}.after", op="Identity")
        after.input.extend([node.input[0], f"^{node.name}"])
        after.attr["T"].type = op.input_arg[0].type


def describe(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(describe, value))})"
    return str(value if isinstance(value, int | list) else f"x{value.shape}")


def write(folder: Path, op: Any) -> None:
    graph, expected, refused = tf.compat.v1.GraphDef(), {}, set()
    listed: list[dict[str, Any]] = []
    for dtype in dtypes(op):
        data = Data(dtype)
        for use in (use for cases in CASES[op.name] for use in cases(data)):
            try:
                results = answer(op, use, dtype)
            except NO_KERNEL:
                continue
            label = f"{describe(use.inputs)} {use.attrs}"
            if results is None:
                # Each refusal takes a run of its own, so one dtype stands for all.
                if label in refused:
                    continue
                refused.add(label)
            index = len(listed)
            for name, feed in add_nodes(graph, op, use, index):
                np.save(folder / f"{name}.npy", feed)
            for at, result in enumerate(cast(results or [], tf.bfloat16, tf.float32)):
                expected[f"c{index}:{at}"] = array(result)
            count = None if results is None else len(results)
            # Results in f32 are held to the tolerance of f32.
            is_narrowed = dtype == tf.float64 and results and results[0].dtype == tf.float32
            case = {
                "dtype": "float32" if is_narrowed else dtype.name,
                "label": label,
                "results": count,
            }
            listed.append({"node": f"c{index}", **case})
    np.savez(folder / "expected.npz", **expected)
    (folder / "graph.pb").write_bytes(graph.SerializeToString())
    (folder / "cases.json").write_text(json.dumps(listed))


def main(folder: str, *ops: str) -> None:
    np.seterr(all="ignore")
    for op in filter(CASES.__contains__, ops):
        Path(folder, op).mkdir()
        write(Path(folder, op), op_def_registry.get(op))


if __name__ == "__main__":
    main(*sys.argv[1:])
