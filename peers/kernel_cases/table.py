"""What the cases are made of."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


class Use:
    """One use of an op.

    An array is fed, and a tuple is a group of arrays. An int or a list is an i32
    tensor, which is constant in every other case, and fed in the rest.
    """

    def __init__(self, *inputs: Any, **attrs: Any) -> None:
        self.inputs, self.attrs = inputs, attrs


class ChannelsFirst(Use):
    """A use on images, restated with their channels first.

    TensorFlow's own kernels lack that layout, so they are asked about the original.
    """

    def __init__(
        self, original: Use, images: tuple[int, ...] = (0,), *, gives_images: bool = True
    ) -> None:
        """`images` are the positions of the inputs that hold images, or a shape of images."""
        rank = original.inputs[images[-1]].ndim
        self.original, self.order = original, [0, rank - 1, *range(1, rank - 1)]
        self.gives_images, inputs = gives_images, list(original.inputs)
        for at in images:
            given, is_shape = inputs[at], isinstance(inputs[at], list)
            inputs[at] = (
                [given[it] for it in self.order] if is_shape else given.transpose(self.order)
            )
        attrs: dict[str, Any] = {
            name: np.reshape(value, (rank, -1))[self.order].ravel().tolist()
            for name, value in original.attrs.items()
            if isinstance(value, list)
        }
        attrs["data_format"] = "NCHW" if rank == 4 else "NCDHW"
        super().__init__(*inputs, **original.attrs | attrs)


class Data:
    """Seeded arrays of one dtype."""

    def __init__(self, dtype: Any) -> None:
        self.dtype, self.numpy = dtype, dtype.as_numpy_dtype
        self.random = np.random.default_rng(dtype.as_datatype_enum)

    def __call__(self, *shape: int) -> Any:
        """Moderate values, with repeats unless they are floats."""
        if self.dtype.is_floating:
            return self.of(self.random.normal(size=shape))
        if self.dtype.is_integer:
            return self.of(self.random.integers(-9 * self.signed(), 10, shape))
        return self.random.choice(self.edges(), shape)

    def signed(self) -> bool:
        return not self.dtype.is_unsigned

    def of(self, values: Any) -> Any:
        return np.asarray(values).astype(self.numpy)

    def flags(self, *shape: int) -> Any:
        return np.asarray(self.random.random(shape) < 0.5)

    def indices(self, bound: int, *shape: int) -> Any:
        return np.asarray(self.random.integers(bound, size=shape))

    def edges(self) -> Any:
        """The values at which kernels tend to go wrong."""
        if self.dtype.is_floating:
            largest = float(self.dtype.max)
            sizes = [0.0, 1e-3, 0.5, 1, 1.5, 2, 2.5, 6, 20, 100, largest, np.inf]
            return self.of([*sizes, *(-size for size in sizes), np.nan])
        if self.dtype.is_integer:
            negative = [-1, -2, -7, self.dtype.min] if self.signed() else []
            return np.array([0, 1, 2, 7, 64, self.dtype.max, *negative], self.numpy)
        if self.dtype.is_bool:
            return np.array([False, True])
        return np.array([b"", b"a", b"ab", "\N{SNOWMAN}".encode()])

    def spiked(self, *shape: int) -> Any:
        """Moderate values, and a few that are NaN, infinite or an integer limit."""
        values, edges = self(*shape), self.edges()
        if self.dtype.is_floating:
            edges = self.of([np.nan, np.inf, -np.inf])
        spikes = self.random.choice(edges, shape)
        return np.where(self.random.random(shape) < 0.1, spikes, values)


Uses = Iterator[Use]
Cases = Callable[[Data], Uses]
CASES: dict[str, list[Cases]] = {}


def cases(ops: str) -> Callable[[Cases], Cases]:
    """Adds a function's uses to each of the ops, whose names spaces separate."""

    def add(function: Cases) -> Cases:
        for op in ops.split():
            CASES.setdefault(op, []).append(function)
        return function

    return add
