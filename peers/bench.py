"""Times the converted cases of a suite in opsmith and its peers, in turns.

Usage: bench.py FOLDER SUITE OPSMITH LIMITS

It writes SUITE.md and SUITE.svg, and fails if a target is missed. They go to docs/figures, or to
FOLDER if only some cases or peers are selected.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks import report
from benchmarks.case import Converted, is_selected
from benchmarks.figures import LEAST_RUNS, OURS, ROUNDS, SECONDS_A_ROUND, Row, limit
from benchmarks.peers import PEERS

FIGURES = Path(__file__).resolve().parents[1] / "docs/figures"
# The geometric mean of the speed-ups over each case's best peer, and the least of them.
TARGETS = {"patterns": 2.0, "models": 1.2}
LEAST = 0.8
# Some peers approximate functions. They are left out only where they compute something else.
TOLERANCE, PEER_TOLERANCE = 1e-4, 1e-2
# After these rounds, a peer that takes this many times as long as the best peer has no more.
LEAST_ROUNDS, FAR_BEHIND = 2, 2.0
# How long a peer's idle threads may spin, which would slow the next contender.
COOLING_SECONDS = 0.05

# Gives `seconds` and `error`, or `refused`.
Timer = Callable[[Converted], dict[str, Any]]


def run_opsmith(opsmith: str, threads: int, case: Converted, option: str) -> float:
    command = [opsmith, "run", "model.pb", "--fetch=Identity", f"--threads={threads}", "--json"]
    command += [f"--feed={name}={name}.npy" for name in case.facts()["feeds"]]
    printed = subprocess.check_output([*command, option], cwd=case.folder)
    return float(json.loads(printed)["median_seconds"])


def opsmith_timer(opsmith: str, threads: int) -> Timer:
    checked: dict[Path, tuple[float, float]] = {}

    def ask(case: Converted) -> dict[str, Any]:
        try:
            if case.folder not in checked:
                with TemporaryDirectory() as folder:
                    seconds = run_opsmith(opsmith, threads, case, f"--output={folder}/y.npz")
                    error = case.error(np.load(f"{folder}/y.npz")["Identity"])
                checked[case.folder] = seconds, error
            seconds, error = checked[case.folder]
            runs = max(int(SECONDS_A_ROUND / seconds), LEAST_RUNS)
            seconds = run_opsmith(opsmith, threads, case, f"--repeat={runs}")
            checked[case.folder] = seconds, error
            return {"seconds": seconds, "error": error}
        except subprocess.CalledProcessError as failure:
            return {"refused": str(failure)}

    return ask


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
    rounds: dict[str, dict[str, Any]] = {}
    for number in range(ROUNDS):
        times = {who: it.get("seconds", np.inf) for who, it in rounds.items() if who != OURS}
        slowest = FAR_BEHIND * min(times.values(), default=np.inf)
        for who, timer in timers.items():
            if number < LEAST_ROUNDS or times.get(who, 0) < slowest:
                both = [timer(case), rounds.get(who, {})]
                rounds[who] = min(both, key=lambda it: it.get("seconds", np.inf))
    seconds = {}
    for who in report.CONTENDERS:
        file = case.folder / f"{who} on {threads}.json"
        if who in timers:
            best = rounds[who]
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
        timers[OURS] = opsmith_timer(opsmith, threads)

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
                tables.append(f"## {title}, threads: {threads}\n\n{report.table(rows)}\n")
                print(tables[-1], flush=True)
    is_whole = os.environ.keys().isdisjoint(["OPSMITH_CASES", "OPSMITH_PEERS"])
    figures = FIGURES if is_whole else root
    (figures / f"{suite}.md").write_text("\n".join([f"# {suite.title()}\n", *tables]))
    chart = report.chart([row for rows in sets.values() for row in rows])
    (figures / f"{suite}.svg").write_text(chart)
    return all(meets(TARGETS[suite], rows) for rows in sets.values())


if __name__ == "__main__":
    root, opsmith = Path(sys.argv[1]).resolve(), os.path.abspath(sys.argv[3])
    sys.exit(not main(root, sys.argv[2], opsmith, sys.argv[4]))
