"""Times whole processes that start, load a converted model and run it once.

Usage: bench_start_up.py FOLDER OPSMITH

A child's peak memory is at least its parent's, so this script imports nothing large.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 9
THREADS = 2
PEER = """
import sys, pathlib
from benchmarks import case, peers
peers.PEERS[sys.argv[1]](case.Converted(pathlib.Path()), int(sys.argv[2]))[0]()
"""


def measure(command: list[str], folder: Path) -> tuple[float, float]:
    """The seconds, and the peak of resident memory in megabytes."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parent)}
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed in {folder}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main(root: Path, opsmith: str) -> bool:
    [(name, folder)] = json.loads((root / "start-up.json").read_text())["Start-up"].items()
    peers = ["ONNX Runtime", "LiteRT"]
    commands = {peer: [sys.executable, "-c", PEER, peer, str(THREADS)] for peer in peers}
    commands["opsmith"] = [opsmith, "run", "model.pb", "--feed=x0=x0.npy", f"--threads={THREADS}"]
    rounds = [
        {who: measure(command, root / folder) for who, command in commands.items()}
        for _ in range(ROUNDS)
    ]
    best = {who: min(it[who] for it in rounds) for who in commands}
    print(f"| {name} | ms | MB |\n|---|--:|--:|")
    for who, (seconds, megabytes) in best.items():
        print(f"| {who} | {seconds * 1e3:.0f} | {megabytes:.0f} |")
    ours, theirs = best["opsmith"], best["LiteRT"]
    return ours[0] <= theirs[0] / 2 and ours[1] <= theirs[1]


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), os.path.abspath(sys.argv[2])))
