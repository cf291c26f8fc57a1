"""Normalisations and distances, as layers."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from .inputs import T, each, f, of, transposed
from .table import family

op = family("normalization")


def call(layer: Any, x: Any, **parameters: Any) -> Any:
    given = {name: value for name, value in parameters.items() if value is not None}
    return torch.func.functional_call(layer, given, x)


def tracked(kind: str) -> Callable[..., Any]:
    """Two batches in training and one in evaluation, and then the buffers."""

    def run(rank: int, x: Any, weight: Any, bias: Any, momentum: Any, tracks: bool) -> Any:
        make = getattr(nn, f"{kind}{rank}d")
        layer = make(3, 1e-3, momentum, weight is not None, tracks)
        layer = layer.to(x.dtype if x.dtype == torch.float64 else torch.float32)
        first = call(layer, x, weight=weight, bias=bias)
        layer(x.detach() * 2 + 1)
        return first, call(layer.eval(), x, weight=weight, bias=bias), *layer.buffers()

    return run


# (rank, input, weight, bias, momentum, track_running_stats)
op(
    "BatchNorm",
    [
        (1, f(5, 3), f(3), f(3), 0.1, True),
        (1, transposed(2, 3, 4), None, None, None, True),
        (2, f(2, 3, 2, 3), f(3), f(3), 0.25, True),
        (3, T([1, 3, 2, 2, 2], "float64"), None, None, 0.1, False),
        (1, f(0, 3), None, None, 0.1, True),
        *each(
            [1],
            [f(1, 3), f(2, 4), f(2, 3, 2, 2), T([2, 3], "int64")],
            [f(3)],
            [f(3)],
            [0.1],
            [True],
        ),
    ],
    tracked("BatchNorm"),
)
op(
    "InstanceNorm",
    [
        (1, f(3, 5), None, None, 0.1, False),
        (2, f(2, 3, 2, 3), f(3), f(3), 0.25, True),
        (3, f(1, 3, 2, 2, 2), None, None, 0.1, True),
        *each([2], [f(2, 3, 1, 1), f(2, 4, 2, 2), f(3, 2)], [f(3)], [f(3)], [0.1], [False]),
    ],
    tracked("InstanceNorm"),
)
op(
    "GroupNorm",
    [
        (f(2, 6, 2, 3), 2, f(6), f(6)),
        (f(3, 8), 2, None, None),
        (f(2, 6, 2), 4, None, None),
        (f(2, 6, 2), 2, f(4), f(4)),
    ],
    lambda x, groups, weight, bias: call(
        nn.GroupNorm(groups, x.size(1) if weight is None else len(weight), 1e-3, bias is not None),
        x,
        weight=weight,
        bias=bias,
    ),
)
op(
    "LayerNorm",
    [
        (f(2, 3, 4), [3, 4], f(3, 4), f(3, 4)),
        (f(2, 17), [17], f(17), None),
        (f(2, 5), [5], None, None),
        (f(2, 5), [4], None, None),
    ],
    lambda x, shape, weight, bias: call(
        nn.LayerNorm(shape, 1e-3, weight is not None, bias is not None), x, weight=weight, bias=bias
    ),
)
op(
    "RMSNorm",
    [
        (f(2, 3, 4), [3, 4], f(3, 4), 0.01),
        (of(1e-4, 2e-4, -1e-4), [3], None, None),
        (of(1e-2, 2e-2, -1e-2, dtype="bfloat16"), [3], None, None),
        (f(2, 5), [4], None, None),
    ],
    lambda x, shape, weight, eps: call(
        nn.RMSNorm(shape, eps, weight is not None), x, weight=weight
    ),
)
op(
    "LocalResponseNorm",
    [(f(2, 5, 3), 2, 0.5, 0.75, 1), (f(1, 4, 2, 2), 5, 1e-4, 0.6, 2), (f(2, 5), 2, 1, 1, 1)],
    lambda x, *options: nn.LocalResponseNorm(*options)(x),
)
WITH_ZEROS = of(0, 0, 0, 1, -2, 2, 1e-3, 0, 0, shape=[3, 3])
op(
    "normalize",
    [
        (f(2, 5), 2, 1, 1e-12),
        (WITH_ZEROS, 2, 1, 0.01),
        (f(2, 3, 2), 1, [0, 2], 1e-12),
        (f(3), 2, 1, 0),
    ],
    functional.normalize,
)
op(
    "CosineSimilarity",
    [
        (f(3, 17), f(17), 1, 1e-8),
        (f(3, 1), f(3, 4), 0, 1e-8),
        (WITH_ZEROS, f(3, 3), -1, 0.01),
        (f(2, 3), f(2, 4), 1, 1e-8),
        (f(3), f(3), 1, 1e-8),
        (T([2, 3], "int64"), T([2, 3], "int64"), 1, 1e-8),
    ],
    lambda a, b, *options: nn.CosineSimilarity(*options)(a, b),
)
op(
    "PairwiseDistance",
    [
        (f(3, 17), f(17), 2, 1e-6, False),
        (f(2, 3), f(2, 3), 3, 0.1, True),
        (f(3), f(4), 2, 0, False),
    ],
    lambda a, b, *options: nn.PairwiseDistance(*options)(a, b),
)
