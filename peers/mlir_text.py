"""Has TensorFlow judge the MLIR text that opsmith prints, and print text for opsmith to read.

Usage: mlir_text.py OPSMITH FOLDER
"""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
FEED = {"x:0": np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32)}


def layers(x: Any) -> Any:
    with tf.device("/cpu:0"):
        weights = tf.constant(np.linspace(-1, 1, 180, dtype=np.float32).reshape(6, 30))
    with tf.control_dependencies([tf.no_op(), weights]):
        hidden = tf.nn.leaky_relu(tf.matmul(x, weights), alpha=0.3)
    return tf.nn.softmax(tf.concat(tf.split(hidden, 3, axis=1)[::-1], 0))[1::2, :4]


def constants(x: Any) -> Any:
    dtypes = [tf.float16, tf.bfloat16, tf.float64, tf.int8, tf.uint16, tf.int64, tf.complex64]
    for dtype in dtypes:
        x += tf.cast(tf.constant(np.arange(6).astype(dtype.as_numpy_dtype)), tf.float32)
    words = tf.constant(["é\n", '"\\', "", "a", "bb", "\0"])
    quantized = tf.constant(np.arange(6, dtype=np.int8).view(tf.qint8.as_numpy_dtype))
    x += tf.cast(tf.strings.length(words), tf.float32)
    x += tf.quantization.dequantize(quantized, -1.0, 1.0)
    return tf.where([True, False] * 3, x, [np.inf, -np.inf, 1e-42, np.nan, -0.0, 3e38])


def images(x: Any) -> Any:
    image = tf.nn.conv2d(tf.reshape(x, [1, 4, 3, 2]), tf.ones([2, 2, 2, 3]), 1, "SAME")
    values, indices = tf.math.top_k(tf.nn.max_pool2d(image, 2, 1, "VALID"), 2)
    return tf.einsum("bhwc,bhwd->cd", values, tf.cast(indices, tf.float32))


def groups(x: Any) -> Any:
    feature = {"a": tf.train.Feature(float_list=tf.train.FloatList(value=[2.5]))}
    example = tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString()
    wanted = {"a": tf.io.FixedLenFeature([], tf.float32), "b": tf.io.VarLenFeature(tf.int64)}
    parsed = tf.io.parse_example([example], wanted)["a"]
    return tf.dynamic_stitch([[3, 0], [1, 2]], [x[:2], x[2:]]) * parsed


def control_flow(x: Any) -> Any:
    def step(value: Any) -> Any:
        tf.debugging.Assert(tf.size(value) > 0, [tf.strings.format("{}", value)])
        return tf.cond(tf.reduce_sum(value) > 0, lambda: value * -0.5, lambda: value + 1)

    traced = tf.function(step)
    looped = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, traced(y)), [0, x])[1]
    both = tf.TensorArray(tf.float32, 2, element_shape=[None, 6]).write(0, x).write(1, looped)
    total = tf.map_fn(lambda row: row * tf.reduce_max(row), tf.reduce_sum(both.stack(), 0))
    return tf.switch_case(tf.rank(x) - 1, [lambda: x, lambda: total])


def variables(x: Any) -> Any:
    handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[6], shared_name="v")
    with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=handle, value=x[0])]):
        return x * tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)


def datasets(x: Any) -> Any:
    rows = tf.data.Dataset.from_tensor_slices(x).map(tf.square).batch(2)
    return rows.reduce(0.0, lambda total, batch: total + tf.reduce_sum(batch))


def graph_def(model: Callable[[Any], Any]) -> Any:
    with tf.Graph().as_default() as graph:
        tf.identity(model(v1.placeholder(tf.float32, [None, 6], name="x")), name="y")
    return graph.as_graph_def()


def computed(program: Any, output: str = "y:0") -> Any:
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(program, name="")
        return session.run(output, FEED)


def outline(program: Any) -> Any:
    """What must survive of each node: its name, op, device, edges and `_` attrs."""
    scopes = {it.signature.name: it.node_def for it in program.library.function}
    return {
        (scope, node.name): (
            node.op,
            node.device,
            list(node.input),
            {name: value for name, value in node.attr.items() if name.startswith("_")},
        )
        for scope, nodes in {"": program.node, **scopes}.items()
        for node in nodes
    }


def check(model: Callable[[Any], Any], opsmith: str, folder: Path) -> None:
    def convert(source: str, content: bytes, target: str) -> bytes:
        paths = [folder / f"{model.__name__}.{suffix}" for suffix in (source, target)]
        paths[0].write_bytes(content)
        subprocess.run([opsmith, "opt", paths[0], "-o", paths[1]], check=True)
        return paths[1].read_bytes()

    original = graph_def(model)
    wanted = computed(original)
    ours = convert("pb", original.SerializeToString(), "mlir")
    tf.mlir.experimental.run_pass_pipeline(ours.decode(), "")
    back = v1.GraphDef.FromString(convert("mlir", ours, "back.pb"))
    if outline(back) != outline(original):
        sys.exit(f"{model.__name__}: a node changed on its way through MLIR text")
    np.testing.assert_array_equal(computed(back), wanted, strict=True)

    theirs = tf.mlir.experimental.convert_graph_def(original, "", True)
    coarse = "func.func(tf-executor-island-coarsening)"
    signature = [tf.TensorSpec([None, 6], name="x")]
    function = tf.function(model, signature, autograph=False).get_concrete_function()
    entry = tf.mlir.experimental.convert_function(function, "")
    plain = "func.func(tf-executor-to-functional-conversion)"
    texts = {
        "islands": (theirs, "y:0"),
        "entry": (entry, "identity_RetVal:0"),
        "coarse": (tf.mlir.experimental.run_pass_pipeline(entry, coarse), "identity_RetVal:0"),
        "plain": (tf.mlir.experimental.run_pass_pipeline(entry, plain), "identity_RetVal:0"),
    }
    for form, (text, output) in texts.items():
        again = convert(f"{form}.mlir", text.encode(), f"{form}.again.mlir")
        tf.mlir.experimental.run_pass_pipeline(again.decode(), "")
        program = v1.GraphDef.FromString(convert(f"{form}.again.mlir", again, f"{form}.pb"))
        np.testing.assert_allclose(computed(program, output), wanted, 1e-6, err_msg=form)
    print(f"{model.__name__}: {len(outline(original))} nodes agree, in {1 + len(texts)} texts")


if __name__ == "__main__":
    for each in [layers, constants, images, groups, control_flow, variables, datasets]:
        check(each, sys.argv[1], Path(sys.argv[2]))
