"""JAX: each program, and each whole training step, is one jitted function."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from bench.job import Job
from bench.peers.worker import (
    BETA1,
    BETA2,
    EPSILON,
    LEARNING_RATE,
    Call,
    Variants,
    keywords,
    read,
    serve,
)


def layer_norm(x: Array, y: Array, weight: Array, bias: Array) -> Array:
    return jax.nn.standardize(x + y, epsilon=1e-5) * weight + bias


def attention(q: Array, k: Array, v: Array) -> Array:
    tokens, depth = q.shape[-2:]
    scores = (q * depth**-0.5) @ k.mT
    return jax.nn.softmax(jnp.where(jnp.tri(tokens, dtype=bool), scores, -jnp.inf)) @ v


def flash_attention(q: Array, k: Array, v: Array) -> Array:
    """cuDNN's. It wants tokens before heads, which costs no copy if each head is a batch."""
    batches = [x.reshape(-1, x.shape[-2], 1, x.shape[-1]) for x in (q, k, v)]
    output = jax.nn.dot_product_attention(*batches, is_causal=True, implementation="cudnn")
    return output.reshape(q.shape)


def mlp(x: Array, *weights: Array) -> Array:
    for i in range(0, len(weights) - 2, 2):
        x = jax.nn.relu(x @ weights[i] + weights[i + 1])
    return x @ weights[-2] + weights[-1]


def convnet(key: Array, images: Array, *weights: Array, dropout: float) -> Array:
    kernel, bias, *head = weights
    x = jax.nn.relu(jax.lax.conv(images, kernel, (2, 2), "VALID") + bias[:, None, None])
    x = jnp.where(jax.random.bernoulli(key, 1 - dropout, x.shape), x / (1 - dropout), 0)
    return mlp(x.reshape(len(x), -1), *head)


def gru(sequence: Array, from_x: Array, from_h: Array, x_bias: Array, h_bias: Array) -> Array:
    def step(h: Array, gates: Array) -> tuple[Array, Array]:
        (xr, xz, xn), (hr, hz, hn) = (jnp.split(g, 3, -1) for g in (gates, h @ from_h + h_bias))
        candidate = jnp.tanh(xn + jax.nn.sigmoid(xr + hr) * hn)
        h = candidate + jax.nn.sigmoid(xz + hz) * (h - candidate)
        return h, h

    start = jnp.zeros((sequence.shape[1], len(from_h)), sequence.dtype)
    return jax.lax.scan(step, start, sequence @ from_x + x_bias)[1]


def encoder(x: Array, *weights: Array, heads: int) -> Array:
    for i in range(0, len(weights), 12):
        w = weights[i : i + 12]
        q, k, v = mlp(x, *w[:2]).reshape(*x.shape[:2], 3, heads, -1).transpose(2, 0, 3, 1, 4)
        attended = jax.nn.softmax((q * q.shape[-1] ** -0.5) @ k.mT) @ v
        x = layer_norm(x, mlp(attended.swapaxes(1, 2).reshape(x.shape), *w[2:4]), *w[8:10])
        x = layer_norm(x, mlp(x, *w[4:8]), *w[10:])
    return x


def sequence_classifier(key: Array, x: Array, *weights: Array, heads: int) -> Array:
    return mlp(encoder(x, *weights[:-2], heads=heads).mean(1), *weights[-2:])


