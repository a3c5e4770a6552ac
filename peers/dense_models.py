"""Stacks of Keras Dense layers, frozen by TensorFlow and run by the opsmith command."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import (
    convert_variables_to_constants_v2,
)

Array = np.ndarray[Any, Any]


def dense(width: int, activation: Any) -> Any:
    """A layer whose bias is not zero, so that leaving it out would show."""
    return keras.layers.Dense(width, activation, bias_initializer="random_normal")


@dataclass
class Frozen:
    """A model with its weights as constants, saved as `model.pb` in `folder`."""

    function: Any
    folder: Path

    @staticmethod
    def of(layers: Sequence[Any], shape: Sequence[int | None], folder: Path) -> "Frozen":
        model = keras.Sequential([keras.Input(shape[1:]), *layers])
        traced = tf.function(lambda x: model(x), autograph=False)
        spec = tf.TensorSpec(shape, tf.float32)
        function = convert_variables_to_constants_v2(traced.get_concrete_function(spec))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.pb").write_bytes(function.graph.as_graph_def().SerializeToString())
        return Frozen(function, folder)

    def in_tensorflow(self, x: Array) -> Array:
        return np.asarray(self.function(tf.constant(x))[0])

    def in_opsmith(self, opsmith: str, x: Array) -> Array:
        np.save(self.folder / "x.npy", x)
        command = [opsmith, "run", "model.pb", "--feed", "x=x.npy", "--fetch", "Identity"]
        subprocess.check_call([*command, "-o", "y.npz"], cwd=self.folder)
        return np.asarray(np.load(self.folder / "y.npz")["Identity"])
