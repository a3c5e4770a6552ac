"""Has TensorFlow judge what each pass makes of seeded programs with control flow and variables.

Usage: passes.py OPSMITH FOLDER [FIRST_SEED LAST_SEED]
"""

import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
FEEDS = list(np.array([[0.5, -1.5, 2], [-2, 0.25, -0.75]], np.float32))

TO_REGIONS = "tf-functional-control-flow-to-regions"
TO_FUNCTIONS = "tf-region-control-flow-to-functional"
TO_PLAIN = "tf-executor-to-functional-conversion"
TO_ISLAND = f"{TO_PLAIN},tf-functional-to-executor-conversion"
SIMPLIFY = "tf-shape-inference,canonicalize,cse"
LIFT = f"{TO_REGIONS},inline,{SIMPLIFY},tf-resource-op-lifting"
BREAK_UP = "tf-executor-break-up-islands"
PIPELINES = [
    "inline",
    "cse",
    "canonicalize",
    "tf-shape-inference",
    "tf-simple-device-assignment",
    "tf-executor-graph-pruning",
    "tf-resource-op-lifting",
    TO_REGIONS,
    TO_PLAIN,
    TO_ISLAND,
    f"{TO_ISLAND},{BREAK_UP}",
    f"{TO_ISLAND},tf-executor-split-into-island-per-op",
    f"{TO_REGIONS},inline,{TO_FUNCTIONS}",
    f"inline,{SIMPLIFY},tf-executor-graph-pruning",
    f"{LIFT},canonicalize",
    f"{TO_ISLAND},{TO_REGIONS},inline,{SIMPLIFY},{BREAK_UP}",
    f"{TO_PLAIN},{LIFT},{TO_FUNCTIONS},{TO_ISLAND},{BREAK_UP},tf-executor-graph-pruning",
]
# What TensorFlow makes of a function, for the pipelines to start from.
THEIR_PIPELINES = {
    "islands": "",
    "coarse": "func.func(tf-executor-island-coarsening)",
    "regions": f"func.func({TO_PLAIN}),{TO_REGIONS},inline",
}


def after(effects: list[Any]) -> Any:
    """A scope whose ops wait for `effects`.

    TensorFlow leaves out an edge from an op that is also an operand. But it inlines a call, whose
    ops then wait for no operand that they do not read. So the edge comes from a node of its own.
    """
    with tf.control_dependencies(effects):
        return tf.control_dependencies([tf.no_op()] if effects else [])


class Program:
    """Draws statements on vectors. Each waits for the effects of the one before."""

    def __init__(self, seed: int, handles: list[Any]) -> None:
        self.random, self.handles = random.Random(seed), handles

    def nested(self, values: list[Any], depth: int) -> Callable[..., list[Any]]:
        """A body that gives two vectors, and is the same each time that it is traced."""
        seed = self.random.getrandbits(32)
        return lambda *own: Program(seed, self.handles).block([*values, *own], [], depth - 1)

    def block(self, values: list[Any], effects: list[Any], depth: int) -> list[Any]:
        values = list(values)
        for _ in range(self.random.randint(2, 4)):
            with after(effects):
                if depth > 0 and self.random.random() < 0.6:
                    effects = self.flow(values, depth)
                    values += effects
                elif self.handles and self.random.random() < 0.6:
                    effects = [self.access(values)]
            if self.random.random() < 0.7:
                values.append(self.arithmetic(values))
        with tf.control_dependencies(effects):
            return [tf.identity(values[-1]), self.random.choice(values)]

    def arithmetic(self, values: list[Any]) -> Any:
        a, b = self.random.choice(values), self.random.choice(values)
        choices = [
            lambda: tf.tanh(a * b) + tf.tanh(b * a),
            lambda: tf.sin(a) - tf.constant([1.0, 2, 3]) * tf.exp(tf.constant(-1.0)),
            lambda: tf.reshape(a, tf.shape(b)) / tf.cast(tf.size(a), tf.float32),
            lambda: tf.identity(tf.negative(-a)) * 1.0 + tf.zeros_like(b),
        ]
        return self.random.choice(choices)()

    def access(self, values: list[Any]) -> Any:
        handle, value, ops = self.random.choice(self.handles), values[-1], tf.raw_ops
        kind = self.random.randrange(9)
        if kind < 4:
            values.append(ops.ReadVariableOp(resource=handle, dtype=tf.float32))
            return values[-1]
        if kind == 8:
            return ops.ResourceScatterAdd(resource=handle, indices=[1], updates=value[:1])
        write = [ops.AssignAddVariableOp, ops.AssignSubVariableOp, *[ops.AssignVariableOp] * 2]
        return write[kind - 4](resource=handle, value=tf.tanh(value))

    def flow(self, values: list[Any], depth: int) -> list[Any]:
        a, b = self.random.choice(values), self.random.choice(values)
        bodies = [self.nested(values, depth) for _ in range(3)]
        kind = self.random.randrange(6)
        if kind == 0:
            return list(tf.function(bodies[0], autograph=False)(a))
        if kind == 1:
            index = tf.cast(tf.reduce_sum(a) > 0, tf.int32) * 3 + tf.size(b) - 3
            return list(tf.switch_case(index, bodies))
        if kind < 4:
            chooser = a[0] > 0.1 if self.random.random() < 0.8 else tf.size(a) > 2
            passes = [lambda it=it: [it()[0], b] for it in bodies]
            return list(tf.cond(chooser, *(passes if kind == 2 else bodies)[:2]))
        rounds, body = self.random.randint(0, 3), bodies[0]

        def step(done: Any, value: Any, same: Any) -> list[Any]:
            value = tf.ensure_shape(body(value, same)[0], value.shape)
            # Rounds overlap, unless the condition of each waits for the effects of the last.
            with tf.control_dependencies([value]):
                return [done + 1, value, same]

        return list(tf.while_loop(lambda done, *_: done < rounds, step, [0, a, b])[1:])


