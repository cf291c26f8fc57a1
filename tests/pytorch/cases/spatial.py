"""Convolutions and pools in one to three dimensions, as layers."""

from math import inf
from typing import Any

import torch
from torch import nn

from .inputs import T, TypesOnly, each, f, of, transposed
from .table import family

op = family("spatial")


def layer(name: str, rank: int) -> Any:
    return getattr(nn, f"{name}{rank}d")


def with_parameters(module: Any, weight: Any, bias: Any, *inputs: Any) -> Any:
    given = {"weight": weight} if bias is None else {"weight": weight, "bias": bias}
    return torch.func.functional_call(module, given, inputs)


def conv(x: Any, weight: Any, bias: Any, *options: Any) -> Any:
    stride, padding, dilation, groups, mode = options
    make, sizes = layer("Conv", weight.dim() - 2), (weight.size(1) * groups, weight.size(0))
    module = make(
        *sizes, weight.shape[2:], stride, padding, dilation, groups, bias is not None, mode
    )
    return with_parameters(module, weight, bias, x)


def conv_transpose(x: Any, weight: Any, bias: Any, *options: Any) -> Any:
    stride, padding, extra, groups, dilation, output_size = options
    make, sizes = (
        layer("ConvTranspose", weight.dim() - 2),
        (weight.size(0), weight.size(1) * groups),
    )
    module = make(
        *sizes, weight.shape[2:], stride, padding, extra, groups, bias is not None, dilation
    )
    return with_parameters(module, weight, bias, x, output_size or None)


