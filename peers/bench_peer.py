"""Times one peer, in a process of its own so that no other shares its threads.

Usage: bench_peer.py PEER THREADS

For the folder of a case on each line of the input, it prints a line of JSON: the median `seconds`
and the `error` of the result, or why the case is `refused`.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from benchmarks.case import Converted
from benchmarks.figures import LEAST_RUNS, SECONDS_A_ROUND
from benchmarks.peers import PEERS, Runs


def median_seconds(run: Callable[[], object]) -> float:
    seconds: list[float] = []
    end = time.perf_counter() + SECONDS_A_ROUND
    while len(seconds) < LEAST_RUNS or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


@lru_cache(1)
def load(peer: str, threads: int, folder: Path) -> tuple[Runs, float]:
    case = Converted(folder)
    runs = PEERS[peer](case, threads)
    return runs, max(case.error(np.asarray(run())) for run in runs)


def main(peer: str, threads: int) -> None:
    for line in sys.stdin:
        try:
            runs, error = load(peer, threads, Path(line.strip()))
            print(json.dumps({"seconds": min(map(median_seconds, runs)), "error": error}))
        except Exception as refusal:  # noqa: BLE001 (a peer may raise anything)
            print(json.dumps({"refused": f"{refusal!s:.300}"}))
        sys.stdout.flush()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
