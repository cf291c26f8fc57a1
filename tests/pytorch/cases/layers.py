"""Layers."""

from typing import Any

import torch
from torch import nn

from .inputs import each, f
from .products import CONVOLUTIONS, LINEARS, POOLS
from .table import family

op = family("layers")


def through(layer: Any, x: Any, weight: Any, bias: Any) -> Any:
    given = {"weight": weight} if bias is None else {"weight": weight, "bias": bias}
    return torch.func.functional_call(layer, given, x)


def conv_layer(x: Any, weight: Any, bias: Any, *options: Any) -> Any:
    channels = weight.size(1) * options[-1]
    layer = nn.Conv2d(channels, weight.size(0), weight.shape[2:], *options, bias is not None)
    return through(layer, x, weight, bias)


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
