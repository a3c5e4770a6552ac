"""Has TensorFlow import the graphs that the `export` example built in Rust.

Usage: import_graphs.py FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

TYPE_LISTS = {
    "passthrough": {"Tinputs": [tf.float32, tf.int32], "Toutputs": [tf.bool, tf.float64]},
    "compute": {"Tinputs": [tf.float64], "Toutputs": []},
    "received": {"Toutputs": [tf.int64, tf.float16]},
    "sent": {"Tinputs": [tf.int64, tf.float16, tf.bool]},
    "same": {"T": [tf.int32, tf.float32]},
}


def imported(path: Path) -> Any:
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
    return graph


def main(folder: Path) -> None:
    values = dict(np.load(folder / "classifier.npz"))
    feeds = {"x:0": values.pop("x:0")}
    with tf.compat.v1.Session(graph=imported(folder / "classifier.pb")) as session:
        for name, ours in values.items():
            theirs = session.run(name, feeds)
            np.testing.assert_allclose(ours, theirs, 1e-5, 1e-6, err_msg=name, strict=True)
    print(f"TensorFlow computes the same {len(values)} tensors")

    graph = imported(folder / "type_lists.pb")
    for node, lists in TYPE_LISTS.items():
        for attr, dtypes in lists.items():
            found = graph.get_operation_by_name(node).get_attr(attr)
            if found != dtypes:
                sys.exit(f"{node}.{attr} is {found}, not {dtypes}")
    print(f"TensorFlow sees the type lists of {len(TYPE_LISTS)} ops")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
