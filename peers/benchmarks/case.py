"""What a benchmark case is, and the folder that its converted files lie in."""

import hashlib
import inspect
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


@dataclass
class Program:
    """A function of tensors that gives one tensor, and the arrays to run it on."""

    function: Callable[..., Any]
    inputs: list[Array]
    # Only for a program with loops: elsewhere the products in the graph are counted.
    flops: int | None = None
    # The same computation as an ONNX model with inputs `x0`, `x1`..., where that has a better op.
    onnx: Any = None


class Case:
    """`build(random, *sizes)` gives the program. It is converted again when its source changes."""

    def __init__(self, name: str, build: Callable[..., Program], *sizes: object) -> None:
        self.name, self.build, self.sizes = name, build, sizes

    def folder_name(self) -> str:
        recipe = f"{inspect.getsource(self.build)}{self.sizes}".encode()
        words = re.findall("[a-z0-9]+", self.name.lower())
        return "-".join([*words, hashlib.sha256(recipe).hexdigest()[:6]])


def is_selected(name: str) -> bool:
    return re.search(os.environ.get("OPSMITH_CASES", ""), name, re.IGNORECASE) is not None


@dataclass
class Converted:
    """A folder with `model.pb`, `model.onnx`, `model.tflite`, `x0.npy`... and `expected.npy`."""

    folder: Path

    def facts(self) -> dict[str, Any]:
        """The `feeds` by name, and the `flops` and `bytes` that no run can do without."""
        return dict(json.loads((self.folder / "case.json").read_text()))

    def inputs(self) -> dict[str, Array]:
        return {name: np.load(self.folder / f"{name}.npy") for name in self.facts()["feeds"]}

    def error(self, result: Array) -> float:
        return error(result, np.load(self.folder / "expected.npy"))


def error(ours: Array, theirs: Array) -> float:
    """The largest difference: absolute for values up to 1, and relative beyond."""
    if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
        return np.inf
    differences = np.abs(ours.astype(np.float64) - theirs) / np.maximum(1, np.abs(theirs))
    return float(np.nan_to_num(differences, nan=np.inf).max(initial=0))
