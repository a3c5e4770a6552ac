"""Traces the programs in program_cases/, and asks TensorFlow for their results.

programs.py FOLDER [PREFIX...]    writes a folder for each program, or for those with such names
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from program_cases import CASES, Case

v1 = tf.compat.v1
CONTROL = {f"{kind}{op}" for kind in ["", "Stateless"] for op in ["If", "Case", "While"]}


def portable(tensor: Any) -> Any:
    """NumPy has no bfloat16."""
    tensor = tf.convert_to_tensor(tensor)
    return tf.cast(tensor, tf.float32) if tensor.dtype == tf.bfloat16 else tensor


def ask(graph_def: Any, feeds: dict[str, Any], fetches: list[str]) -> list[Any] | None:
    """The results of a new session's first run, or None if TensorFlow refuses it."""
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        tf.import_graph_def(graph_def, name="")
        try:
            return list(session.run(fetches, feeds))
        except tf.errors.OpError:
            return None


def write(folder: Path, case: Case) -> None:
    specs = [tf.TensorSpec(None if it.ndim > 2 else it.shape, it.dtype) for it in case.inputs]
    function = tf.function(
        lambda *inputs: [portable(it) for it in tf.nest.flatten(case.program(*inputs))],
        autograph=False,
    ).get_concrete_function(*specs)
    graph_def, fetches = function.graph.as_graph_def(), [it.name for it in function.outputs]
    feeds = dict(zip([it.name for it in function.inputs], case.inputs, strict=True))
    results = ask(graph_def, feeds, fetches)
    if (results is None) != case.is_refused:
        raise ValueError("TensorFlow does not do what the case expects")

    folder.mkdir()
    forms = {"functional.pb": graph_def}
    if not case.is_refused and any(node.op in CONTROL for node in graph_def.node):
        forms["frozen.pb"] = convert_variables_to_constants_v2(function).graph.as_graph_def()
    for name, form in forms.items():
        (folder / name).write_bytes(form.SerializeToString())
    for at, array in enumerate(feeds.values()):
        np.save(folder / f"{at}.npy", array)
    if results is not None:
        arrays = [np.asarray(it) for it in results]
        arrays = [it.astype(bytes) if it.dtype == object else it for it in arrays]
        expected: dict[str, Any] = dict(zip(fetches, arrays, strict=True))
        np.savez(folder / "expected.npz", **expected)
    summary = {"forms": list(forms), "feeds": list(feeds), "fetches": fetches}
    limits = {"tolerance": case.tolerance, "is_refused": case.is_refused}
    (folder / "case.json").write_text(json.dumps(summary | limits))


def main(folder: Path, prefixes: tuple[str, ...]) -> None:
    failed = []
    for name, case in CASES.items():
        if name.startswith(prefixes or ""):
            try:
                write(folder / name, case)
            except (TypeError, ValueError, AttributeError, LookupError) as error:
                failed.append(f"{name}: {str(error)[-400:]}")
    sys.exit("\n".join(failed) or 0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), tuple(sys.argv[2:]))
