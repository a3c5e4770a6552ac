"""Trains the network of examples/train.rs with TensorFlow's own gradients.

training.py losses FOLDER          writes the loss of each step, from the example's start
training.py time FOLDER THREADS    writes the first step's feeds, and prints its median seconds
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from bench_peer import median_seconds
from benchmarks.figures import ROUNDS

WEIGHTS = ["filter1", "bias1", "filter2", "bias2", "dense", "bias3"]
RATE = 0.1


def step(images: Any, labels: Any, *weights: Any) -> list[Any]:
    """The loss, and the new weights."""
    features = images
    for taps, bias in [weights[:2], weights[2:4]]:
        features = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(features, taps, 1, "SAME"), bias))
        features = tf.nn.max_pool2d(features, 2, 2, "VALID")
    logits = tf.nn.bias_add(tf.reshape(features, [images.shape[0], -1]) @ weights[4], weights[5])
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
    gradients = tf.gradients(loss, list(weights))
    return [loss, *(old - RATE * it for old, it in zip(weights, gradients, strict=True))]


def write_losses(folder: Path, run: Any) -> None:
    weights, losses, train = [run[name] for name in WEIGHTS], [], tf.function(step)
    for at in range(len(run["losses"])):
        loss, *weights = train(run[f"images{at}"], run[f"labels{at}"], *weights)
        losses.append(loss)
    np.savez(folder / "expected.npz", losses=losses)


def time_step(folder: Path, run: Any, threads: int) -> None:
    """The faster of a concrete function and a session's callable."""
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    feeds = {"images": run["images0"], "labels": run["labels0"]} | {it: run[it] for it in WEIGHTS}
    for name, value in feeds.items():
        np.save(folder / f"{name}.npy", value)
    tensors = list(map(tf.constant, feeds.values()))
    function = tf.function(step).get_concrete_function(*tensors)
    config = tf.compat.v1.ConfigProto(
        intra_op_parallelism_threads=threads, inter_op_parallelism_threads=threads
    )
    with tf.Graph().as_default():
        inputs = [tf.compat.v1.placeholder(it.dtype, it.shape) for it in feeds.values()]
        call = tf.compat.v1.Session(config=config).make_callable(step(*inputs), inputs)
        fed = min(median_seconds(lambda: call(*feeds.values())) for _ in range(ROUNDS))
    print(min(fed, *(median_seconds(lambda: function(*tensors)) for _ in range(ROUNDS))))


def main(task: str, folder: str, threads: str = "0") -> None:
    run = np.load(Path(folder, "run.npz"))
    if task == "losses":
        write_losses(Path(folder), run)
    else:
        time_step(Path(folder), run, int(threads))


if __name__ == "__main__":
    main(*sys.argv[1:])
