"""The programs in PyTorch, for eager mode, `torch.compile` and export to ONNX."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.job import ArrayFile, Job
from bench.peers.worker import EPSILON, keywords, read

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


def gru(sequence: Tensor, *weights: Tensor) -> Tensor:
    start = sequence.new_zeros(1, sequence.size(1), weights[1].size(1))
    return torch.gru(sequence, start, weights, True, 1, 0.0, False, False, False)[0]


def encoder_layer(x: Tensor, w: Sequence[Tensor], heads: int) -> Tensor:
    q, k, v = F.linear(x, *w[:2]).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    attended = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
    x = F.layer_norm(x + F.linear(attended, *w[2:4]), x.shape[2:], *w[8:10])
    return F.layer_norm(x + mlp(x, *w[4:8]), x.shape[2:], *w[10:])


def fused_encoder_layer(x: Tensor, w: Sequence[Tensor], heads: int) -> Tensor:
    """The fast path that `nn.TransformerEncoderLayer` takes for inference."""
    return torch._transformer_encoder_layer_fwd(
        x, x.size(2), heads, *w[:4], False, False, 1e-5, *w[8:], *w[4:8]
    )


def encoder(x: Tensor, *weights: Tensor, heads: int, layer: Formula = encoder_layer) -> Tensor:
    for i in range(0, len(weights), 12):
        x = layer(x, weights[i : i + 12], heads)
    return x


def sequence_classifier(x: Tensor, *weights: Tensor, heads: int) -> Tensor:
    return F.linear(encoder(x, *weights[:-2], heads=heads).mean(1), *weights[-2:])


def alexnet(x: Tensor, *weights: Tensor, dropout: float = 0) -> Tensor:
    for i, pools in enumerate((True, True, False, False, True)):
        x = F.conv2d(x, *weights[2 * i : 2 * i + 2], stride=1 if i else 2, padding=1).relu_()
        x = F.max_pool2d(x, 2) if pools else x
    x = F.adaptive_avg_pool2d(x, 2).flatten(1)
    for i in (10, 12, 14):
        x = F.linear(F.dropout(x, dropout, training=dropout > 0), *weights[i : i + 2])
        x = x.relu_() if i < 14 else x
    return x


def resnet18(x: Tensor, *weights: Tensor) -> Tensor:
    units = iter([weights[i : i + 5] for i in range(0, len(weights) - 2, 5)])

    def normed_conv(x: Tensor, stride: int) -> Tensor:
        kernel, scale, shift, mean, variance = next(units)
        y = F.conv2d(x, kernel, stride=stride, padding=kernel.size(2) // 2)
        return F.batch_norm(y, mean, variance, scale, shift)

    x = F.max_pool2d(normed_conv(x, 2).relu_(), 3, 2, 1)
    for stride in (1, 1, 2, 1, 2, 1, 2, 1):
        y = normed_conv(normed_conv(x, stride).relu_(), 1)
        x = y.add_(x if stride == 1 else normed_conv(x, stride)).relu_()
    return F.linear(x.mean((2, 3)), *weights[-2:])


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
    "gru": gru,
    "encoder": encoder,
    "alexnet": alexnet,
    "resnet18": resnet18,
    "train_mlp": mlp,
    "train_convnet": {"default": convnet, "channels last": convnet_channels_last},
    "train_alexnet": alexnet,
    "train_encoder": sequence_classifier,
    "matmul": torch.matmul,
    "expression": lambda a, b, c: (a * b + c).tanh(),
}

# More ways for eager mode, which the compilers find by themselves.
CHANNELS_LAST = "channels-last weights"
EAGER_VARIANTS: dict[str, dict[str, Formula]] = {
    "encoder": {"fused layers": partial(encoder, layer=fused_encoder_layer)},
    "alexnet": {CHANNELS_LAST: alexnet},
    "resnet18": {CHANNELS_LAST: resnet18},
    "train_alexnet": {CHANNELS_LAST: alexnet},
}


def formulas(job: Job, eager: bool = False) -> Iterator[tuple[str, Formula]]:
    program = PROGRAMS[job["program"]]
    variants = program if isinstance(program, dict) else {"default": program}
    more = EAGER_VARIANTS.get(job["program"], {}) if eager else {}
    for name, formula in (variants | more).items():
        yield name, partial(formula, **keywords(job))


def tensors(files: list[ArrayFile]) -> list[Tensor]:
    return [torch.tensor(array) for array in read(files)]


def placed(files: list[ArrayFile], job: Job) -> list[Tensor]:
    dtype = getattr(torch, job["dtype"])
    return [t.to(job["device"], dtype if t.is_floating_point() else None) for t in tensors(files)]


def laid_out(variant: str, weights: list[Tensor]) -> list[Tensor]:
    if variant != CHANNELS_LAST:
        return weights
    return [w.to(memory_format=torch.channels_last) if w.dim() == 4 else w for w in weights]


class Model(torch.nn.Module):  # type: ignore[misc]
    """A formula that owns its weights, which lets a compiler treat them as constants."""

    def __init__(self, formula: Formula, job: Job) -> None:
        super().__init__()
        self.formula = formula
        self.weights = torch.nn.ParameterList(placed(job["weights"], job))
        self.requires_grad_(job["training"])
        self.train(job["training"])

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.formula(*inputs, *self.weights)


def adam_step(loss_of: Callable[..., Tensor], weights: list[Tensor]) -> Callable[..., Any]:
    """A training step on `loss_of(*batch, *weights)` with PyTorch's fastest optimiser."""
    adam = torch.optim.Adam(
        [weight.requires_grad_() for weight in weights], eps=EPSILON, fused=True
    )

    def step(*batch: Tensor) -> Tensor:
        adam.zero_grad()
        loss = loss_of(*batch, *weights)
        loss.backward()
        adam.step()
        return loss.detach()

    return step


def classifier_loss(formula: Formula) -> Callable[..., Tensor]:
    return lambda x, labels, *weights: F.cross_entropy(formula(x, *weights), labels)
