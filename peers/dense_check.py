"""Checks `opsmith run` against TensorFlow on Dense models with every Keras activation.

Usage: dense_check.py OPSMITH FOLDER
"""

import inspect
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np

from benchmarks.case import error
from dense_models import Frozen, dense

TOLERANCE = 1e-4


def activations() -> dict[str, Any]:
    module = keras.activations
    found: dict[str, Any] = dict(inspect.getmembers(module, inspect.isfunction))
    for helper in ("get", "serialize", "deserialize"):
        del found[helper]
    return found | {
        "threshold": partial(module.threshold, threshold=0.25, default_value=-1.0),
        "approximate_gelu": partial(module.gelu, approximate=True),
        "bounded_relu": partial(module.relu, negative_slope=0.1, max_value=1.5, threshold=0.5),
        "softmax_over_batch": partial(module.softmax, axis=0),
    }


def companions() -> dict[str, Any]:
    """Layers that commonly stand between Dense ones."""
    layers = keras.layers
    random = "random_normal"
    return {
        "batch_norm": layers.BatchNormalization(moving_mean_initializer=random),
        "layer_norm": layers.LayerNormalization(beta_initializer=random),
        "rms_norm": layers.RMSNormalization(),
        "unit_norm": layers.UnitNormalization(),
        "prelu": layers.PReLU(alpha_initializer=random),
        "dropout": layers.Dropout(0.5),
        "flatten": layers.Flatten(),
        "reshape": layers.Reshape((-1, 2)),
        "pooling": layers.GlobalAveragePooling1D(),
        "rescaling": layers.Rescaling(0.5, 1.0),
    }


def cases() -> Iterator[tuple[str, list[Any], tuple[int | None, ...]]]:
    for name, activation in activations().items():
        for shape in [(None, 13), (None, None, 13)]:
            # Keras cannot stack a layer on `glu`, which halves the width without saying so.
            hidden = "relu" if name == "glu" else activation
            layers = [dense(70, hidden), dense(6, activation)]
            yield f"{name}_rank{len(shape)}", layers, shape
    for name, layer in companions().items():
        yield name, [dense(18, "relu"), layer, dense(5, None)], (None, 3, 7)


def main(opsmith: str, folder: Path) -> bool:
    keras.utils.set_random_seed(1)
    random = np.random.default_rng(1)
    errors = {}
    for name, layers, shape in cases():
        model = Frozen.of(layers, shape, folder / name)
        for size in (1, 37):
            x = random.standard_normal([dim or size for dim in shape], np.float32)
            if name.startswith("exponential"):
                x /= 4
            ours = model.in_opsmith(opsmith, x)
            errors[f"{name} at size {size}"] = error(ours, model.in_tensorflow(x))
    for case, found in errors.items():
        if found > TOLERANCE:
            print(f"{case}: off by {found:.1e}")
    print(f"{len(errors)} runs; the largest error is {max(errors.values()):.1e}")
    return max(errors.values()) <= TOLERANCE


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1], Path(sys.argv[2])))
