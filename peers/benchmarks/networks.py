"""Keras models with random weights, and one large matrix product."""

from itertools import pairwise
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf

from benchmarks.case import Array, Case, Program
from dense_models import dense
from models import enliven

Random = np.random.Generator
WORDS = 1000


def stack(random: Random, widths: list[int], hidden: str, batch: int) -> Program:
    layers = [dense(width, hidden) for width in widths[1:-1]]
    model = keras.Sequential([keras.Input(widths[:1]), *layers, dense(widths[-1], "softmax")])
    return Program(model, [random.standard_normal((batch, widths[0]), np.float32)])


def application(random: Random, name: str, side: int, batch: int) -> Program:
    shape = (side, side, 3)
    build = getattr(keras.applications, name)
    model = build(weights=None, input_shape=shape, classifier_activation=None)
    x = random.uniform(0, 255, (batch, *shape)).astype(np.float32)
    enliven(model, x[:1], random)
    return Program(model, [x])


def encoder(
    random: Random, blocks: int, heads: int, width: int, length: int, batch: int
) -> Program:
    layers = keras.layers
    tokens = keras.Input((length,), dtype="int32")
    x = layers.Embedding(WORDS, width)(tokens)
    for _ in range(blocks):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(heads, width // heads)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(width)(layers.Dense(4 * width, "gelu")(x)))
    model = keras.Model(tokens, x)
    x = random.integers(WORDS, size=(batch, length), dtype=np.int32)
    enliven(model, x, random)
    return Program(model, [x])


def recurrent(
    random: Random, kind: str, inputs: int, units: int, steps: int, batch: int
) -> Program:
    layer = getattr(keras.layers, kind)(units, bias_initializer="random_normal")
    x = random.standard_normal((batch, steps, inputs), np.float32)
    model = keras.Sequential([keras.Input(x.shape[1:]), layer])
    weights = layer.get_weights()
    flops = 2 * batch * steps * (weights[0].size + weights[1].size)
    return Program(model, [x], flops, recurrent_in_onnx(kind, weights, x))


def recurrent_in_onnx(kind: str, weights: list[Array], x: Array) -> Any:
    """ONNX's own op for the layer, which is far faster than a converted loop."""
    kernel, feedback, bias = weights
    gates = [0, 1, 2]
    attrs: dict[str, Any] = {"hidden_size": len(feedback)}
    if kind == "LSTM":
        gates, bias = [0, 3, 1, 2], np.stack([bias, np.zeros_like(bias)])
    else:
        attrs["linear_before_reset"] = 1

    def reordered(matrix: Array) -> Array:
        parts = np.split(matrix, len(gates), 1)
        return np.concatenate([parts[gate] for gate in gates], 1)

    constants = {
        "W": reordered(kernel).T[None],
        "R": reordered(feedback).T[None],
        "B": reordered(bias).reshape(1, -1),
        "axes": np.array([0]),
    }
    make = onnx.helper
    nodes = [
        make.make_node("Transpose", ["x0"], ["steps"], perm=[1, 0, 2]),
        make.make_node(kind, ["steps", "W", "R", "B"], ["", "last"], **attrs),
        make.make_node("Squeeze", ["last", "axes"], ["y"]),
    ]
    graph = make.make_graph(
        nodes,
        kind,
        [make.make_tensor_value_info("x0", onnx.TensorProto.FLOAT, x.shape)],
        [make.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return make.make_model_gen_version(graph, opset_imports=[make.make_opsetid("", 18)])


def product(random: Random, *sizes: int) -> Program:
    return Program(tf.matmul, [random.random(shape, np.float32) for shape in pairwise(sizes)])


def of_stack(widths: list[int], hidden: str, batch: int) -> Case:
    name = f"Dense {'-'.join(map(str, widths))} {hidden}, batch {batch}"
    return Case(name, stack, widths, hidden, batch)


def of_application(name: str, side: int, batch: int) -> Case:
    return Case(f"{name} at {side}, batch {batch}", application, name, side, batch)


def of_encoder(blocks: int, heads: int, width: int, length: int, batch: int) -> Case:
    name = f"Encoder {blocks} × {width}, {length} tokens, batch {batch}"
    return Case(name, encoder, blocks, heads, width, length, batch)


def of_recurrent(kind: str, inputs: int, units: int, steps: int, batch: int) -> Case:
    name = f"{kind} {inputs}-{units}, {steps} steps, batch {batch}"
    return Case(name, recurrent, kind, inputs, units, steps, batch)


START_UP = of_application("MobileNetV2", 224, 1)


def fixed() -> list[Case]:
    families = ["MobileNetV2", "MobileNetV3Small", "EfficientNetB0", "ResNet50", "DenseNet121"]
    cases = [
        case
        for batch in (1, 16)
        for case in [
            of_stack([64, 128, 128, 10], "gelu", batch),
            of_stack([784, 512, 256, 10], "relu", batch),
            *(of_application(name, 224, batch) for name in families),
            of_encoder(4, 4, 256, 128, batch),
            *(of_recurrent(kind, 128, 256, 100, batch) for kind in ("LSTM", "GRU")),
        ]
    ]
    return [*cases, Case("MatMul 2048 × 2048 × 2048", product, 2048, 2048, 2048)]


def drawn(random: Random) -> list[Case]:
    def size(least: int, most: int) -> int:
        return int(np.exp(random.uniform(np.log(least), np.log(most + 1))))

    def one_of(*names: str) -> str:
        return str(random.choice(names))

    families = [
        one_of("MobileNet", "MobileNetV3Large"),
        one_of("EfficientNetB1", "EfficientNetV2B0"),
        one_of("ResNet50V2", "ResNet101"),
    ]
    heads = size(2, 8)
    return [
        of_stack([size(16, 1024) for _ in range(4)], one_of("tanh", "silu", "elu"), size(1, 32)),
        *(of_application(name, size(96, 260), size(1, 4)) for name in families),
        of_encoder(size(2, 4), heads, heads * size(16, 64), size(20, 200), size(1, 8)),
        of_recurrent(
            one_of("LSTM", "GRU"), size(16, 256), size(32, 512), size(20, 200), size(1, 8)
        ),
    ]
