"""JAX: each program, and each whole training step, is one jitted function."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from bench.job import Job
from bench.peers.worker import BETA1, BETA2, EPSILON, LEARNING_RATE, Call, Variants, read, serve


def layer_norm(x: Array, y: Array, weight: Array, bias: Array) -> Array:
    return jax.nn.standardize(x + y, epsilon=1e-5) * weight + bias


def attention(q: Array, k: Array, v: Array) -> Array:
    tokens, depth = q.shape[-2:]
    scores = (q * depth**-0.5) @ k.mT
    return jax.nn.softmax(jnp.where(jnp.tri(tokens, dtype=bool), scores, -jnp.inf)) @ v


def mlp(x: Array, *weights: Array) -> Array:
    for i in range(0, len(weights) - 2, 2):
        x = jax.nn.relu(x @ weights[i] + weights[i + 1])
    return x @ weights[-2] + weights[-1]


def convnet(key: Array, images: Array, *weights: Array, dropout: float) -> Array:
    kernel, bias, *head = weights
    x = jax.nn.relu(jax.lax.conv(images, kernel, (2, 2), "VALID") + bias[:, None, None])
    x = jnp.where(jax.random.bernoulli(key, 1 - dropout, x.shape), x / (1 - dropout), 0)
    return mlp(x.reshape(len(x), -1), *head)


# Functions of the inputs, then the weights. Those that are trained take a random key first.
PROGRAMS: dict[str, Callable[..., Array]] = {
    "gelu": lambda x, bias, y: jax.nn.gelu(x + bias, approximate=False) * y,
    "softmax": jax.nn.softmax,
    "layer_norm": layer_norm,
    "poisson": lambda log_rate, counts: (jnp.exp(log_rate) - counts * log_rate).mean(),
    "nearest": lambda points, centroids: ((points[:, None] - centroids) ** 2).sum(2).argmin(1),
    "attention": attention,
    "mlp": mlp,
    "train_mlp": lambda key, *arrays: mlp(*arrays),
    "train_convnet": convnet,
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
            lambda w, m, v: w - rate * m / (jnp.sqrt(v) * correction + EPSILON), weights, ms, vs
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


def load(job: Job) -> Variants:
    program = partial(PROGRAMS[job["program"]], **job["options"])
    inputs = jax.block_until_ready(jax.device_put(read(job["inputs"])))
    # A linear layer's weight is [inputs, outputs] in JAX's libraries.
    transposed = [w.T.copy() if w.ndim == 2 else w for w in read(job["weights"])]
    weights = jax.block_until_ready(jax.device_put(transposed))
    if job["training"]:
        yield "default", adam_step(program, inputs, weights)
    else:
        jitted = jax.jit(lambda *inputs: program(*inputs, *weights))
        yield "default", lambda: jitted(*inputs).block_until_ready()


if __name__ == "__main__":
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # saves a hand-over between threads
    serve(load)
