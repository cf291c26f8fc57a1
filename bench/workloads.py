"""The workloads: their sizes, the arrays that follow from those, and the least work they take."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

DTYPES = ("float32", "bfloat16")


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


def scales(count: int) -> Array:
    return Array((count,), lambda rng, shape: rng.uniform(0.5, 1.5, shape))


def indices(bound: int, *shape: int) -> Array:
    return Array(shape, lambda rng, shape: rng.integers(bound, size=shape), "int64")


def ones(*shape: int) -> Array:
    return Array(shape, lambda rng, shape: np.ones(shape), "int64")


def layer(outputs: int, *window: int) -> list[Array]:
    """The weight and bias of a linear or convolutional layer."""
    deviation = math.prod(window) ** -0.5
    return [normal(outputs, *window, deviation=deviation), normal(outputs, deviation=deviation)]


def norm(width: int) -> list[Array]:
    return [scales(width), normal(width, deviation=0.1)]


def elements(arrays: Sequence[Array]) -> int:
    return sum(math.prod(array.shape) for array in arrays)


@dataclass(frozen=True)
class Problem:
    inputs: Sequence[Array]
    weights: Sequence[Array] = ()
    outputs: int = 0  # elements written, and of optimiser state read
    flops: int = 0
    scratch: int = 0  # elements of an intermediate that can far outgrow the arrays

    @property
    def traffic(self) -> int:
        """The bytes that any implementation must move."""
        return 4 * (elements(self.inputs) + elements(self.weights) + self.outputs)


def training(x: Array, classes: int, weights: Sequence[Array], flops: Sequence[int]) -> Problem:
    """One Adam step of a classifier, given each layer's forward FLOPs."""
    return Problem(
        [x, indices(classes, x.shape[0])],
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
    differences = points * centroids * features
    return Problem(inputs, outputs=2 * points, flops=2 * differences, scratch=differences)


def attention(heads: int, tokens: int, depth: int) -> Problem:
    qkv = [normal(1, heads, tokens, depth)] * 3
    size = heads * tokens * depth
    flops = 2 * size * tokens  # the mask halves both products
    return Problem(qkv, outputs=size, flops=flops, scratch=heads * tokens**2)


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


def gru(batch: int, steps: int, inputs: int, hidden: int) -> Problem:
    (from_x, x_bias), (from_h, h_bias) = layer(3 * hidden, inputs), layer(3 * hidden, hidden)
    return Problem(
        [normal(steps, batch, inputs)],
        [from_x, from_h, x_bias, h_bias],
        outputs=steps * batch * hidden,
        flops=2 * steps * batch * elements([from_x, from_h]),
    )


def encoder(batch: int, tokens: int, layers: int, width: int, heads: int, hidden: int) -> Problem:
    feed_forward, flops = dense(batch * tokens, width, hidden, width)
    norms = norm(width) * 2
    return Problem(
        [normal(batch, tokens, width)],
        [*layer(3 * width, width), *layer(width, width), *feed_forward, *norms] * layers,
        outputs=batch * tokens * width,
        flops=layers * (sum(flops) + 4 * batch * tokens * width * (2 * width + tokens)),
        scratch=batch * tokens * max(hidden, heads * tokens),
    )


def train_encoder(batch: int, tokens: int, layers: int, width: int, *rest: int) -> Problem:
    heads, hidden, classes = rest
    body = encoder(batch, tokens, layers, width, heads, hidden)
    head, flops = dense(batch, width, classes)
    first = 2 * batch * tokens * width * 3 * width
    step = training(
        body.inputs[0], classes, [*body.weights, *head], [first, body.flops - first, *flops]
    )
    return replace(step, scratch=layers * body.scratch)


def alexnet_layers(batch: int, side: int, classes: int) -> tuple[list[Array], list[int]]:
    weights, flops = list[Array](), list[int]()
    channels, shrinking = (3, 64, 192, 384, 256, 256), (1, 2, 4, 4, 4)
    for (inputs, outputs), factor in zip(pairwise(channels), shrinking, strict=True):
        weights += layer(outputs, inputs, 3, 3)
        flops.append(2 * batch * (math.ceil(side / 2) // factor) ** 2 * outputs * inputs * 9)
    head, head_flops = dense(batch, 1024, 4096, 4096, classes)
    return weights + head, flops + head_flops


def alexnet(batch: int, side: int, classes: int) -> Problem:
    weights, flops = alexnet_layers(batch, side, classes)
    return Problem([normal(batch, 3, side, side)], weights, batch * classes, sum(flops))


def train_alexnet(batch: int, side: int, classes: int) -> Problem:
    return training(normal(batch, 3, side, side), classes, *alexnet_layers(batch, side, classes))


def resnet18(batch: int, side: int, classes: int) -> Problem:
    # Each is its outputs, its inputs, the window's side and the result's.
    convolutions = [(64, 3, 7, math.ceil(side / 2))]
    for inputs, outputs in pairwise((64, 64, 64, 128, 128, 256, 256, 512, 512)):
        result = math.ceil(side * 16 / outputs)
        convolutions += [(outputs, inputs, 3, result), (outputs, outputs, 3, result)]
        if inputs != outputs:
            convolutions.append((outputs, inputs, 1, result))
    weights, flops = list[Array](), 0
    for outputs, inputs, window, result in convolutions:
        kernel, shift = layer(outputs, inputs, window, window)
        weights += [kernel, scales(outputs), shift, shift, scales(outputs)]  # and its batch norm
        flops += 2 * batch * result**2 * elements([kernel])
    head, head_flops = dense(batch, 512, classes)
    images = normal(batch, 3, side, side)
    return Problem([images], weights + head, batch * classes, flops + sum(head_flops))


def gpt2(prompt: int, tokens: int, layers: int, width: int, heads: int, words: int) -> Problem:
    """One token's step. As in the checkpoints, a projection's weight is [inputs, outputs]."""

    def projection(inputs: int, outputs: int) -> list[Array]:
        return [normal(inputs, outputs, deviation=0.02), normal(outputs, deviation=0.02)]

    attend = [*norm(width), *projection(width, 3 * width), *projection(width, width)]
    feed = [*norm(width), *projection(width, 4 * width), *projection(4 * width, width)]
    embeddings = [normal(rows, width, deviation=0.02) for rows in (words, prompt + tokens)]
    weights = embeddings + (attend + feed) * layers + norm(width)
    cache = 2 * layers * prompt * width
    return Problem([indices(words, prompt + tokens)], weights, words + cache, 2 * elements(weights))


def image(batch: int, side: int) -> Problem:
    return Problem([normal(batch, 3, side, side)])


def text(batch: int, tokens: int) -> Problem:
    return Problem([indices(30_000, batch, tokens), ones(batch, tokens)])  # and the mask


def speech(batch: int) -> Problem:
    return Problem([normal(batch, 80, 3000)])  # the spectrogram of 30 seconds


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
    device: str = "cpu"
    dtype: str = "float32"
    model: str = ""  # a published architecture, for which `program` gives only the inputs
    threads: int = 0  # on a CPU; the driver fills it in

    @property
    def problem(self) -> Problem:
        return self.program(*self.sizes)


WORKLOADS = {
    "gelu": Workload("kernels", gelu, (1024, 1024)),
    "softmax": Workload("kernels", softmax, (2048, 1024)),
    "layer_norm": Workload("kernels", layer_norm, (2048, 768)),
    "poisson": Workload("kernels", poisson, (2**21,)),
    "nearest": Workload("kernels", nearest, (4096, 128, 32)),
    "attention": Workload("kernels", attention, (12, 1024, 64)),
    "mlp": Workload("inference", mlp, (1, 784, 256, 128, 10)),
    "gru": Workload("inference", gru, (1, 100, 128, 256)),
    "encoder": Workload("inference", encoder, (1, 128, 6, 384, 12, 1536)),
    "alexnet": Workload("inference", alexnet, (32, 32, 10)),
    "resnet18": Workload("inference", resnet18, (1, 224, 1000)),
    "train_convnet": Workload("training", train_convnet, (64, 3, 28, 4, 32, 10), {"dropout": 0.5}),
    "train_mlp": Workload("training", train_mlp, (128, 784, 256, 128, 10)),
    "train_alexnet": Workload("training", train_alexnet, (32, 32, 10), {"dropout": 0.5}),
    "train_encoder": Workload("training", train_encoder, (8, 128, 2, 384, 12, 1536, 10)),
    "matmul": Workload("floor", matmul, (1024, 1024, 1024)),
    "expression": Workload("overhead", expression, (256,)),
    "one_element": Workload("overhead", expression, (1,)),
    "first_gelu": Workload("first_call", gelu, (1024, 1024)),
    "first_step": Workload("first_call", train_encoder, (8, 128, 2, 384, 12, 1536, 10)),
    "warm_expression": Workload("warm_start", expression, (256,)),
    "warm_gelu": Workload("warm_start", gelu, (1024, 1024)),
}

MODELS = {
    "resnet50": Workload("models", image, (1, 224), model="resnet50"),
    "mobilenet_v2": Workload("models", image, (1, 224), model="mobilenet_v2"),
    "vit_base": Workload("models", image, (1, 224), model="vit_base"),
    "bert_base": Workload("models", text, (1, 128), model="bert_base"),
    "minilm": Workload("models", text, (1, 128), model="minilm"),
    "whisper_tiny": Workload("models", speech, (1,), model="whisper_tiny"),
    "gpt2": Workload("decoding", gpt2, (128, 32, 12, 768, 12, 50257)),
}

# The groups whose time is the program's own work, rather than that of starting or calling it.
STEADY_GROUPS = ["kernels", "inference", "training", "floor"]
