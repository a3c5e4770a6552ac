"""Programs with their inputs and TensorFlow's results, for `opsmith run` to repeat."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

Arrays = dict[str, Any]


def listed(folder: Path) -> list[dict[str, Any]]:
    file = folder / "runs.json"
    return list(json.loads(file.read_text())) if file.exists() else []


def plain(value: Any) -> Any:
    """Without Python objects, so that NumPy can save it."""
    array = np.asarray(value)
    return array.astype(bytes) if array.dtype == object else array


def record(
    folder: Path, program: str, feeds: Arrays, results: Arrays, signature: str | None = None
) -> None:
    """Notes one run of a program in the folder."""
    runs = listed(folder)
    files = {name: f"feed{len(runs)}_{at}.npy" for at, name in enumerate(feeds)}
    for name, file in files.items():
        np.save(folder / file, plain(feeds[name]))
    expected = f"expected{len(runs)}.npz"
    np.savez(folder / expected, **{name: plain(value) for name, value in results.items()})
    runs.append({"program": program, "signature": signature, "feeds": files, "expected": expected})
    (folder / "runs.json").write_text(json.dumps(runs))


def record_graph(folder: Path, graph: Any, fetches: list[str], *feeds: Arrays) -> None:
    (folder / "model.pb").write_bytes(graph.SerializeToString())
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(graph, name="")
        for fed in feeds:
            results = session.run(fetches, {f"{name}:0": value for name, value in fed.items()})
            record(folder, "model.pb", fed, dict(zip(fetches, results, strict=True)))


def record_frozen(folder: Path, concrete: Any, *arguments: list[Any]) -> None:
    """Freezes a function, with the default lowering of its control flow."""
    frozen = convert_variables_to_constants_v2(concrete)
    names = [tensor.op.name for tensor in frozen.inputs]
    feeds = [dict(zip(names, values, strict=True)) for values in arguments]
    record_graph(folder, frozen.graph.as_graph_def(), [it.name for it in frozen.outputs], *feeds)


def record_saved(folder: Path, *feeds: Arrays, signature: str | None = None) -> None:
    """Runs the SavedModel in `saved`, as TensorFlow loads it."""
    model = tf.saved_model.load(str(folder / "saved"))
    for fed in feeds:
        function = model.signatures[signature or "serving_default"]
        results = function(**{name: tf.constant(value) for name, value in fed.items()})
        record(folder, "saved", fed, results, signature)