# (input, weight, bias, stride, padding, dilation, groups, padding_mode)
op(
    "Conv",
    [
        (f(2, 4, 9), f(6, 2, 3), f(6), 2, 1, 2, 2, "zeros"),
        (f(2, 7), f(3, 2, 2), None, 1, 2, 1, 1, "reflect"),
        (f(1, 2, 4, 5), f(2, 2, 3, 2), f(2), [1, 2], [2, 1], 1, 1, "circular"),
        (f(1, 2, 4, 3, 5), f(2, 1, 2, 3, 2), f(2), [2, 1, 2], [1, 0, 1], [1, 1, 2], 2, "zeros"),
        (f(1, 3, 3, 3), f(2, 1, 2, 2, 2), None, 1, 1, 1, 1, "replicate"),
        (f(1, 2, 3), f(2, 2, 4), None, 1, 0, 1, 1, "zeros"),
        (f(1, 2, 3), f(2, 2, 2), None, 1, 3, 1, 1, "reflect"),
        (f(1, 2, 3), f(2, 2, 2), None, 1, 0, 1, 1, "mirror"),
        (f(1, 2, 3, 3), f(2, 2, 2), None, 1, 0, 1, 1, "zeros"),
    ],
    conv,
)
op(
    "Conv_named_padding",
    [
        (f(2, 2, 7), f(3, 2, 4), f(3), 1, "same", 3, 1, "zeros"),
        (f(1, 2, 4, 5), f(2, 2, 2, 3), None, 1, "same", 1, 1, "reflect"),
        (f(1, 2, 4, 5), f(2, 2, 2, 3), None, 2, "valid", 1, 1, "zeros"),
        *each([f(1, 1, 5)], [f(1, 1, 3)], [None], [2], ["same", "full"], [1], [1], ["zeros"]),
    ],
    conv,
)
# (input, weight, bias, stride, padding, output_padding, groups, dilation, output_size)
op(
    "ConvTranspose",
    [
        (f(2, 4, 5), f(4, 3, 3), f(6), 3, 1, 2, 2, 2, []),
        (f(2, 7), f(2, 1, 2), None, 1, 3, 1, 1, 2, []),
        (f(1, 2, 4), f(2, 2, 1), f(2), 4, 2, 3, 1, 1, []),
        (f(2, 3, 3, 4), f(3, 2, 4, 4), f(2), 2, 1, 0, 1, 1, []),
        (f(1, 2, 3, 3), f(2, 2, 3, 2), None, [2, 1], [1, 0], 0, 1, [1, 2], [6, 5]),
        (f(1, 2, 2, 3, 2), f(2, 2, 2, 2, 3), f(2), [2, 1, 2], [0, 1, 1], [1, 0, 1], 1, 1, []),
        (f(0, 2, 3), f(2, 1, 2), f(1), 2, 0, 0, 1, 1, []),
        (f(1, 2, 3), f(2, 1, 2), None, 2, 0, 2, 1, 1, []),
        (f(1, 2, 3), f(2, 1, 2), None, 1, 4, 0, 1, 1, []),
        (f(1, 2, 3), f(2, 1, 2), None, 2, 0, 0, 1, 1, [8]),
        (f(1, 3, 3), f(2, 1, 2), None, 1, 0, 0, 1, 1, []),
    ],
    conv_transpose,
)
# (rank, input, kernel_size, stride, padding, dilation, ceil_mode)
op(
    "MaxPool_with_indices",
    [
        (1, f(2, 2, 9), 3, 2, 1, 2, False),
        (1, f(2, 5), 2, 2, 1, 1, True),
        (1, f(1, 2), 3, 2, 0, 1, True),
        (2, transposed(2, 2, 6, 5), [3, 2], 2, [1, 0], 1, True),
        (2, of(*[-inf] * 9, shape=[1, 3, 3]), 2, 2, 1, 1, True),
        (3, f(1, 2, 4, 5, 3), [2, 3, 2], [2, 2, 1], [0, 1, 1], 1, True),
        (1, f(1, 2), 3, 2, 0, 1, False),
        (3, f(2, 4, 4), 2, 2, 0, 1, False),
    ],
    lambda rank, x, *options: layer("MaxPool", rank)(*options[:4], True, options[4])(x),
)
# (rank, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
op(
    "AvgPool",
    [
        (1, f(2, 2, 9), 3, 2, 1, False, True, None),
        *each([2], [f(1, 2, 6, 7)], [[3, 4]], [2], [[1, 2]], [True], [False, True], [None]),
        (2, f(2, 5, 5), 3, 1, 1, False, False, None),
        (2, T([1, 4, 5], "int64"), 2, 2, 0, True, True, 3),
        (2, T([1, 4, 4], "bfloat16"), 2, 2, 0, False, True, None),
        (3, f(1, 2, 4, 5, 3), [2, 3, 2], 2, [0, 1, 1], True, False, None),
        (2, f(1, 4, 4), 2, 2, 0, False, True, 0),
        (2, f(1, 4, 4), 2, 2, 2, False, True, None),
        (2, T([1, 4, 4], "int32"), 2, 2, 0, False, True, None),
    ],
    lambda rank, x, *options: layer("AvgPool", rank)(*options[: 5 if rank == 1 else 6])(x),
)
# (rank, input, output_size)
ADAPTIVE = [
    (1, f(2, 2, 10), 4),
    (2, f(2, 3, 4, 5), 1),
    (2, transposed(2, 6, 3), [3, 5]),
    (2, f(1, 2, 2, 2), 2),
    (3, f(1, 2, 4, 5, 3), [2, 3, 2]),
    (2, f(4, 4), 2),
    (2, f(1, 4, 4), [2, 2, 2]),
    (2, T([1, 4, 4], "int64"), 2),
]
op(
    "AdaptiveAvgPool",
    [*ADAPTIVE, TypesOnly((2, f(1, 3, 3), [0, 2])), (2, f(1, 3, 3), -1)],
    lambda rank, x, size: layer("AdaptiveAvgPool", rank)(size)(x),
)
op(
    "AdaptiveMaxPool",
    [*ADAPTIVE, (1, of(*[-inf] * 5, shape=[1, 5]), 3)],
    lambda rank, x, size: layer("AdaptiveMaxPool", rank)(size, True)(x),
)
op(
    "PixelShuffle",
    [(f(2, 8, 2, 3), 2), (f(9, 1, 2), 3), (f(6, 2, 2), 2), (f(4, 2), 2), (f(4, 2, 2), 0)],
    lambda x, factor: nn.PixelShuffle(factor)(x),
)
op(
    "PixelUnshuffle",
    [(f(2, 2, 4, 6), 2), (f(1, 3, 3), 3), (f(1, 4, 3), 2)],
    lambda x, factor: nn.PixelUnshuffle(factor)(x),
)
