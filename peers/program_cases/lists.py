"""Tensor lists and optionals."""

from typing import Any

import tensorflow as tf
from tensorflow.python.ops import gen_list_ops as ops
from tensorflow.python.ops import gen_optional_ops as optionals

from .table import DTYPES, FLOATS, case, each_dtype, floats, refused


def of(x: Any) -> Any:
    return ops.tensor_list_from_tensor(x, -1)


def stack(items: Any, dtype: Any = tf.float32, shape: Any = -1) -> Any:
    return ops.tensor_list_stack(items, shape, dtype)


def sizes(*values: int) -> Any:
    return tf.constant(values, tf.int64)


@each_dtype(DTYPES)
def lists(x: Any) -> Any:
    dtype = x.dtype
    sparse = ops.tensor_list_set_item(ops.tensor_list_reserve([-1], 3, dtype), 1, x[2])
    pushed = ops.tensor_list_push_back(ops.empty_tensor_list([3], 2, dtype), x[0])
    rest, last = ops.tensor_list_pop_back(of(x), -1, dtype)
    split = ops.tensor_list_split(x, [-1, 3], sizes(1, 0, 3))
    stacked = [
        sparse,
        pushed,
        rest,
        ops.tensor_list_set_item(of(x), 5, x[0], resize_if_index_out_of_bounds=True),
        ops.tensor_list_resize(ops.tensor_list_resize(of(x), 2), 3),
        ops.tensor_list_scatter(x, [5, 0, 2, 1], -1),
        ops.tensor_list_scatter_v2(x, [3, 0, 2, 1], [3], 6),
        ops.tensor_list_scatter_into_existing_list(sparse, x[:2], [3, 0]),
        ops.tensor_list_concat_lists(of(x), of(x[:1]), dtype),
        ops.empty_tensor_list([2], -1, dtype),
    ]
    return (
        [stack(it, dtype) for it in stacked],
        last,
        [ops.tensor_list_get_item(sparse, at, -1, dtype) for at in range(2)],
        ops.tensor_list_gather(sparse, [1, 2, 1], -1, dtype),
        ops.tensor_list_concat(split, dtype),
        ops.tensor_list_concat_v2(sparse, -1, sizes(2), dtype),
        ops.tensor_list_length(rest),
        [ops.tensor_list_element_shape(it, tf.int64) for it in [sparse, rest, split]],
    )


@each_dtype([*FLOATS, "int32", "int64"])
def variant_arithmetic(x: Any) -> Any:
    sparse = ops.tensor_list_set_item(ops.tensor_list_reserve([3], 4, x.dtype), 1, x[2])
    some = optionals.optional_from_value([x, x[0]])
    twice = tf.raw_ops.AddN(inputs=[some, some, tf.raw_ops.ZerosLike(x=some)])
    return (
        stack(tf.raw_ops.AddN(inputs=[sparse, of(x), sparse]), x.dtype),
        stack(tf.raw_ops.ZerosLike(x=of(x)), x.dtype),
        optionals.optional_get_value(twice, [x.dtype] * 2, [[4, 3], [3]]),
        [optionals.optional_has_value(it) for it in [some, optionals.optional_none()]],
    )


@case(floats(5, 2), 5)
def tensor_array(x: Any, n: Any) -> Any:
    def step(i: Any, array: Any) -> Any:
        return i + 1, array.write(i, x[: i + 1] * 2)

    start = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
    array = tf.while_loop(lambda i, _: i < n, step, (0, start))[1]
    return array.concat(), array.size(), array.read(3)


def reserved(n: Any) -> Any:
    return ops.tensor_list_reserve(-1, n, tf.float32)


X = floats(4, 3)
for name, program in {
    "get_beyond": lambda x, n: ops.tensor_list_get_item(of(x), n, -1, tf.float32),
    "get_negative": lambda x, n: ops.tensor_list_get_item(of(x), -n, -1, tf.float32),
    "get_unshaped": lambda _, n: ops.tensor_list_get_item(reserved(n), 0, -1, tf.float32),
    "set_beyond": lambda x, n: stack(ops.tensor_list_set_item(of(x), n, x[0])),
    "ragged_stack": lambda x, n: stack(ops.tensor_list_set_item(of(x), 0, x[0, : n - 2])),
    "stack_count": lambda x, _: ops.tensor_list_stack(of(x), -1, tf.float32, num_elements=3),
    "pop_empty": lambda _, n: ops.tensor_list_pop_back(reserved(n - 4), [], tf.float32)[1],
    "push_full": lambda x, n: stack(
        ops.tensor_list_push_back(ops.empty_tensor_list(-1, n - 4, tf.float32), x)
    ),
    "reserve_negative": lambda _, n: ops.tensor_list_length(reserved(-n)),
    "gather_beyond": lambda x, n: ops.tensor_list_gather(of(x), [n], -1, tf.float32),
    "scatter_beyond": lambda x, n: stack(ops.tensor_list_scatter_v2(x, [0, 1, 2, n], -1, 4)),
    "split_short": lambda x, _: stack(ops.tensor_list_split(x, -1, sizes(1, 1))),
    "add_unequal": lambda x, n: stack(tf.raw_ops.AddN(inputs=[of(x), reserved(n + 1)])),
    "optional_none": lambda *_: optionals.optional_get_value(
        optionals.optional_none(), [tf.float32], [[]]
    ),
}.items():
    refused(name, program, X, 4)
