"""The workloads: their sizes, the arrays that follow from those, and the least work they take."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Array:
    """A recipe for a random array."""

    shape: tuple[int, ...]
    draw: Callable[[np.random.Generator, tuple[int, ...]], Any]
    dtype: str = "float32"


def normal(*shape: int, deviation: float = 1) -> Array:
    return Array(shape, lambda rng, shape: rng.normal(0, deviation, shape))


def counts(*shape: int) -> Array:
    return Array(shape, lambda rng, shape: rng.poisson(1, shape))


def labels(batch: int, classes: int) -> Array:
    return Array((batch,), lambda rng, shape: rng.integers(classes, size=shape), "int64")


def layer(outputs: int, *window: int) -> list[Array]:
    """The weight and bias of a linear or convolutional layer."""
    deviation = math.prod(window) ** -0.5
    return [normal(outputs, *window, deviation=deviation), normal(outputs, deviation=deviation)]


def elements(arrays: Sequence[Array]) -> int:
    return sum(math.prod(array.shape) for array in arrays)


@dataclass(frozen=True)
class Problem:
    inputs: Sequence[Array]
    weights: Sequence[Array] = ()
    outputs: int = 0  # elements written, and of optimiser state read
    flops: int = 0

    @property
    def traffic(self) -> int:
        """The bytes that any implementation must move."""
        return 4 * (elements(self.inputs) + elements(self.weights) + self.outputs)


def training(x: Array, classes: int, weights: Sequence[Array], flops: Sequence[int]) -> Problem:
    """One Adam step of a classifier, given each layer's forward FLOPs."""
    return Problem(
        [x, labels(x.shape[0], classes)],
        weights,
        outputs=5 * elements(weights),  # the weights out, and both moments in and out
        flops=3 * sum(flops) - flops[0],  # the first layer's input needs no gradient
    )


def dense(batch: int, *widths: int) -> tuple[list[Array], list[int]]:
    """The weights, and each layer's FLOPs, of a stack of linear layers."""
    weights = [array for n, m in pairwise(widths) for array in layer(m, n)]
    return weights, [2 * batch * n * m for n, m in pairwise(widths)]


def gelu(rows: int, cols: int) -> Problem:
    return Problem([normal(rows, cols), normal(cols), normal(rows, cols)], outputs=rows * cols)


def softmax(rows: int, cols: int) -> Problem:
    return Problem([normal(rows, cols)], outputs=rows * cols)


def layer_norm(rows: int, cols: int) -> Problem:
    return Problem([normal(rows, cols)] * 2, [normal(cols)] * 2, outputs=rows * cols)


def poisson(n: int) -> Problem:
    return Problem([normal(n), counts(n)], outputs=1)


def nearest(points: int, centroids: int, features: int) -> Problem:
    inputs = [normal(points, features), normal(centroids, features)]
    return Problem(inputs, outputs=2 * points, flops=2 * points * centroids * features)


def attention(heads: int, tokens: int, depth: int) -> Problem:
    qkv = [normal(1, heads, tokens, depth)] * 3
    size = heads * tokens * depth
    return Problem(qkv, outputs=size, flops=2 * size * tokens)  # the mask halves both products


def mlp(batch: int, *widths: int) -> Problem:
    weights, flops = dense(batch, *widths)
    return Problem([normal(batch, widths[0])], weights, batch * widths[-1], sum(flops))


def train_mlp(batch: int, *widths: int) -> Problem:
    return training(normal(batch, widths[0]), widths[-1], *dense(batch, *widths))


def train_convnet(
    batch: int, channels: int, side: int, filters: int, hidden: int, classes: int
) -> Problem:
    features = filters * ((side - 1) // 2) ** 2
    weights, flops = dense(batch, features, hidden, classes)
    return training(
        normal(batch, channels, side, side),
        classes,
        layer(filters, channels, 3, 3) + weights,
        [2 * batch * features * channels * 9, *flops],
    )


def matmul(m: int, k: int, n: int) -> Problem:
    return Problem([normal(m, k), normal(k, n)], outputs=m * n, flops=2 * m * k * n)


def expression(n: int) -> Problem:
    return Problem([normal(n)] * 3, outputs=n)


@dataclass(frozen=True)
class Workload:
    group: str
    program: Callable[..., Problem]  # every worker knows the program by this function's name
    sizes: tuple[int, ...]
    options: dict[str, float] = field(default_factory=dict)  # rates of randomness: 0 for checking


WORKLOADS = {
    "gelu": Workload("kernels", gelu, (1024, 1024)),
    "softmax": Workload("kernels", softmax, (2048, 1024)),
    "layer_norm": Workload("kernels", layer_norm, (2048, 768)),
    "poisson": Workload("kernels", poisson, (2**21,)),
    "nearest": Workload("kernels", nearest, (4096, 128, 32)),
    "attention": Workload("kernels", attention, (12, 1024, 64)),
    "mlp": Workload("inference", mlp, (1, 784, 256, 128, 10)),
    "train_convnet": Workload("training", train_convnet, (64, 3, 28, 4, 32, 10), {"dropout": 0.5}),
    "train_mlp": Workload("training", train_mlp, (128, 784, 256, 128, 10)),
    "matmul": Workload("floor", matmul, (1024, 1024, 1024)),
    "expression": Workload("overhead", expression, (256,)),
    "first_gelu": Workload("first_call", gelu, (1024, 1024)),
}
