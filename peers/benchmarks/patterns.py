"""Patterns written from primitive ops."""

import numpy as np
import tensorflow as tf

from benchmarks.case import Case, Program


def column_sums(random: np.random.Generator, rows: int, columns: int) -> Program:
    x = random.standard_normal((rows, columns), np.float32)
    return Program(lambda x: tf.reduce_sum(x, 0), [x])


def fixed() -> list[Case]:
    return [Case("Sum down columns, 1024 × 1024", column_sums, 1024, 1024)]


def drawn(random: np.random.Generator) -> list[Case]:
    rows, columns = random.integers(100, 2000, 2).tolist()
    return [Case(f"Sum down columns, {rows} × {columns}", column_sums, rows, columns)]
