"""Activations, as layers."""

from typing import Any

from torch import nn
from torch.nn import functional

from .inputs import Case, T, each, f, of
from .table import family

op = family("activations")

# Each kink, and numbers whose exponential overflows.
KINKS = of(0, 1, -1, 3, -3, 6, 0.5, 1e-3, 25, 80, -1e-3, -2.5, 200, -200)
INPUTS = [KINKS, f(2, 17), T([3], "int64")]


def layer(name: str, cases: list[Case]) -> None:
    op(name, cases, lambda x, *options: getattr(nn, name)(*options)(x))


def in_place(x: Any) -> Any:
    first, second = x * 1, x * 2
    nn.ReLU(inplace=True)(first[0])
    nn.LeakyReLU(0.5, inplace=True)(second)
    return first, second


for name in ("ReLU6", "SELU", "SiLU", "Mish", "Hardsigmoid", "Hardswish", "LogSigmoid"):
    layer(name, each(INPUTS))
layer("Sigmoid", [(f(5),)])
layer("Tanh", [(f(5),)])
layer("LeakyReLU", [*each(INPUTS, [0.2]), (T([5], "bfloat16"), 2.0)])
layer("ELU", each(INPUTS, [0.7]))
layer("CELU", [(KINKS, 2.0), (KINKS, 0.0)])
layer("Hardtanh", [(KINKS, -1, 3)])
layer("GELU", [*each([f(2, 17), T([5], "float16")], ["tanh"]), (f(5), "none"), (f(5), "fast")])
layer("Softplus", [*each(INPUTS, [0.25], [20]), (f(9), 2, 1)])
layer("Softmax", [(f(2, 3), 0), (f(2, 3), None), (f(2, 3, 2), None), (f(2, 3), 2)])
layer("LogSoftmax", [(f(2, 3), -1)])
layer("GLU", [(f(4, 3), 0), (f(4, 3), -1), (f(), 0)])
op(
    "RReLU",
    [(KINKS, 0.1, 0.4), (f(3), 0.4, 0.1)],
    lambda x, *bounds: nn.RReLU(*bounds).eval()(x),
)
op(
    "prelu",
    [
        (f(2, 3, 4), f(3)),
        (KINKS, f(1)),
        (f(), f()),
        *each([f(2, 3)], [f(2), f(1, 3), T([3], "float64")]),
    ],
    functional.prelu,
)
op("activations_in_place", [(f(3, 5),)], in_place)
