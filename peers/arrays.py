"""Has NumPy write arrays in every layout, and read them back from our archive.

arrays.py write FOLDER   writes the .npy files, and graph.pb with a placeholder for each
arrays.py check FOLDER   fails unless fetched.npz holds the same arrays
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

ITEMS = [kind + size for kind in "iu" for size in "1248"]
ITEMS += ["b1", "f2", "f4", "f8", "c8", "c16", "S5", "U5"]
SHAPES = [(), (0, 3), (2, 3, 4)]


def write(folder: Path) -> None:
    random = np.random.default_rng(1)
    graph = tf.Graph()
    layouts = itertools.product(ITEMS, "<>", (False, True), SHAPES)
    for number, (item, byte_order, columns, shape) in enumerate(layouts):
        values = np.array(random.uniform(0, 100, shape) * random.integers(0, 2, shape))
        values = np.array(values * (1 + 2j) if item[0] == "c" else values)
        array = values.astype(byte_order + item, order="F" if columns else "C")
        np.save(folder / f"a{number}.npy", array)
        with graph.as_default():
            dtype = tf.string if item[0] in "SU" else np.dtype(item)
            tf.compat.v1.placeholder(dtype, name=f"a{number}")
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())


def check(folder: Path) -> None:
    fetched = np.load(folder / "fetched.npz")
    for path in folder.glob("*.npy"):
        wanted, found = np.load(path), fetched[f"{path.stem}:0"]
        if wanted.dtype.kind in "SU":
            wanted, found = wanted.astype("S5"), found.astype("S5")
        wanted = wanted.astype(wanted.dtype.newbyteorder("="))
        np.testing.assert_array_equal(found, wanted, err_msg=path.name, strict=True)


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
