"""Layers, losses and optimisers."""

from collections.abc import Callable
from math import inf
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from .inputs import GRID, VECTORS, T, each, f, index, of
from .products import CONVOLUTIONS, LINEARS, POOLS
from .table import family

op = family("layers")


def through(layer: Any, x: Any, weight: Any, bias: Any) -> Any:
    given = {"weight": weight} if bias is None else {"weight": weight, "bias": bias}
    return torch.func.functional_call(layer, given, x)


def conv_layer(x: Any, weight: Any, bias: Any, *options: Any) -> Any:
    layer = nn.Conv2d(x.size(-3), weight.size(0), weight.shape[2:], *options, bias is not None)
    return through(layer, x, weight, bias)


def training(optimizer: Callable[..., Any]) -> Callable[..., Any]:
    """Five steps at a falling rate. The second parameter has no gradient in the first two."""

    def train(first: Any, second: Any, *options: Any) -> Any:
        a, b = (start.detach().clone().requires_grad_() for start in (first, second))
        stepper = optimizer([a, b], *options)
        for step in range(5):
            stepper.zero_grad()
            (a * a * (b.detach() if step < 2 else b)).sum().backward()
            stepper.step()
            stepper.param_groups[0]["lr"] *= 0.9
        return torch.cat([a, b]).detach()

    return train


op(
    "Linear",
    LINEARS,
    lambda x, w, b: through(nn.Linear(w.size(1), w.size(0), b is not None), x, w, b),
)
op("Conv2d", CONVOLUTIONS, conv_layer)
op("MaxPool2d", POOLS, lambda x, *options: nn.MaxPool2d(*options)(x))
op("Flatten", each([f(2, 3, 2)], [0, 1], [1, -1]), lambda x, *dims: nn.Flatten(*dims)(x))
op(
    "Sequential",
    [(f(2, 2, 4, 5),)],
    nn.Sequential(nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(), nn.Flatten()).eval(),
)
MODES = ["none", "mean", "sum"]
op(
    "mse_loss",
    each([f(2, 17), f(0, 17)], [f(17)], MODES)
    + each([f(3), T([3], "float16")], [f(2), *VECTORS[-4:], index(1, 2, 3)], ["mean"]),
    lambda x, target, mode: functional.mse_loss(x, target, reduction=mode),
)
op(
    "cross_entropy",
    [
        *each([f(3, 17)], [index(16, 0, 3), index(1, -100, 2), f(3, 17)], [-100], MODES),
        *each([f(2, 3, 2)], [GRID], [2], MODES),
        *each(
            [f(2, 3)],
            [
                index(-100, -100),
                index(0, 3),
                index(0, -1),
                index(0),
                of(0, 2, dtype="uint8"),
                of(0, 2, dtype="int32"),
                f(2),
            ],
            [-100],
            ["mean"],
        ),
        (f(3), index(1, shape=[]), -100, "none"),
        (f(2, 3, 2), f(2, 3, 2), -100, "mean"),
        (f(2, 3), f(2, 3), 1, "mean"),
        (f(0, 3), T([0], "int64"), -100, "mean"),
        (of(0, -inf, 1, 1000, 0, -1000, shape=[2, 3]), index(0, 2), -100, "none"),
        (T([2, 3], "float64"), index(0, 2), -100, "mean"),
        (T([2, 3], "float16"), index(0, 2), -100, "mean"),
        (T([2, 3], "int64"), index(0, 2), -100, "mean"),
    ],
    lambda x, target, ignored, mode: functional.cross_entropy(
        x, target, ignore_index=ignored, reduction=mode
    ),
)
# (lr, momentum, dampening, weight_decay, nesterov)
op(
    "SGD",
    [
        (f(17), f(17), *options)
        for options in (
            (0.05, 0, 0, 0, False),
            (0.05, 0.9, 0, 0.1, True),
            (0.05, 0.9, 0.3, 0.1, False),
            (0.05, 0, 0, 0, True),
            (-1, 0, 0, 0, False),
        )
    ],
    training(torch.optim.SGD),
)
# (lr, beta1, beta2, eps, weight_decay)
op(
    "Adam",
    [
        (f(17), f(17), *options)
        for options in (
            (0.1, 0.9, 0.999, 1e-8, 0),
            (0.1, 0.5, 0.8, 0.01, 0.2),
            (0.1, 1.0, 0.9, 1e-8, 0),
            (0.1, 0.9, 0.9, -1, 0),
        )
    ],
    training(
        lambda parameters, lr, beta1, beta2, *rest: torch.optim.Adam(
            parameters, lr, (beta1, beta2), *rest
        )
    ),
)
