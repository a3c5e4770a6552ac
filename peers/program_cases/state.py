"""Variables, queues and random numbers."""

from typing import Any

import tensorflow as tf

from .control import repeat
from .table import DTYPES, FLOATS, NUMBERS, Program, case, each_dtype, floats, refused

raw = tf.raw_ops


def variable(value: Any) -> Any:
    handle = raw.VarHandleOp(dtype=value.dtype, shape=None, shared_name="v")
    raw.AssignVariableOp(resource=handle, value=value)
    return handle


def read(handle: Any, dtype: Any = tf.float32) -> Any:
    return raw.ReadVariableOp(resource=handle, dtype=dtype)


@each_dtype(DTYPES)
def slices(x: Any) -> Any:
    v = variable(x)
    raw.ResourceStridedSliceAssign(ref=v, begin=[3, 0], end=[0, 2], strides=[-2, 1], value=x[0, 1:])
    return read(v, x.dtype)


@each_dtype(DTYPES)
def formats(x: Any) -> Any:
    # TensorFlow garbles a tensor of bool that it cuts short, and leaves out some that are empty.
    ends, columns = ([-1], 1) if x.dtype == tf.bool else ([-1, 0, 1, 3], 0)
    tensors = [x, x[0, 0], x[:, :columns], tf.stack([x] * 5)]
    return [tf.strings.format("{}, {}{}.{}", tensors, summarize=it) for it in ends]


@each_dtype(DTYPES)
def variables(x: Any) -> Any:
    v, dtype = variable(x), x.dtype
    before = read(v, dtype)
    raw.ResourceScatterUpdate(resource=v, indices=[[3], [0]], updates=x[1:3, None])
    raw.ResourceScatterNdUpdate(ref=v, indices=[[1, 2]], updates=x[0, :1])
    return (
        before,
        read(v, dtype),
        raw.ResourceGather(resource=v, indices=[[2, 0]], dtype=dtype),
        raw.ResourceGather(resource=v, indices=[[2], [0], [1], [1]], dtype=dtype, batch_dims=1),
        raw.ResourceGatherNd(resource=v, indices=[[2, 0], [3, 1]], dtype=dtype),
        raw.VariableShape(input=v),
        raw.VarIsInitializedOp(resource=v),
    )


@each_dtype(NUMBERS)
def updates(x: Any) -> Any:
    v, seen = variable(x), []
    for name in ["Add", "Sub", "Mul", "Div", "Min", "Max"]:
        scatter = getattr(raw, f"ResourceScatter{name}")
        scatter(resource=v, indices=[1, 3], updates=x[:2])
        scatter(resource=v, indices=[0, 0], updates=x[0, 1])
        seen.append(read(v, x.dtype))
    for name in ["Add", "Sub", "Min", "Max"]:
        getattr(raw, f"ResourceScatterNd{name}")(ref=v, indices=[[1], [2]], updates=x[2:])
        seen.append(read(v, x.dtype))
    for assign in [raw.AssignAddVariableOp, raw.AssignSubVariableOp]:
        assign(resource=v, value=x[::-1])
        seen.append(read(v, x.dtype))
    return seen


@each_dtype(FLOATS)
def descent(x: Any) -> Any:
    v = variable(x)

    def step(_: Any, total: Any) -> Any:
        now = read(v, x.dtype)
        raw.ResourceApplyGradientDescent(var=v, alpha=tf.constant(0.5, x.dtype), delta=now)
        return total + tf.reshape(now, x.shape)

    return repeat(3, step, x), read(v, x.dtype)


@case(floats(3))
def destroyed(x: Any) -> Any:
    v = variable(x)
    raw.DisableCopyOnRead(resource=v)
    raw.DestroyResourceOp(resource=v)
    return raw.VarIsInitializedOp(resource=v)


def queue_of(x: Any, *steps: tuple[Program, dict[str, Any]]) -> list[Any]:
    """Fills a queue with the rows of `x`, and gives the results of these ops on it, in turn."""
    queue = raw.FIFOQueueV2(component_types=[x.dtype, tf.int32], shapes=[[3], []], capacity=9)
    last, results = raw.QueueEnqueueManyV2(handle=queue, components=[x, tf.range(4)]), []
    for op, operands in [*steps, (raw.QueueSizeV2, {})]:
        with tf.control_dependencies(tf.nest.flatten(last)):
            last = op(handle=queue, **operands)
        results += [it for it in tf.nest.flatten(last) if tf.is_tensor(it)]
    return results


CLOSE: tuple[Program, dict[str, Any]] = (raw.QueueCloseV2, {})


