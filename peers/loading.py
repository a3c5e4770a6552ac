"""SavedModels and lowered control flow, as TensorFlow 2 and TensorFlow 1 write them.

loading.py write FOLDER    writes a folder for each case
loading.py rerun FOLDER    runs the GraphDef that opsmith wrote back for each run
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2

from runs import Arrays, listed, plain, record, record_frozen, record_graph, record_saved

v1 = tf.compat.v1
X = np.array([1.5, -2], np.float32)
COUNTS = [np.int32(n) for n in (0, 1, 2, 5)]
VECTOR, COUNT = tf.TensorSpec([2], name="x"), tf.TensorSpec([], tf.int32, name="n")

Case = Callable[[Path], None]
CASES: list[Case] = []


def case(function: Case) -> Case:
    CASES.append(function)
    return function


def save(folder: Path, module: Any, functions: dict[str, Any], **options: Any) -> None:
    signatures = {
        name: tf.function(function, autograph=False).get_concrete_function(VECTOR)
        for name, function in functions.items()
    }
    options = tf.saved_model.SaveOptions(**options)
    tf.saved_model.save(module, str(folder / "saved"), signatures, options)


@case
def keras_export(folder: Path) -> None:
    x = keras.Input((2,), name="x")
    hidden = keras.layers.Dense(3, "tanh", bias_initializer="ones")(x)
    keras.Model(x, keras.layers.Dense(2)(hidden)).export(folder / "saved", verbose=False)
    record_saved(folder, {"x": X[None]})


@case
def signatures(folder: Path) -> None:
    module = tf.Module()
    values = [[3.0, 4.0], ["ab", "", "c" * 200], [True, False], np.array([[1], [2]], np.float16), 7]
    module.all = weights, *others = [tf.Variable(value) for value in values]

    def count(x: Any) -> Arrays:
        return {"total": weights.assign_add(x).read_value()}

    functions = {
        # An output may have an input's key, or one that no node could have.
        "serving_default": lambda x: {"x": x * weights, "odd key": -x, "NoOp": x + 1},
        "others": lambda x: {f"v{at}": it.read_value() for at, it in enumerate(others)},
        "count": count,
    }
    save(folder, module, functions)
    for name in functions:
        record_saved(folder, {"x": X}, signature=name)


@case
def shards(folder: Path) -> None:
    """A variable that is cut across files."""
    module = tf.Module()
    module.table = tf.Variable(np.arange(600, dtype=np.float32).reshape(100, 3, 2))
    policy = tf.train.experimental.MaxShardSizePolicy(1700)
    functions = {"serving_default": lambda x: {"y": module.table * x}}
    save(folder, module, functions, experimental_sharding_callback=policy)
    record_saved(folder, {"x": X})


@case
def text(folder: Path) -> None:
    keras_export(folder)
    binary = folder / "saved" / "saved_model.pb"
    model = saved_model_pb2.SavedModel.FromString(binary.read_bytes())
    binary.with_suffix(".pbtxt").write_text(text_format.MessageToString(model))
    binary.unlink()


def session_model(folder: Path, *, resources: bool) -> None:
    """With variables in parts, a write, a loop and an optimizer that serving does not need."""
    with tf.Graph().as_default(), v1.Session() as session:
        x, n = v1.placeholder(tf.float32, [2], "in"), v1.placeholder(tf.int32, [], "steps")
        parts = v1.fixed_size_partitioner(2, axis=1)
        table = v1.get_variable("table", [3, 2], use_resource=resources, partitioner=parts)
        gain, calls = (v1.get_variable(it, [2], use_resource=resources) for it in ["y", "calls"])
        with tf.control_dependencies([v1.assign_add(calls, x)]):
            total = calls.read_value()
        grown = v1.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, y * gain), (0, x))[1]
        v1.train.AdamOptimizer().minimize(tf.reduce_sum(x * gain))
        session.run(v1.global_variables_initializer())
        inputs, outputs = {"x": x, "n": n}, {"y": x * table, "total": total, "grown": grown}
        builder = v1.saved_model.Builder(str(folder / "saved"))
        signature = {"serving_default": v1.saved_model.predict_signature_def(inputs, outputs)}
        builder.add_meta_graph_and_variables(session, ["serve"], signature)
        builder.add_meta_graph(["train"])
        builder.save(as_text=resources)
        record(folder, "saved", {"x": X, "n": COUNTS[2]}, session.run(outputs, {x: X, n: 2}))


def nested(x: Any, n: Any) -> Any:
    """Loops and conditionals inside each other, and several that share a predicate."""

    def step(i: Any, y: Any) -> Any:
        def inner() -> Any:
            return tf.while_loop(lambda j, _: j < i, lambda j, z: (j + 1, z * 0.5 + x), (0, y))[1]

        return i + 1, tf.cond(i % 2 > 0, inner, lambda: -y)

    many = n > 1
    y = tf.while_loop(lambda i, _: i < n, step, (0, x))[1]
    z, k = tf.cond(many, lambda: (y * y, n), lambda: (tf.constant([7.0, 8.0]), tf.constant(3)))
    w = tf.cond(many, lambda: tf.cond(k > 2, lambda: z + 1, lambda: x), lambda: z - 1)
    last = tf.while_loop(lambda i, _: i < k, lambda i, _: (i + 1, x * 2), (0, w))[1]
    return w, last


def chosen(x: Any, n: Any) -> Any:
    return tf.switch_case(n, [lambda: x, lambda: nested(x, n)[0], lambda: tf.ones([2])])


def guarded(x: Any, n: Any) -> Any:
    """An assertion that fails unless it stays in its branch."""

    def checked() -> Any:
        with tf.control_dependencies([tf.Assert(n > 1, [n])]):
            return x / tf.cast(10 // n, tf.float32)

    return tf.cond(n > 1, checked, lambda: x)


def listing(x: Any, n: Any) -> Any:
    rows = tf.range(tf.cast(n, tf.float32) + 1)[:, None] * x
    return tf.scan(lambda total, row: total * 0.5 + row, tf.map_fn(tf.sin, rows))


def slope(x: Any, n: Any) -> Any:
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, tf.tanh(y * x)), (0, x))[1]
    return tape.gradient(y, x)


def frozen(folder: Path, function: Any) -> None:
    concrete = tf.function(function, autograph=False).get_concrete_function(VECTOR, COUNT)
    record_frozen(folder, concrete, *([X, n] for n in COUNTS))


def session_graph(folder: Path, function: Any) -> None:
    with tf.Graph().as_default() as graph:
        results = function(v1.placeholder(tf.float32, [2], "x"), v1.placeholder(tf.int32, [], "n"))
    fetches = [tensor.name for tensor in tf.nest.flatten(results)]
    record_graph(folder, graph.as_graph_def(), fetches, *({"x": X, "n": n} for n in COUNTS))


def in_function(x: Any, n: Any) -> Any:
    return tf.function(nested, autograph=False)(x, n)


def which(x: Any, n: Any) -> Any:
    """A `Merge` whose inputs are out of order, and whose index is read."""
    otherwise, then = tf.raw_ops.Switch(data=x, pred=n > 1)
    return list(tf.raw_ops.Merge(inputs=[then * x, -otherwise]))


def write(root: Path) -> None:
    def folder(name: str) -> Path:
        (root / name).mkdir()
        return root / name

    keras.utils.set_random_seed(1)
    for each in CASES:
        each(folder(each.__name__))
    for function in [nested, chosen, guarded, listing, slope]:
        frozen(folder(f"frozen_{function.__name__}"), function)
    v1.disable_control_flow_v2()
    session_model(folder("session_references"), resources=False)
    session_model(folder("session_resources"), resources=True)
    for function in [nested, guarded, in_function, which]:
        session_graph(folder(f"session_{function.__name__}"), function)


def rerun(folder: Path, run: dict[str, Any]) -> None:
    """Writes `rerun_expected0.npz` and so on, beside the results of the original."""
    expected = run["expected"]
    graph = v1.GraphDef.FromString((folder / f"{expected}.pb").read_bytes())
    lowered = [it.name for it in graph.node if it.op in ["Enter", "_SwitchN"]]
    assert not lowered, f"{folder}: {lowered} were not raised"
    nodes = {node.name for node in graph.node}
    feeds = {f"{name}:0": np.load(folder / file) for name, file in run["feeds"].items()}

    def tensor(key: str) -> str:
        name = f"{key}_1" if key in run["feeds"] else key.replace(" ", "_")
        return f"{name}:0" if name in nodes else key

    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph, name="")
        results = session.run({key: tensor(key) for key in np.load(folder / expected)}, feeds)
    np.savez(folder / f"rerun_{expected}", **{key: plain(it) for key, it in results.items()})


if __name__ == "__main__":
    root = Path(sys.argv[2])
    if sys.argv[1] == "write":
        write(root)
    else:
        for folder in root.iterdir():
            for run in listed(folder):
                rerun(folder, run)
