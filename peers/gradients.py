"""Asks TensorFlow for gradients, and has it run programs that opsmith wrote.

gradients.py ask FOLDER NAME...    writes a folder for each case in kernel_cases/ of these ops,
                                   and for these, or all, `programs` of gradient_programs.py
gradients.py repeat FILE.pb...     runs each on the arrays beside it, into repeated.npz
"""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from gradient_programs import PROGRAMS
from kernel_cases import CASES, ChannelsFirst, Data, Use
from kernels import COMPARED, NO_KERNEL, ask, dtypes, tensor

# Larger elements are replaced, as gradients there are lost in rounding or overflow.
LARGEST = 20
MOST_ELEMENTS = 4000
# TensorFlow drops all or part of the gradient that reaches the later results of these ops.
DIFFERENTIATED = dict.fromkeys([*COMPARED, "SoftmaxCrossEntropyWithLogits"], 1)


class Problem:
    """A graph whose float placeholders are to be differentiated for."""

    def __init__(self) -> None:
        self.feeds: dict[Any, Any] = {}
        self.losses: list[Any] = []
        self.random = np.random.default_rng(0)

    def feed(self, value: Any, known: int) -> Any:
        """A placeholder of which all is known (0), only the rank (1), or nothing (2)."""
        shape = [value.shape, [None] * value.ndim, None][known]
        fed = tf.compat.v1.placeholder(value.dtype, shape, f"x{len(self.feeds)}")
        self.feeds[fed] = value
        return fed

    def weigh(self, result: Any, shape: Any) -> None:
        weights = tf.constant(self.random.uniform(0.5, 1.5, shape), result.dtype)
        self.losses.append(tf.cast(tf.reduce_sum(result * weights), tf.float64))

    def write(self, folder: Path) -> None:
        """Leaves out the placeholders for which TensorFlow has no gradient."""
        loss = tf.add_n(self.losses, name="loss")
        # Asking for the gradient of a loop changes the loop.
        graph = loss.graph.as_graph_def()
        floats = [it for it in self.feeds if it.dtype.is_floating]
        try:
            gradients = zip(floats, tf.gradients(loss, floats), strict=True)
        except LookupError:
            return
        dense = {
            f"grad/{fed.op.name}": tf.convert_to_tensor(it)
            for fed, it in gradients
            if it is not None
        }
        results = session().run(dense, self.feeds)
        shapes = {f"grad/{fed.op.name}": value.shape for fed, value in self.feeds.items()}
        # Some of TensorFlow's gradients forget that an operand was broadcast.
        if results and all(it.shape == shapes[name] for name, it in results.items()):
            folder.mkdir()
            (folder / "graph.pb").write_bytes(graph.SerializeToString())
            for fed, value in self.feeds.items():
                np.save(folder / f"{fed.op.name}.npy", value)
            np.savez(folder / "expected.npz", **results)


def session() -> Any:
    """One that runs the ops as they are written."""
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return tf.compat.v1.Session(config=config)


def tamed(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(tamed, value))
    if isinstance(value, int | list) or value.dtype.kind != "f":
        return value
    return np.where(np.abs(value) <= LARGEST, value, 0.25).astype(value.dtype)


def uses(op: Any) -> Iterator[tuple[Use, list[Any]]]:
    """Those that TensorFlow runs, with their results; in f64, if the op has it."""
    is_generic = any("type" in attr.type for attr in op.attr)
    allowed = [it for it in [tf.float64, tf.float32] if it in dtypes(op) or not is_generic]
    for use in (
        use for dtype in allowed[:1] for cases in CASES[op.name] for use in cases(Data(dtype))
    ):
        inputs = list(map(tamed, use.inputs))
        if op.name == "ClipByValue":
            # With bounds that cross, TensorFlow gives the gradient to both.
            inputs[1:] = np.asarray(-np.abs(inputs[1])), np.asarray(np.abs(inputs[2]))
        sizes = [np.size(it) for it in tf.nest.flatten(inputs)]
        if isinstance(use, ChannelsFirst) or max(sizes, default=0) > MOST_ELEMENTS:
            continue
        try:
            results = ask(op, list(map(tensor, inputs)), use.attrs)
        except NO_KERNEL:
            continue
        # TensorFlow's own gradients fail on many empty tensors.
        if results and 0 not in [*sizes[:1], *map(np.size, results)]:
            yield Use(*inputs, **use.attrs), results[: DIFFERENTIATED.get(op.name)]


def ask_op(folder: Path, op: Any) -> None:
    function = getattr(tf.raw_ops, op.name)
    for index, (use, results) in enumerate(list(uses(op))):
        with tf.Graph().as_default():
            problem = Problem()

            def operand(value: Any, problem: Problem = problem, index: int = index) -> Any:
                if isinstance(value, tuple):
                    return list(map(operand, value))
                if isinstance(value, int | list):
                    return tensor(value)
                return problem.feed(np.asarray(value), index % 3)

            named = zip(inspect.signature(function).parameters, use.inputs, strict=False)
            try:
                built = function(**{name: operand(it) for name, it in named}, **use.attrs)
                for result, known in zip(tf.nest.flatten(built), results, strict=False):
                    if result.dtype.is_floating:
                        problem.weigh(result, known.shape)
                if problem.losses:
                    problem.write(folder / f"{op.name}.{index}")
            except (tf.errors.OpError, ValueError, TypeError):
                # TensorFlow runs this use, but cannot differentiate it.
                continue


def ask_program(folder: Path, name: str) -> None:
    function, shapes = PROGRAMS[name]
    for known in range(2):
        problem = Problem()
        values = [problem.random.normal(size=shape).astype(np.float32) for shape in shapes]
        shape = tf.function(function)(*map(tf.constant, values)).shape
        with tf.Graph().as_default():
            problem.weigh(function(*(problem.feed(it, known) for it in values)), shape)
            problem.write(folder / f"{name}.{known}")


def repeat(program: Path) -> None:
    feeds = {f"{it.stem}:0": np.load(it) for it in program.parent.glob("*.npy")}
    fetches = {name: f"{name}:0" for name in np.load(program.with_name("expected.npz"))}
    with tf.Graph().as_default():
        try:
            tf.import_graph_def(tf.compat.v1.GraphDef.FromString(program.read_bytes()), name="")
            np.savez(program.with_name("repeated.npz"), **session().run(fetches, feeds))
        except (tf.errors.OpError, ValueError) as refusal:
            program.with_name("refused.txt").write_text(
                str(refusal).split("\n\nOriginal")[0][-400:]
            )


def main(task: str, *arguments: str) -> None:
    np.seterr(all="ignore")
    if task == "repeat":
        for program in arguments:
            repeat(Path(program))
        return
    folder, *names = arguments
    for name in names:
        for program in PROGRAMS if name == "programs" else PROGRAMS.keys() & {name}:
            ask_program(Path(folder), program)
        if name in CASES:
            ask_op(Path(folder), op_def_registry.get(name))


if __name__ == "__main__":
    main(*sys.argv[1:])