@each_dtype(DTYPES)
def queues(x: Any) -> Any:
    types = {"component_types": [x.dtype, tf.int32]}
    return queue_of(
        x,
        (raw.QueueEnqueueV2, {"components": [x[0], 9]}),
        (raw.QueueDequeueV2, types),
        (raw.QueueSizeV2, {}),
        (raw.QueueDequeueManyV2, {"n": 2, **types}),
        (raw.QueueDequeueManyV2, {"n": 0, **types}),
        (raw.QueueIsClosedV2, {}),
        CLOSE,
        (raw.QueueDequeueUpToV2, {"n": 5, **types}),
        (raw.QueueIsClosedV2, {}),
    )


def generators(seed: Any) -> list[tuple[str, dict[str, Any]]]:
    """The suffix of each family of stateless ops, and its operands."""
    key, counter = raw.StatelessRandomGetKeyCounter(seed=seed)
    wide = {"seed": tf.cast(seed, tf.int64) * 10**10}
    return [("", {"seed": seed}), ("", wide), ("V2", {"key": key, "counter": counter, "alg": 3})]


@each_dtype(FLOATS)
def random_floats(x: Any) -> Any:
    seed, drawn = tf.cast(x[0, :2], tf.int32) * [-1, 7], []
    for op in [raw.RandomUniform, raw.RandomStandardNormal, raw.TruncatedNormal]:

        def draw(_: Any, last: Any, op: Program = op) -> Any:
            return last[1], op(shape=[7, 3], dtype=x.dtype, seed=-5, seed2=2**40)

        drawn += repeat(2, draw, (tf.zeros([7, 3], x.dtype),) * 2, parallel_iterations=1)
    for suffix, operands in generators(seed):
        for name in ["RandomUniform", "RandomNormal", "TruncatedNormal"]:
            stateless = getattr(raw, f"Stateless{name}{suffix}")
            drawn.append(stateless(shape=[101, 99], dtype=x.dtype, **operands))
    return drawn, tf.nn.experimental.stateless_dropout(x, 0.5, seed)


@each_dtype(["int32", "int64"])
def random_ints(x: Any) -> Any:
    seed, dtype = tf.cast(x[0, :2], tf.int32), x.dtype
    unsigned, drawn = f"u{dtype.name}", [raw.StatelessRandomGetKeyCounterAlg(seed=seed)]
    for least, end in [(-3, 10), (dtype.min, dtype.max)]:
        ends = {"minval": tf.constant(least, dtype), "maxval": tf.constant(end, dtype)}
        drawn.append(raw.RandomUniformInt(shape=[11], seed=1, seed2=2, **ends))
        for suffix, operands in generators(seed):
            between = getattr(raw, f"StatelessRandomUniformInt{suffix}")
            drawn.append(between(shape=[11], **ends, **operands))
    for suffix, operands in generators(seed):
        full = getattr(raw, f"StatelessRandomUniformFullInt{suffix}")
        drawn += [full(shape=[11], dtype=it, **operands) for it in [dtype, unsigned]]
    return drawn, raw.StatelessRandomGetAlg()


def after(change: Program) -> Program:
    def program(x: Any, n: Any) -> Any:
        v = variable(x)
        change(v, x, n)
        return read(v)

    return program


def unset(*_: Any) -> Any:
    return read(raw.VarHandleOp(dtype=tf.float32, shape=[], shared_name="v"))


for name, each in {
    "unset_variable": unset,
    "add_other_shape": after(lambda v, x, n: raw.AssignAddVariableOp(resource=v, value=x[: n - 1])),
    "assign_other_shape": after(
        lambda v, x, n: raw.AssignVariableOp(resource=v, value=x[: n - 1], validate_shape=True)
    ),
    "scatter_row": after(
        lambda v, x, n: raw.ResourceScatterAdd(resource=v, indices=n, updates=x[0])
    ),
    "gather_row": lambda x, n: raw.ResourceGather(resource=variable(x), indices=n, dtype=x.dtype),
    "closed_dequeue": lambda x, n: queue_of(
        x, CLOSE, (raw.QueueDequeueManyV2, {"n": n + 1, "component_types": [x.dtype, n.dtype]})
    ),
    "closed_enqueue": lambda x, n: queue_of(
        x, CLOSE, (raw.QueueEnqueueV2, {"components": [x[0], n]})
    ),
    "enqueue_other_shape": lambda x, n: queue_of(x, (raw.QueueEnqueueV2, {"components": [x, n]})),
    "empty_range": lambda _, n: raw.RandomUniformInt(shape=[1], minval=n, maxval=n),
    "negative_size": lambda x, n: raw.RandomUniform(shape=[-n], dtype=x.dtype),
    "threefry": lambda _, n: tf.random.stateless_uniform([1], [n, n], alg="threefry"),
}.items():
    refused(name, each, floats(4, 3), 4)
