"""Times Dense models in opsmith and in TensorFlow, in turns, and prints a Markdown table.

Usage: dense_bench.py OPSMITH FOLDER THREADS SEED
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from dense_models import Array, Frozen, dense, error

ROUNDS = 3
SECONDS_A_ROUND = 0.1
TOLERANCE = 1e-4
TARGET = 2.0


@dataclass
class Case:
    widths: list[int]
    hidden: str
    batches: list[int]

    def layers(self) -> list[Any]:
        hidden = [dense(width, self.hidden) for width in self.widths[1:-1]]
        return [*hidden, dense(self.widths[-1], "softmax")]


FIXED = [
    Case([784, 512, 256, 10], "relu", [1, 32, 256, 2048]),
    Case([64, 128, 128, 10], "gelu", [1, 64, 1024]),
    Case([256, 256, 256, 256, 256, 10], "tanh", [1, 128]),
    Case([1024, 2048, 2048, 1000], "silu", [1, 64]),
]


def drawn(seed: int) -> list[Case]:
    random = np.random.default_rng(seed)

    def sizes(count: int, least: int, most: int) -> list[int]:
        return [int(size) for size in np.exp2(random.uniform(least, most, count))]

    activations = random.choice(["relu", "sigmoid", "elu", "selu", "softplus", "mish"], 3, False)
    return [
        Case(sizes(int(random.integers(3, 6)), 4, 10), str(hidden), sorted(sizes(2, 0, 10)))
        for hidden in activations
    ]


def median_seconds(run: Callable[[], object]) -> float:
    seconds: list[float] = []
    while len(seconds) < 5 or sum(seconds) < SECONDS_A_ROUND:
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def tensorflow_runs(model: Frozen, x: Array, threads: int) -> list[Callable[[], object]]:
    """TensorFlow's two ways to run a frozen graph; it is credited with the faster."""
    config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=threads)
    session = tf.compat.v1.Session(graph=model.function.graph, config=config)
    in_session = session.make_callable("Identity:0", ["x:0"])
    tensor = tf.constant(x)
    return [lambda: model.function(tensor), lambda: in_session(x)]


def measure(opsmith: str, model: Frozen, x: Array, threads: int) -> tuple[float, float, str]:
    """The best median of each side in seconds, ours first, and our instruction set."""
    runs = tensorflow_runs(model, x, threads)
    ours = theirs = np.inf
    for _ in range(ROUNDS):
        theirs = min(theirs, *map(median_seconds, runs))
        repeat = max(5, int(SECONDS_A_ROUND / min(ours, theirs)))
        options = ["--threads", str(threads), "--repeat", str(repeat), "--json"]
        y, printed = model.in_opsmith(opsmith, x, *options)
        if error(y, model.in_tensorflow(x)) > TOLERANCE:
            sys.exit(f"{model.folder}: the values differ")
        timings = json.loads(printed)
        ours = min(ours, timings["median_seconds"])
    return ours, theirs, timings["simd"]


def table(opsmith: str, folder: Path, threads: int, cases: list[Case]) -> float:
    print("| Widths | Activation | Batch | TensorFlow, µs | opsmith, µs | GFLOP/s | Speed-up |")
    print("|---|---|--:|--:|--:|--:|--:|")
    ratios = []
    for case in cases:
        name = "-".join(map(str, case.widths))
        model = Frozen.of(case.layers(), (None, case.widths[0]), folder / name)
        for batch in case.batches:
            x = np.random.default_rng(batch).standard_normal((batch, case.widths[0]), np.float32)
            ours, theirs, simd = measure(opsmith, model, x, threads)
            flops = 2 * batch * np.dot(case.widths[:-1], case.widths[1:])
            ratios.append(theirs / ours)
            print(
                f"| {name} | {case.hidden} | {batch} | {theirs * 1e6:,.0f} | {ours * 1e6:,.1f} "
                f"| {flops / ours / 1e9:.0f} | {ratios[-1]:.1f}x |",
                flush=True,
            )
    mean = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean {mean:.1f}x, least {min(ratios):.1f}x; {threads} threads, {simd}.\n")
    return mean


def main(opsmith: str, folder: Path, threads: int, seed: int) -> bool:
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    keras.utils.set_random_seed(seed)
    fixed = table(opsmith, folder, threads, FIXED)
    print(f"Sizes drawn from seed {seed}:\n")
    return min(fixed, table(opsmith, folder, threads, drawn(seed))) >= TARGET


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])))
