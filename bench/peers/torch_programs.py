"""The programs in PyTorch, for eager mode, `torch.compile` and export to ONNX."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.job import ArrayFile, Job
from bench.peers.worker import read

Formula = Callable[..., Tensor]  # of the inputs, then the weights


def attention_by_hand(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    tokens, depth = q.shape[-2:]
    future = torch.ones(tokens, tokens, dtype=torch.bool).triu(1)
    scores = (q * depth**-0.5) @ k.transpose(-2, -1)
    return scores.masked_fill(future, -torch.inf).softmax(-1) @ v


def mlp(x: Tensor, *weights: Tensor) -> Tensor:
    for i in range(0, len(weights) - 2, 2):
        x = F.linear(x, weights[i], weights[i + 1]).relu()
    return F.linear(x, *weights[-2:])


def convnet(images: Tensor, *weights: Tensor, dropout: float) -> Tensor:
    features = F.conv2d(images, *weights[:2], stride=2).relu()
    return mlp(F.dropout(features, dropout).flatten(1), *weights[2:])


def convnet_channels_last(images: Tensor, *weights: Tensor, dropout: float) -> Tensor:
    return convnet(images.contiguous(memory_format=torch.channels_last), *weights, dropout=dropout)


# Where a user could write a program in several ways, each is timed and the fastest counts.
PROGRAMS: dict[str, Formula | dict[str, Formula]] = {
    "gelu": lambda x, bias, y: F.gelu(x + bias) * y,
    "softmax": lambda x: x.softmax(-1),
    "layer_norm": lambda x, y, weight, bias: F.layer_norm(x + y, weight.shape, weight, bias),
    "poisson": lambda log_rate, counts: (log_rate.exp() - counts * log_rate).mean(),
    "nearest": lambda points, centroids: (points[:, None] - centroids).pow(2).sum(2).argmin(1),
    "attention": {
        "built in": partial(F.scaled_dot_product_attention, is_causal=True),
        "by hand": attention_by_hand,
    },
    "mlp": mlp,
    "train_mlp": mlp,
    "train_convnet": {"default": convnet, "channels last": convnet_channels_last},
    "matmul": torch.matmul,
    "expression": lambda a, b, c: (a * b + c).tanh(),
}


def formulas(job: Job) -> Iterator[tuple[str, Formula]]:
    program = PROGRAMS[job["program"]]
    for name, formula in (program if isinstance(program, dict) else {"default": program}).items():
        yield name, partial(formula, **job["options"])


def tensors(files: list[ArrayFile]) -> list[Tensor]:
    return [torch.tensor(array) for array in read(files)]


class Model(torch.nn.Module):  # type: ignore[misc]
    """A formula that owns its weights, which lets a compiler treat them as constants."""

    def __init__(self, formula: Formula, job: Job) -> None:
        super().__init__()
        self.formula = formula
        self.weights = torch.nn.ParameterList(tensors(job["weights"]))
        self.train(job["training"])

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.formula(*inputs, *self.weights)


def adam_step(loss_of: Callable[..., Tensor], weights: list[Tensor]) -> Callable[..., Any]:
    """A training step on `loss_of(*batch, *weights)` with PyTorch's fastest optimiser."""
    adam = torch.optim.Adam([weight.requires_grad_() for weight in weights], fused=True)

    def step(*batch: Tensor) -> Tensor:
        adam.zero_grad()
        loss = loss_of(*batch, *weights)
        loss.backward()
        adam.step()
        return loss.detach()

    return step


def classifier_loss(formula: Formula) -> Callable[..., Tensor]:
    return lambda x, labels, *weights: F.cross_entropy(formula(x, *weights), labels)