def conv(x: Array, kernel: Array, stride: int) -> Array:
    """Of images with their channels last, as JAX's libraries have them."""
    padding = [(kernel.shape[2] // 2,) * 2] * 2
    layouts = ("NHWC", "OIHW", "NHWC")
    return jax.lax.conv_general_dilated(x, kernel, (stride,) * 2, padding, None, None, layouts)


def max_pool(x: Array, size: int, padding: int = 0) -> Array:
    paddings = [(0, 0), (padding, padding), (padding, padding), (0, 0)]
    return jax.lax.reduce_window(
        x, -jnp.inf, jax.lax.max, (1, size, size, 1), (1, 2, 2, 1), paddings
    )


def alexnet(key: Array, images: Array, *weights: Array, dropout: float) -> Array:
    x = images.transpose(0, 2, 3, 1)
    for i, pools in enumerate((True, True, False, False, True)):
        x = jax.nn.relu(conv(x, weights[2 * i], 1 if i else 2) + weights[2 * i + 1])
        x = max_pool(x, 2) if pools else x
    side = x.shape[1]
    halves = slice((side + 1) // 2), slice(side // 2, side)  # of an odd side, they overlap
    x = jnp.stack([x[:, rows, cols].mean((1, 2)) for rows in halves for cols in halves], -1)
    x = x.reshape(len(x), -1)
    for i in (10, 12, 14):
        if dropout:
            keeps = jax.random.bernoulli(jax.random.fold_in(key, i), 1 - dropout, x.shape)
            x = jnp.where(keeps, x / (1 - dropout), 0)
        x = mlp(x, *weights[i : i + 2])
        x = jax.nn.relu(x) if i < 14 else x
    return x


def resnet18(images: Array, *weights: Array) -> Array:
    units = (weights[i : i + 5] for i in range(0, len(weights) - 2, 5))

    def normed_conv(x: Array, stride: int) -> Array:
        kernel, scale, shift, mean, variance = next(units)
        return (conv(x, kernel, stride) - mean) * (scale * jax.lax.rsqrt(variance + 1e-5)) + shift

    x = max_pool(jax.nn.relu(normed_conv(images.transpose(0, 2, 3, 1), 2)), 3, padding=1)
    for stride in (1, 1, 2, 1, 2, 1, 2, 1):
        y = normed_conv(jax.nn.relu(normed_conv(x, stride)), 1)
        x = jax.nn.relu(y + (x if stride == 1 else normed_conv(x, stride)))
    return mlp(x.mean((1, 2)), *weights[-2:])


# Functions of the inputs, then the weights. Those that are trained take a random key first.
PROGRAMS: dict[str, Callable[..., Array]] = {
    "gelu": lambda x, bias, y: jax.nn.gelu(x + bias, approximate=False) * y,
    "softmax": jax.nn.softmax,
    "layer_norm": layer_norm,
    "poisson": lambda log_rate, counts: (jnp.exp(log_rate) - counts * log_rate).mean(),
    "nearest": lambda points, centroids: ((points[:, None] - centroids) ** 2).sum(2).argmin(1),
    "attention": attention,
    "mlp": mlp,
    "gru": gru,
    "encoder": encoder,
    "alexnet": partial(alexnet, None, dropout=0),
    "resnet18": resnet18,
    "train_mlp": lambda key, *arrays: mlp(*arrays),
    "train_convnet": convnet,
    "train_alexnet": alexnet,
    "train_encoder": sequence_classifier,
    "matmul": jnp.matmul,
}


def adam_step(model: Callable[..., Array], batch: list[Array], weights: list[Array]) -> Call:
    def loss_of(weights: list[Array], key: Array, x: Array, labels: Array) -> Array:
        log_p = jax.nn.log_softmax(model(key, x, *weights))
        return -jnp.take_along_axis(log_p, labels[:, None], axis=1).mean()

    def update(state: Any, *batch: Array) -> tuple[Any, Array]:
        weights, ms, vs, t = state
        key = jax.random.fold_in(jax.random.key(0), t)
        loss, gradients = jax.value_and_grad(loss_of)(weights, key, *batch)
        ms = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, ms, gradients)
        vs = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, vs, gradients)
        rate, correction = LEARNING_RATE / (1 - BETA1**t), jax.lax.rsqrt(1 - BETA2**t)
        weights = jax.tree.map(
            lambda w, m, v: (w - rate * m / (jnp.sqrt(v) * correction + EPSILON)).astype(w.dtype),
            weights,
            ms,
            vs,
        )
        return (weights, ms, vs, t + 1), loss

    jitted = jax.jit(update, donate_argnums=0)
    ms, vs = (jax.tree.map(jnp.zeros_like, weights) for _ in range(2))
    state = (weights, ms, vs, jnp.int32(1))

    def step() -> Array:
        nonlocal state
        state, loss = jitted(state, *batch)
        return loss.block_until_ready()

    return step


def placed(arrays: list[Any], job: Job) -> Any:
    rounded = [a.astype(jnp.dtype(job["dtype"])) if a.dtype.kind == "f" else a for a in arrays]
    return jax.block_until_ready(jax.device_put(rounded))


def load(job: Job) -> Variants:
    program = partial(PROGRAMS[job["program"]], **keywords(job))
    if (job["program"], job["device"], job["dtype"]) == ("attention", "cuda", "bfloat16"):
        program = partial(flash_attention)
    # By default, a GPU would multiply float32 in TF32.
    precision = "highest" if job["dtype"] == "float32" else "default"
    jax.config.update("jax_default_matmul_precision", precision)
    inputs = placed(read(job["inputs"]), job)
    # A linear layer's weight is [inputs, outputs] in JAX's libraries.
    transposed = [w.T.copy() if w.ndim == 2 else w for w in read(job["weights"])]
    weights = placed(transposed, job)
    if job["training"]:
        yield "default", adam_step(program, inputs, weights)
    else:
        jitted = jax.jit(lambda *inputs: program(*inputs, *weights))
        yield "default", lambda: jitted(*inputs).block_until_ready()


if __name__ == "__main__":
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # saves a hand-over between threads
    serve(load)
