"""Times a small and a large use of each op in kernel_cases/, in opsmith and in TensorFlow.

Usage: bench_kernels.py FOLDER OPSMITH

It lists the uses on which opsmith is slower, and then fails. FOLDER/kernels.md gets all figures.
"""

import inspect
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean, median
from subprocess import PIPE
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

import kernels
from benchmarks import large
from kernel_cases import CASES, ChannelsFirst, Data, Use, elementwise

SECONDS = 0.005
# A use that seems slower is timed this many times in all, and each side keeps its best.
ROUNDS = 6
ELEMENTWISE = {elementwise.unary, elementwise.erf, elementwise.binary, elementwise.floor_div}


class Row(NamedTuple):
    op: str
    size: str
    theirs: float
    ours: float

    def speed_up(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        times = f"{self.theirs * 1e6:.1f} | {self.ours * 1e6:.1f}"
        return f"| {self.op} | {self.size} | {times} | {self.speed_up():.2f}x |"


def first_valid(op: Any, uses: Iterable[Use]) -> Use | None:
    for use in uses:
        try:
            if kernels.ask(op, list(map(kernels.tensor, use.inputs)), use.attrs):
                return use
        except kernels.NO_KERNEL:
            continue
    return None


def uses(op: Any) -> Iterator[tuple[str, Use]]:
    """In the first dtype that the op takes, unless `OPSMITH_DTYPE` names another."""
    wanted = os.environ.get("OPSMITH_DTYPE", "float32")
    data = Data(min(kernels.dtypes(op), key=lambda it: it.name != wanted))
    known = [it for cases in CASES[op.name] for it in cases(data) if type(it) is not ChannelsFirst]
    known.sort(key=lambda use: -sum(it.size for it in large.arrays(use)))
    if small := first_valid(op, known):
        yield "small", small
        is_elementwise = not ELEMENTWISE.isdisjoint(CASES[op.name])
        if use := first_valid(op, large.candidates(op.name, small, data, is_elementwise)):
            yield "large", use


def time_tensorflow(op: Any, use: Use) -> tuple[float, int]:
    """The median seconds of an eager call, and the number of calls."""
    function = getattr(tf.raw_ops, op.name)
    inputs = map(kernels.tensor, use.inputs)
    named = dict(zip(inspect.signature(function).parameters, inputs, strict=False)) | use.attrs
    times: list[float] = []
    while len(times) < 5 or sum(times) < SECONDS:
        start = time.perf_counter()
        function(**named)
        times.append(time.perf_counter() - start)
    return median(times), len(times)


def measure(folder: Path, opsmith: str, op: Any, size: str, use: Use) -> Row:
    graph, command = tf.compat.v1.GraphDef(), [opsmith, "run", "op.pb", "--fetch=c0", "--json"]
    for name, feed in kernels.add_nodes(graph, op, use, 0):
        np.save(folder / f"{name}.npy", feed)
        command.append(f"--feed={name}={name}.npy")
    (folder / "op.pb").write_bytes(graph.SerializeToString())
    theirs = ours = np.inf
    for _ in range(ROUNDS):
        seconds, calls = time_tensorflow(op, use)
        ran = subprocess.run([*command, f"--repeat={calls}"], cwd=folder, stdout=PIPE, check=False)
        theirs = min(theirs, seconds)
        if ran.returncode == 0:
            ours = min(ours, json.loads(ran.stdout)["median_seconds"])
        if ours < theirs:
            break
    return Row(op.name, size, theirs, ours)


def table(rows: list[Row]) -> str:
    head = "| Op | Size | TensorFlow, µs | opsmith, µs | Speed-up |\n|---|---|--:|--:|--:|"
    return "\n".join([head, *map(str, sorted(rows, key=Row.speed_up))])


def main(folder: Path, opsmith: str) -> bool:
    np.seterr(all="ignore")
    listing = subprocess.check_output([opsmith, "ops"], text=True)
    running = re.findall(r"^tf\.(\w+)\n(?:  shape.*\n)*  runs: (?!no dtype)", listing, re.MULTILINE)
    names = os.environ.get("OPSMITH_OPS", "").split() or sorted(CASES)
    ops = [op_def_registry.get(name) for name in names if name in running]
    rows = [measure(folder, opsmith, op, *use) for op in ops for use in uses(op)]
    (folder / "kernels.md").write_text(table(rows) + "\n")
    for size in ["small", "large"]:
        ratios = [row.speed_up() for row in rows if row.size == size and row.speed_up()] or [np.nan]
        print(f"{len(ratios)} {size} uses: the geometric mean is {geometric_mean(ratios):.1f}x")
    if slower := [row for row in rows if row.speed_up() < 1]:
        print(table(slower))
    return not slower


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), os.path.abspath(sys.argv[2])))
