"""Converts the selected cases of a suite for every peer, unless their files are there already.

Usage: bench_convert.py FOLDER SUITE

It lists the cases in FOLDER/SUITE.json: for each set of sizes, their names and folders.
"""

import json
import os
import sys
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any
from unittest import mock

import keras
import numpy as np
import tensorflow as tf
import tf2onnx
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from benchmarks import networks, patterns
from benchmarks.case import Case, Program, is_selected

SUITES = {"patterns": patterns, "models": networks}


def signature(program: Program) -> list[Any]:
    return [tf.TensorSpec(x.shape, x.dtype, f"x{at}") for at, x in enumerate(program.inputs)]


def traced(program: Program) -> Any:
    return tf.function(lambda *xs: program.function(*xs), signature(program), autograph=False)


def freeze(program: Program) -> Any:
    function = traced(program).get_concrete_function()
    return convert_variables_to_constants_v2(function, lower_control_flow=False)


def erf_gelu(x: Any, approximate: bool = False, gelu: Any = tf.nn.gelu) -> Any:
    """TensorFlow writes GELU with `Erfc`, which ONNX lacks. ONNX Runtime fuses this form."""
    return gelu(x, True) if approximate else x * 0.5 * (tf.math.erf(x / 2**0.5) + 1.0)


def to_onnx(program: Program) -> bytes:
    if program.onnx:
        return bytes(program.onnx.SerializeToString())
    # From a function, the converter would make inputs of the tensors that it captures.
    with mock.patch.object(tf.nn, "gelu", erf_gelu):
        graph_def = freeze(program).graph.as_graph_def()
    inputs = [f"{spec.name}:0" for spec in signature(program)]
    model, _ = tf2onnx.convert.from_graph_def(graph_def, None, inputs, ["Identity:0"])
    return bytes(model.SerializeToString())


def to_litert(frozen: Any) -> bytes:
    return bytes(tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert())


def flops(op: Any) -> int:
    """The arithmetic of a product or convolution, computed directly. Other ops count as none."""
    shapes = [tensor.shape for tensor in op.inputs]
    match op.type:
        case "MatMul" | "BatchMatMulV2":
            transposed = op.get_attr("transpose_a" if op.type == "MatMul" else "adj_x")
            depth = shapes[0][-2 if transposed else -1]
        case "Conv2D":
            depth = prod(shapes[1][:-1])
        case "DepthwiseConv2dNative":
            depth = prod(shapes[1][:-2])
        case "Einsum":
            operands, result = op.get_attr("equation").decode().split("->")
            labels = zip(operands.replace(",", ""), [*shapes[0], *shapes[1]], strict=True)
            depth = prod(size for label, size in dict(labels).items() if label not in result)
        case _:
            return 0
    return int(2 * depth * prod(op.outputs[0].shape))


def convert(case: Case, folder: Path) -> None:
    keras.utils.set_random_seed(1)
    program = case.build(np.random.default_rng(1), *case.sizes)
    frozen = freeze(program)
    expected = tf.nest.flatten(frozen(*map(tf.constant, program.inputs)))[0].numpy()
    feeds = [spec.name for spec in signature(program)]

    folder.mkdir(parents=True, exist_ok=True)
    for name, array in zip([*feeds, "expected"], [*program.inputs, expected], strict=True):
        np.save(folder / name, array)
    (folder / "model.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    converters: dict[str, Callable[[], bytes]] = {
        "model.onnx": lambda: to_onnx(program),
        "model.tflite": lambda: to_litert(frozen),
    }
    for file, converter in converters.items():
        try:
            (folder / file).write_bytes(converter())
        except Exception as error:  # noqa: BLE001 (a converter may raise anything)
            print(f"{case.name}: no {file}: {error!s:.300}", file=sys.stderr)

    ops = frozen.graph.get_operations()
    constants = [op.outputs[0] for op in ops if op.type == "Const"]
    facts = {
        "feeds": feeds,
        "flops": program.flops or sum(map(flops, ops)),
        "bytes": sum(prod(it.shape) * it.dtype.size for it in constants)
        + sum(array.nbytes for array in [*program.inputs, expected]),
    }
    # Written last, so that a conversion that was cut short is done again.
    (folder / "case.json").write_text(json.dumps(facts))


def main(root: Path, suite: str) -> None:
    sets = {"Start-up": [networks.START_UP]}
    if suite in SUITES:
        seed = int(os.environ.get("SEED", "1"))
        drawn = SUITES[suite].drawn(np.random.default_rng(seed))
        sets = {"Fixed sizes": SUITES[suite].fixed(), f"Sizes drawn from seed {seed}": drawn}
    index = {title: {it.name: it.folder_name() for it in cases} for title, cases in sets.items()}
    root.mkdir(parents=True, exist_ok=True)
    (root / f"{suite}.json").write_text(json.dumps(index))
    for case in (case for cases in sets.values() for case in cases):
        folder = root / case.folder_name()
        if is_selected(case.name) and not (folder / "case.json").exists():
            print(f"Converting {case.name}", file=sys.stderr)
            convert(case, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
