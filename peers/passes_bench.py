"""Times each pass on 10,000 and 100,000 ops, and a pipeline beside TensorFlow's on the same text.

Usage: passes_bench.py OPSMITH FOLDER [scaling | pipeline]...
"""

import subprocess
import sys
import time
from pathlib import Path

SIZES = (10_000, 100_000)
ROUNDS = 3
# Ten times the ops may cost this many times as much, as they no longer fit the caches.
MOST_GROWTH = 20

VECTOR, FLAG = "tensor<8xf32>", "tensor<i1>"
ANY, HANDLE = "tensor<*xf32>", "tensor<!tf_type.resource<tensor<8xf32>>>"
TO_ISLAND = "tf-functional-to-executor-conversion"
TO_REGIONS = "tf-functional-control-flow-to-regions"
BREAK_UP = "tf-executor-break-up-islands"

# Each pass, with those that give it its work.
PASSES = {
    "inline": [],
    "cse": [],
    "canonicalize": [],
    "tf-shape-inference": [],
    "tf-simple-device-assignment": [],
    "tf-resource-op-lifting": [],
    TO_REGIONS: [],
    "tf-region-control-flow-to-functional": [TO_REGIONS, "inline"],
    TO_ISLAND: [],
    BREAK_UP: [TO_ISLAND],
    "tf-executor-split-into-island-per-op": [TO_ISLAND],
    "tf-executor-graph-pruning": [TO_ISLAND, BREAK_UP],
    "tf-executor-to-functional-conversion": [TO_ISLAND, BREAK_UP],
}
PIPELINE = (
    f"tf-shape-inference,{TO_REGIONS},inline,canonicalize,cse,tf-region-control-flow-to-functional,"
    f"func.func({TO_ISLAND}),{BREAK_UP},func.func(tf-executor-graph-pruning)"
)


def layer(at: int) -> tuple[str, str]:
    """Twenty ops: those of the main function, and the two branches of their conditional."""
    unary, binary = f"({ANY}) -> {ANY}", f"({ANY}, {ANY}) -> {ANY}"
    x, signature = f"%x{at}", f"(%x: {ANY}, %v: {HANDLE}) -> {ANY}"
    branches = f"then_branch = @then{at}, else_branch = @else{at}, is_stateless = false"
    main = f"""
    %k{at} = "tf.Const"() {{value = dense<{at}.5> : tensor<f32>}} : () -> tensor<f32>
    %f{at} = "tf.Sqrt"(%k{at}) : (tensor<f32>) -> {ANY}
    %a{at} = "tf.Tanh"({x}) : {unary}
    %b{at} = "tf.Tanh"({x}) : {unary}
    %c{at} = "tf.Mul"(%a{at}, %f{at}) : {binary}
    %d{at} = "tf.AddV2"(%c{at}, %b{at}) : {binary}
    %unused{at} = "tf.Exp"(%d{at}) : {unary}
    %e{at} = "tf.PartitionedCall"(%d{at}) {{f = @act, config = "", config_proto = "", executor_type = ""}} : {unary}
    %r{at} = "tf.ReadVariableOp"(%v) : ({HANDLE}) -> {VECTOR}
    %s{at} = "tf.Sub"(%e{at}, %r{at}) : ({ANY}, {VECTOR}) -> {ANY}
    %i{at} = "tf.If"(%p, %s{at}, %v) {{{branches}}} : ({FLAG}, {ANY}, {HANDLE}) -> {ANY}
    %x{at + 1} = "tf.Relu"(%i{at}) : {unary}"""
    functions = f"""
  func.func private @then{at}{signature} {{
    %0 = "tf.Sin"(%x) : {unary}
    "tf.AssignVariableOp"(%v, %0) : ({HANDLE}, {ANY}) -> ()
    return %0 : {ANY}
  }}
  func.func private @else{at}{signature} {{
    %0 = "tf.Cos"(%x) : {unary}
    %1 = "tf.Square"(%0) : {unary}
    return %1 : {ANY}
  }}"""
    return main, functions


def program(ops: int) -> str:
    main, functions = zip(*map(layer, range(ops // 20)), strict=True)
    return f"""module attributes {{tf.versions = {{producer = 2474 : i32}}}} {{
  func.func @model(%x: {VECTOR}, %p: {FLAG}, %v: {HANDLE}) -> {ANY} {{
    %x0 = "tf.Neg"(%x) : ({VECTOR}) -> {ANY}{"".join(main)}
    return %x{len(main)} : {ANY}
  }}
  func.func private @act(%x: {ANY}) -> {ANY} {{
    %0 = "tf.Sigmoid"(%x) : ({ANY}) -> {ANY}
    return %0 : {ANY}
  }}{"".join(functions)}
}}"""


def optimize(opsmith: str, source: Path, pipeline: str) -> tuple[float, float]:
    """The seconds of the last pass, and those of the whole process."""
    command = [opsmith, "opt", str(source), "--pass", pipeline, "--timing"]
    start = time.perf_counter()
    done = subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return float(done.stderr.splitlines()[-1].split()[0]) / 1e3, time.perf_counter() - start


def scaling(opsmith: str, files: list[Path]) -> bool:
    print("| Pass | 10,000 ops, ms | 100,000 ops, ms | Growth |\n|---|--:|--:|--:|")
    worst = 0.0
    for name, before in PASSES.items():
        pipeline = ",".join([*before, name])
        small, large = (
            min(optimize(opsmith, file, pipeline)[0] for _ in range(ROUNDS)) for file in files
        )
        worst = max(worst, large / small)
        print(f"| `{name}` | {small * 1e3:.1f} | {large * 1e3:.0f} | {large / small:.1f}x |")
    return worst <= MOST_GROWTH


def pipeline(opsmith: str, files: list[Path]) -> bool:
    """Both sides read, transform, verify and print. Only ours also starts a process."""
    import tensorflow as tf

    text, theirs, ours = files[0].read_text(), [], []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        tf.mlir.experimental.run_pass_pipeline(text, PIPELINE)
        theirs.append(time.perf_counter() - start)
        ours.append(optimize(opsmith, files[0], PIPELINE)[1])
    peer, own = min(theirs), min(ours)
    print(f"9 passes, 10,000 ops: {own:.3f} s, TensorFlow {peer:.3f} s, {peer / own:.1f}x")
    return peer >= 2 * own


def main(opsmith: str, folder: Path, chosen: list[str]) -> None:
    files = [folder / f"{size}.mlir" for size in SIZES]
    for file, size in zip(files, SIZES, strict=True):
        file.write_text(program(size))
    parts = [it for it in (scaling, pipeline) if it.__name__ in chosen or not chosen]
    are_met = [part(opsmith, files) for part in parts]
    sys.exit(not all(are_met))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
