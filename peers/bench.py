"""Times the converted cases of a suite in opsmith and its peers, in turns.

Usage: bench.py FOLDER SUITE OPSMITH LIMITS

It writes FOLDER/SUITE.md and FOLDER/SUITE.svg, and fails if a target is missed.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks import report
from benchmarks.case import Converted, is_selected
from benchmarks.figures import LEAST_RUNS, OURS, ROUNDS, SECONDS_A_ROUND, Row, limit
from benchmarks.peers import PEERS

# The geometric mean of the speed-ups over each case's best peer, and the least of them.
TARGETS = {"patterns": 2.0, "models": 1.2}
LEAST = 0.8
# Some peers approximate functions. They are left out only where they compute something else.
TOLERANCE, PEER_TOLERANCE = 1e-4, 1e-2
# How long a peer's idle threads may spin, which would slow the next contender.
COOLING_SECONDS = 0.05

# Gives `seconds` and `error`, or `refused`.
Timer = Callable[[Converted], dict[str, Any]]


def time_opsmith(opsmith: str, threads: int, case: Converted) -> dict[str, Any]:
    command = [opsmith, "run", "model.pb", "--fetch=Identity", f"--threads={threads}", "--json"]
    command += [f"--feed={name}={name}.npy" for name in case.facts()["feeds"]]

    def median_seconds(*options: str) -> float:
        printed = subprocess.check_output([*command, *options], cwd=case.folder)
        return float(json.loads(printed)["median_seconds"])

    try:
        with TemporaryDirectory() as folder:
            runs = int(SECONDS_A_ROUND / median_seconds(f"--output={folder}/y.npz"))
            error = case.error(np.load(f"{folder}/y.npz")["Identity"])
        return {"seconds": median_seconds(f"--repeat={max(runs, LEAST_RUNS)}"), "error": error}
    except subprocess.CalledProcessError as failure:
        return {"refused": str(failure)}


@contextmanager
def peer_timer(peer: str, threads: int) -> Iterator[Timer]:
    command = [sys.executable, str(Path(__file__).with_name("bench_peer.py")), peer, str(threads)]
    with subprocess.Popen(
        command, 1, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as it:

        def ask(case: Converted) -> dict[str, Any]:
            assert it.stdin and it.stdout
            print(case.folder, file=it.stdin)
            answer = json.loads(it.stdout.readline())
            time.sleep(COOLING_SECONDS)
            return dict(answer)

        yield ask


def measure(name: str, case: Converted, timers: dict[str, Timer], threads: int) -> dict[str, float]:
    """The best round of each contender. A peer that has no timer keeps its last figure."""
    rounds = [{who: timer(case) for who, timer in timers.items()} for _ in range(ROUNDS)]
    seconds = {}
    for who in report.CONTENDERS:
        file = case.folder / f"{who} on {threads}.json"
        if who in timers:
            best = min((it[who] for it in rounds), key=lambda it: it.get("seconds", 0))
            file.write_text(json.dumps(best))
        elif file.exists():
            best = json.loads(file.read_text())
        else:
            continue
        if best.get("error", np.inf) <= (TOLERANCE if who == OURS else PEER_TOLERANCE):
            seconds[who] = best["seconds"]
        elif who in timers:
            print(f"{name}: {who} is left out: {best}", file=sys.stderr)
    return seconds


def compare(
    root: Path, suite: str, opsmith: str, limits: str, threads: int
) -> dict[str, list[Row]]:
    """The rows of each set of sizes."""
    hardware = json.loads(subprocess.check_output([limits, str(threads)]))
    print(f"Threads: {threads}; peak: {hardware['flops'] / 1e9:.0f} GFLOP/s", file=sys.stderr)
    with ExitStack() as stack:
        wanted = re.compile(os.environ.get("OPSMITH_PEERS", ""), re.IGNORECASE)
        peers = filter(wanted.search, PEERS)
        timers = {peer: stack.enter_context(peer_timer(peer, threads)) for peer in peers}
        timers[OURS] = partial(time_opsmith, opsmith, threads)

        def row(name: str, case: Converted) -> Row:
            return Row(name, measure(name, case, timers, threads), limit(case.facts(), hardware))

        return {
            title: [row(it, Converted(root / cases[it])) for it in filter(is_selected, cases)]
            for title, cases in json.loads((root / f"{suite}.json").read_text()).items()
        }


def meets(target: float, rows: list[Row]) -> bool:
    ratios = [ratio for row in rows if (ratio := row.speed_up())]
    is_fast = not ratios or (geometric_mean(ratios) >= target and min(ratios) >= LEAST)
    return is_fast and all(OURS in row.seconds for row in rows)


def main(root: Path, suite: str, opsmith: str, limits: str) -> bool:
    cores, tables = sorted(os.sched_getaffinity(0)), []
    for threads in sorted(map(int, os.environ.get("OPSMITH_THREADS", "1 2").split())):
        # Every contender inherits this, whatever its own options leave uncontrolled.
        os.sched_setaffinity(0, cores[:threads])
        sets = compare(root, suite, opsmith, limits, threads)
        for title, rows in sets.items():
            if rows:
                tables.append(f"{title}, threads: {threads}\n\n{report.table(rows)}\n")
                print(tables[-1], flush=True)
    (root / f"{suite}.md").write_text("\n".join(tables))
    (root / f"{suite}.svg").write_text(report.chart([it for rows in sets.values() for it in rows]))
    return all(meets(TARGETS[suite], rows) for rows in sets.values())


if __name__ == "__main__":
    root, opsmith = Path(sys.argv[1]).resolve(), os.path.abspath(sys.argv[3])
    sys.exit(not main(root, sys.argv[2], opsmith, sys.argv[4]))
