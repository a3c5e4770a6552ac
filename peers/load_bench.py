"""Times `opsmith verify` against TensorFlow's import, and loads a chain of a million nodes.

Usage: load_bench.py OPSMITH FOLDER
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf
from tensorflow.python.client import pywrap_tf_session as c_api
from tensorflow.python.framework import c_api_util

OPS = [("AddV2", 2), ("Tanh", 1), ("MatMul", 2), ("Relu", 1), ("Mul", 2)]


def write_chain(path: Path, length: int) -> None:
    graph = tf.compat.v1.GraphDef(versions={"producer": tf.version.GRAPH_DEF_VERSION})
    first = graph.node.add(name="n0", op="Placeholder")
    first.attr["dtype"].type = tf.float32.as_datatype_enum
    first.attr["shape"].shape.CopyFrom(tf.TensorShape([8, 8]).as_proto())
    for at in range(1, length):
        op, arity = OPS[at % len(OPS)]
        node = graph.node.add(name=f"n{at}", op=op, input=[f"n{at - 1}", "n0"][:arity])
        node.attr["T"].type = tf.float32.as_datatype_enum
    path.write_bytes(graph.SerializeToString())


def import_natively(path: Path) -> None:
    """TensorFlow's C++ import alone, with none of the Python objects that it usually makes."""
    graph, options = tf.Graph(), c_api_util.ScopedTFImportGraphDefOptions()
    with graph._c_graph.get() as c_graph, c_api_util.tf_buffer(path.read_bytes()) as buffer:
        results = c_api.TF_GraphImportGraphDefWithResults(c_graph, buffer, options.options)
    c_api_util.ScopedTFImportGraphDefResults(results)


def best_seconds(task: Callable[[], object], runs: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        task()
        return time.perf_counter() - start

    return min(once() for _ in range(runs))


def main(opsmith: str, folder: Path) -> None:
    def run(*arguments: str | Path) -> None:
        subprocess.run([opsmith, *arguments], check=True)

    binary, text = folder / "chain.pb", folder / "chain.mlir"
    write_chain(binary, 100_000)
    ours = best_seconds(lambda: run("verify", binary))
    theirs = best_seconds(lambda: import_natively(binary))
    print(
        f"100,000 nodes: {ours:.3f} s, TensorFlow {theirs:.3f} s, {theirs / ours:.1f}x", flush=True
    )

    write_chain(binary, 1_000_000)
    steps = {
        "verifying a GraphDef": lambda: run("verify", binary),
        "writing MLIR text": lambda: run("opt", binary, "-o", text),
        "verifying MLIR text": lambda: run("verify", text),
    }
    for step, task in steps.items():
        print(f"1,000,000 nodes, {step}: {best_seconds(task, 1):.1f} s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
