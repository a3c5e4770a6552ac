"""Freezes and exports Keras models, and asks TensorFlow for their results.

models.py FOLDER NAME...    writes a folder for each model

A name is one of `architectures.py`, or a function of `keras.applications`.
"""

import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from architectures import ARCHITECTURES, application
from runs import record, record_frozen


def enliven(model: Any, x: Any, random: np.random.Generator) -> None:
    """Sets the weights so that the input affects the output, and each bias does too."""
    for weight in model.trainable_weights:
        if weight.name == "beta":
            # A deep stack that clips half of all values is chaotic: it magnifies each rounding.
            weight.assign(random.uniform(0, 2, weight.shape))
        elif weight.name == "bias":
            weight.assign(random.normal(0, 0.1, weight.shape))
        elif len(weight.shape) == 1:
            weight.assign(random.uniform(0.2, 0.6, weight.shape))
    norms = [it for it in model.layers if isinstance(it, keras.layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0
    if norms:
        model(
            np.concatenate([x, random.permutation(x, 1), random.permutation(x, 2)]), training=True
        )


def write(folder: Path, name: str) -> None:
    keras.utils.set_random_seed(1)
    random = np.random.default_rng(1)
    build = ARCHITECTURES.get(name, lambda random: application(name, random))
    model, batches = build(random)
    enliven(model, batches[0], random)
    folder.mkdir()
    spec = tf.TensorSpec(model.input_shape, batches[0].dtype, "x")
    traced = tf.function(lambda x: model(x), autograph=False).get_concrete_function(spec)
    record_frozen(folder, traced, *([x] for x in batches))
    model.export(folder / "saved", input_signature=[spec], verbose=False)
    for x in batches:
        record(folder, "saved", {"x": x}, {"output_0": traced(tf.constant(x))})

    # What another input gives, and what one that differs only by rounding does.
    x = batches[0]
    nudged = np.nextafter(x, np.float32(np.inf)) if x.dtype.kind == "f" else x
    for file, other in {"swapped": x[::-1], "nudged": nudged}.items():
        np.savez(folder / file, **{"Identity:0": traced(tf.constant(other))})


if __name__ == "__main__":
    for each in sys.argv[2:]:
        write(Path(sys.argv[1], each), each)
        keras.backend.clear_session()