def model(seed: int, x: Any) -> Any:
    names = ["u", "v", "w"][: seed % 4]
    handles = [tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[3], shared_name=it) for it in names]
    assign, read = tf.raw_ops.AssignVariableOp, tf.raw_ops.ReadVariableOp
    assigned = [assign(resource=it, value=x * 0.5) for it in handles]
    results = Program(seed, handles).block([x, tf.cos(x)], assigned, 3)
    with tf.control_dependencies(results):
        results += [read(resource=it, dtype=tf.float32) for it in handles]
    return tf.stack(results)


def computed(program: Any, output: str) -> Any:
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(program, name="")
        return [session.run(f"{output}:0", {"x:0": feed}) for feed in FEEDS]


def forms(seed: int) -> tuple[Any, dict[str, tuple[bytes, str]]]:
    """A program's values; and by the name of a file for it, the content and the output's name."""
    with tf.Graph().as_default() as graph:
        tf.identity(model(seed, v1.placeholder(tf.float32, [3], name="x")), name="y")
    signature = [tf.TensorSpec([3], name="x")]
    traced = tf.function(lambda x: model(seed, x), signature, autograph=False)
    form, pipeline = list(THEIR_PIPELINES.items())[seed % len(THEIR_PIPELINES)]
    text = tf.mlir.experimental.convert_function(traced.get_concrete_function(), pipeline)
    output = text.split('inputs = "x", outputs = "')[1].split('"')[0]
    files = {
        f"{seed}.pb": (graph.as_graph_def().SerializeToString(), "y"),
        f"{seed}.{form}.mlir": (text.encode(), output),
    }
    # Eager ops run in order, so the graph gives their values only if it has all the edges it needs.
    wanted = [model(seed, tf.constant(feed)).numpy() for feed in FEEDS]
    found = computed(graph.as_graph_def(), "y")
    np.testing.assert_allclose(found, wanted, 1e-5, 1e-5, err_msg=f"program {seed} has a race")
    return wanted, files


def check(opsmith: str, source: Path, output: str, pipeline: str, wanted: Any) -> None:
    def run(*arguments: str | Path) -> None:
        subprocess.run([opsmith, *map(str, arguments)], check=True)

    text, binary = source.with_name("out.mlir"), source.with_name("out.pb")
    run("opt", source, "--pass", pipeline, "--fetch", output, "-o", text)
    tf.mlir.experimental.run_pass_pipeline(text.read_text(), "")
    run("opt", text, "-o", binary)
    found = computed(v1.GraphDef.FromString(binary.read_bytes()), output)
    np.testing.assert_allclose(found, wanted, 1e-5, 1e-5, err_msg="in TensorFlow")

    feed, archive = source.with_name("x.npy"), source.with_name("out.npz")
    np.save(feed, FEEDS[0])
    run("run", text, "--feed", f"x={feed}", "--fetch", output, "-o", archive)
    np.testing.assert_allclose(np.load(archive)[output], wanted[0], 1e-4, 1e-4, err_msg="here")


def check_version_1(opsmith: str, folder: Path) -> None:
    """Switch, Merge and the rest must survive reading, passes, printing and export."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [3], name="x")
        chosen = tf.cond(x[0] > 0, lambda: x * 2, lambda: tf.ones(3))
        looped = tf.while_loop(lambda y: y[0] < 9, lambda y: [y + tf.abs(chosen)], [x])[0]
        tf.identity(looped, name="y")
    wanted, source = computed(graph.as_graph_def(), "y"), folder / "switch.mlir"
    text = tf.mlir.experimental.convert_graph_def(graph.as_graph_def(), "", True)
    source.write_text(text)
    for pipeline in ["", f"inline,{SIMPLIFY},tf-executor-graph-pruning"]:
        check(opsmith, source, "y", pipeline, wanted)


def main(opsmith: str, folder: Path, first: int = 0, last: int = 11) -> None:
    checks, faults = 0, 0
    for seed in range(first, last + 1):
        wanted, files = forms(seed)
        for name, (content, output) in files.items():
            (folder / name).write_bytes(content)
            for pipeline in PIPELINES:
                checks += 1
                try:
                    check(opsmith, folder / name, output, pipeline, wanted)
                except (
                    AssertionError,
                    ValueError,
                    subprocess.SubprocessError,
                    tf.errors.OpError,
                ) as error:
                    faults += 1
                    print(f"{name}, {pipeline}: {str(error)[:1000]}", flush=True)
    check_version_1(opsmith, folder)
    print(f"{checks - faults} of {checks} programs and pipelines verify and keep their values")
    sys.exit(faults > 0)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), *map(int, sys.argv[3:]))
