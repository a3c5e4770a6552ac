"""The table of programs, and the ways to add to it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

Program = Callable[..., Any]

FLOATS = ["float32", "float64", "float16", "bfloat16"]
NUMBERS = FLOATS + [f"{sign}int{bits}" for sign in ["", "u"] for bits in [8, 16, 32, 64]]
DTYPES = [*NUMBERS, "bool", "string"]
TOLERANCES = {"float64": 1e-12, "float16": 2e-3, "bfloat16": 2e-2}


@dataclass
class Case:
    program: Program
    inputs: list[Any]
    tolerance: float = 2e-5
    is_refused: bool = False


CASES: dict[str, Case] = {}


def floats(*shape: int) -> Any:
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def arrays(inputs: tuple[Any, ...]) -> list[Any]:
    return [np.asarray(it, np.int32 if type(it) in (int, list) else None) for it in inputs]


def case(*inputs: Any) -> Callable[[Program], None]:
    """Adds the decorated program, with these feeds."""
    return lambda program: CASES.update({program.__name__: Case(program, arrays(inputs))})


def refused(name: str, program: Program, *inputs: Any) -> None:
    CASES[f"refused_{name}"] = Case(program, arrays(inputs), is_refused=True)


def each_dtype(dtypes: list[str]) -> Callable[[Program], None]:
    """Adds the decorated program for each dtype. It is given a 4 x 3 tensor of that dtype."""

    def run(program: Program, dtype: str, fed: Any) -> Any:
        if dtype == "string":
            return program(tf.gather([str(it) for it in range(1, 13)], fed - 1))
        return program(fed % 3 > 0 if dtype == "bool" else tf.cast(fed, dtype))

    def add(program: Program) -> None:
        fed = np.arange(1, 13, dtype=np.int32).reshape(4, 3)
        for dtype in dtypes:
            typed = functools.partial(run, program, dtype)
            CASES[f"{program.__name__}_{dtype}"] = Case(typed, [fed], TOLERANCES.get(dtype, 2e-5))

    return add
