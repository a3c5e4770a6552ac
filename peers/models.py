"""Freezes Keras models, and asks TensorFlow for their results.

models.py FOLDER NAME...    writes a folder for each model

A name is "Transformer", or a function of `keras.applications`.
"""

import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

BATCH = 2
WORDS = 100
LARGER_IMAGES = {"InceptionV3": 75, "InceptionResNetV2": 75, "Xception": 71}


def transformer() -> Any:
    """An encoder of two blocks, which masks the token 0."""
    layers, width = keras.layers, 48
    tokens = keras.Input((19,), dtype="int32")
    x = layers.Embedding(WORDS, width, mask_zero=True)(tokens)
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 12)(x, x))
        hidden = layers.Dense(4 * width, "gelu")(x)
        x = layers.LayerNormalization()(x + layers.Dense(width)(hidden))
    return keras.Model(tokens, layers.Dense(10)(layers.GlobalAveragePooling1D()(x)))


def build(name: str, random: np.random.Generator) -> tuple[Any, Any]:
    """A model, and a batch of inputs."""
    if name == "Transformer":
        return transformer(), random.integers(WORDS, size=(BATCH, 19), dtype=np.int32)
    shape = (LARGER_IMAGES.get(name, 64),) * 2 + (3,)
    model = getattr(keras.applications, name)(
        weights=None, input_shape=shape, classes=10, classifier_activation=None
    )
    return model, random.uniform(0, 255, (BATCH, *shape)).astype(np.float32)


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
    model, x = build(name, random)
    enliven(model, x, random)
    traced = tf.function(lambda x: model(x), autograph=False)
    spec = tf.TensorSpec([None, *x.shape[1:]], x.dtype)
    frozen = convert_variables_to_constants_v2(traced.get_concrete_function(spec))
    y = frozen(tf.constant(x))[0].numpy()
    folder.mkdir()
    (folder / "model.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    np.save(folder / "x.npy", x)
    np.savez(folder / "expected.npz", Identity=y, swapped=np.ascontiguousarray(y[::-1]))


if __name__ == "__main__":
    for each in sys.argv[2:]:
        write(Path(sys.argv[1], each), each)
