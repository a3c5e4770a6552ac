"""Keras models of the kinds that users bring. Each function gives a model and inputs for it."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import layers

BATCH = 2
WORDS = 100
LARGER_IMAGES = {"InceptionV3": 107, "InceptionResNetV2": 107, "Xception": 71}

Built = tuple[Any, list[Any]]
Random = np.random.Generator


def application(name: str, random: Random) -> Built:
    shape = (LARGER_IMAGES.get(name, 64),) * 2 + (3,)
    model = getattr(keras.applications, name)(
        weights=None, input_shape=shape, classes=10, classifier_activation=None
    )
    return model, [random.uniform(0, 255, (BATCH, *shape)).astype(np.float32)]


def of_tokens(random: Random, body: Callable[[Any], Any]) -> Built:
    """For sequences of any length, in which the token 0 is masked."""
    tokens = keras.Input((None,), dtype="int32", name="x")
    model = keras.Model(tokens, body(layers.Embedding(WORDS, 48, mask_zero=True)(tokens)))
    batches = [random.integers(1, WORDS, it, dtype=np.int32) for it in [(BATCH, 19), (3, 5)]]
    batches[0][0, 15:] = 0
    return model, batches


def of_signals(
    random: Random, shapes: Sequence[tuple[int, ...]], body: Callable[[Any], Any]
) -> Built:
    """Each size in which the shapes differ is left open."""
    sizes = [it[0] if len(set(it)) == 1 else None for it in zip(*shapes, strict=True)]
    x = keras.Input(sizes[1:], name="x")
    return keras.Model(x, body(x)), [random.normal(size=it).astype(np.float32) for it in shapes]


def stack(*parts: Any) -> Callable[[Any], Any]:
    def body(x: Any) -> Any:
        for part in parts:
            x = part(x)
        return x

    return body


def attention(*, is_causal: bool) -> Callable[[Any], Any]:
    def block(x: Any) -> Any:
        attended = layers.MultiHeadAttention(4, 12)(x, x, use_causal_mask=is_causal)
        x = layers.LayerNormalization()(x + attended)
        return layers.LayerNormalization()(x + layers.Dense(48)(layers.Dense(192, "gelu")(x)))

    return stack(block, block)


def u_net(x: Any) -> Any:
    skips = []
    for width in [8, 16]:
        skips.append(layers.Conv2D(width, 3, padding="same", activation="relu")(x))
        x = layers.MaxPooling2D()(layers.GroupNormalization(4)(skips[-1]))
    x = layers.Conv2D(16, 3, padding="same", dilation_rate=2, groups=2, activation="elu")(x)
    x = layers.Concatenate()([layers.Conv2DTranspose(16, 3, 2, "same")(x), skips.pop()])
    x = layers.Concatenate()([layers.UpSampling2D(interpolation="bilinear")(x), skips.pop()])
    return layers.Conv2DTranspose(2, 3, padding="same")(layers.SeparableConv2D(8, 3)(x))


SEQUENCES = [(BATCH, 17, 6), (1, 40, 6)]
IMAGES = [(BATCH, 16, 20, 3), (1, 8, 12, 3)]
VOLUMES = [(BATCH, 6, 8, 8, 2), (1, 4, 8, 8, 2)]

ARCHITECTURES: dict[str, Callable[[Random], Built]] = {
    "Transformer": lambda random: of_tokens(
        random, stack(attention(is_causal=False), layers.GlobalAveragePooling1D(), layers.Dense(10))
    ),
    "Decoder": lambda random: of_tokens(
        random, stack(attention(is_causal=True), layers.Dense(WORDS))
    ),
    "LSTM": lambda random: of_signals(
        random, SEQUENCES, stack(layers.LSTM(32, return_sequences=True), layers.LSTM(8))
    ),
    "GRU": lambda random: of_tokens(random, layers.GRU(16, return_sequences=True)),
    "Bidirectional": lambda random: of_tokens(
        random,
        stack(
            layers.Bidirectional(layers.LSTM(16, return_sequences=True)),
            layers.Bidirectional(layers.SimpleRNN(8)),
        ),
    ),
    "Conv1D": lambda random: of_signals(
        random,
        SEQUENCES,
        stack(
            layers.Conv1D(8, 3, padding="causal", dilation_rate=2, activation="silu"),
            layers.AveragePooling1D(2),
            layers.SeparableConv1D(8, 3, activation="mish"),
            layers.Conv1DTranspose(4, 3, 2),
            layers.PReLU(shared_axes=[1]),
            layers.GlobalMaxPooling1D(),
        ),
    ),
    "UNet": lambda random: of_signals(random, IMAGES, u_net),
    "Conv3D": lambda random: of_signals(
        random,
        VOLUMES,
        stack(
            layers.Conv3D(4, 3, padding="same", activation="relu"),
            layers.MaxPooling3D(),
            layers.Conv3DTranspose(3, 3, 2, "same"),
            layers.ConvLSTM2D(4, 3),
        ),
    ),
    "Preprocessing": lambda random: of_signals(
        random,
        IMAGES,
        stack(
            layers.Resizing(14, 14, "bicubic"),
            layers.Resizing(9, 9, "lanczos3", antialias=True),
            layers.CenterCrop(6, 6),
            layers.Normalization(mean=[0, 1, 2], variance=[1, 2, 3]),
            layers.Dropout(0.5),
            layers.UpSampling2D(),
            layers.UnitNormalization(),
        ),
    ),
}
