"""Creation, conversion, elementwise ops and writes in place."""

import operator
from collections.abc import Callable
from math import inf, nan
from typing import Any

import torch
from torch.nn import functional

from .inputs import (
    ARITHMETIC,
    DTYPES,
    EDGES,
    KINDS,
    NANS,
    NARROW,
    NUMBERS,
    PREDICATE,
    PROMOTIONS,
    SPECIAL,
    TIES,
    ZERO_D,
    Case,
    T,
    each,
    f,
    index,
    mask,
    of,
    strided,
    transposed,
    types,
    unary,
)
from .table import op


def as_dtype(name: str | None) -> Any:
    return name and getattr(torch, name)


def typed(function: Callable[..., Any]) -> Callable[..., Any]:
    """The last argument names a dtype."""
    return lambda *args: function(*args[:-1], dtype=as_dtype(args[-1]))


def in_place(method: str) -> Callable[..., Any]:
    return lambda x, *args: getattr(x.clone(), method)(*args)


def tensors_only(cases: list[Case]) -> list[Case]:
    return [case for case in cases if all(isinstance(argument, T) for argument in case)]


def write_through_views(x: Any, y: Any) -> Any:
    base = x * 2
    column = base.t()[1]
    base[0] = y
    column.add_(base[1, 0].clone())
    base[:, ::2].mul_(3)
    return base * column.unsqueeze(1)


TINY = [NARROW, T([5], "uint8"), T([5], "float16"), mask(5)]
TOO_LARGE = [300, -1, -1e9, nan]

# Creation and conversion.
op(
    "full",
    each([[2, 3]], [*NUMBERS, nan], [None])
    + each([[], [0], [-1]], [1.5], ["float16"])
    + each([[2]], TOO_LARGE, ["uint8", "float16"]),
    typed(torch.full),
)
op("zeros", each([[2, 3], [-1]], [None, "int8"]), typed(torch.zeros))
op("ones", each([[], [17]], [None, "bool"]), typed(torch.ones))
op("zeros_like", each([transposed(2, 3), NARROW], [None, "float64"]), typed(torch.zeros_like))
op("ones_like", each([f(), mask(3)], [None, "int16"]), typed(torch.ones_like))
op(
    "arange",
    each([0, 5], [5, -12], [1, -4, 0], [None])
    + each([-2], [15], [1], ["float32", "int8"])
    + each([0, -0.5], [1, 2.0, inf], [0.3, -0.5], [None, "float64"]),
    typed(torch.arange),
)
op("arange_to", each([2.5, 0.0, -1.0]), torch.arange)
op(
    "range",
    [*each([1], [4, 1, 0], [1, 0.7, -1, 0], [None]), (0, 6, 2, "int32")],
    typed(torch.range),
)
op(
    "linspace",
    each([-1], [2.5], [0, 1, 2, 17, -1], [None]) + each([9.5], [-3], [6], ["int32", "float64"]),
    typed(torch.linspace),
)
op("eye", [*each([0, 3, -1], [2, 3], [None]), (2, 17, "bool")], typed(torch.eye))
op("full_like", each([f(2), NARROW], [2.5, 300], [None, "float64"]), typed(torch.full_like))
op("new_full", each([f(2), NARROW], [[1, 2]], [2.5], [None, "bool"]), typed(torch.Tensor.new_full))
for name in ("new_zeros", "new_ones"):
    op(name, each([NARROW], [[2], [-1]], [None, "float16"]), typed(getattr(torch.Tensor, name)))
op("new_empty", types([NARROW], [[2], [-1]], [None, "float16"]), typed(torch.Tensor.new_empty))
op("empty", types([[2, 3], [-1]], [None, "int8"]), typed(torch.empty))
for name in ("empty_like", "rand_like", "randn_like"):
    op(name, types([T([2], "float16"), NARROW], [None, "float64"]), typed(getattr(torch, name)))
op("bernoulli", each([of(0, 1, 1, 0), of(0, 1, dtype="float16"), of(0.5, 1.5), of(nan), NARROW]))
op("type_as", [(f(3), NARROW), (NARROW, T([], "float64"))], lambda x, y: x.type_as(y).detach())
op(
    "tensor",
    each([[1, 2], [1, 2.5], [True, False], [], [2**62 + 1]], [None])
    + each([[0.1, 3]], ["bfloat16", "int32", "bool"]),
    typed(torch.tensor),
)
op(
    "to",
    each([of(0.0, -0.0, 0.1, 1.9, 100.5), NARROW], DTYPES)
    + each([SPECIAL], ["bool", "float16", "bfloat16"]),
    lambda x, name: x.to(as_dtype(name)),
)

# Elementwise.
for name in ("neg", "abs", "floor", "sqrt", "exp", "log", "tanh", "erf", "sin", "cos"):
    op(name, unary())
for name in ("square", "reciprocal", "rsqrt", "sigmoid", "relu", "logical_not", "isnan"):
    op(name, unary())
op(
    "gelu",
    unary(special=of(nan, 0.0, -0.0, 1, -1, 0.5, 3, 1e-3, 20, -20, 1e30, -1e30)),
    functional.gelu,
)
op("add", ARITHMETIC + PROMOTIONS + each([f(), f(0, 1), f(16), f(33)], [f(), f(1)]), operator.add)
op("sub", ARITHMETIC, operator.sub)
op("mul", [*ARITHMETIC, (of(0.001, 0.1, dtype="float16"), of(1e5, shape=[]))], operator.mul)
op(
    "div",
    [*ARITHMETIC, (index(7, -7, 0), 0), (of(6e4, 1, dtype="float16"), of(1e5, shape=[]))],
    operator.truediv,
)
op("maximum", tensors_only(ARITHMETIC))
op("minimum", tensors_only(ARITHMETIC))
for name in ("and", "or", "xor"):
    op(f"bitwise_{name}", PREDICATE + types(KINDS, NUMBERS), getattr(operator, f"__{name}__"))
for name in ("eq", "ne", "lt", "le", "gt", "ge"):
    op(name, PREDICATE, getattr(operator, name))
op(
    "where",
    [
        (mask(2, 1), f(3), f(2, 3)),
        (mask(17), strided(17), 0),
        (mask(5), -inf, T([5], "float16")),
        (mask(5), 1, 2.5),
        (mask(0), f(), f(1)),
        (f(3), f(3), f(3)),
        (mask(2), f(3), f(3)),
        *types([mask(3)], KINDS, KINDS + ZERO_D + NUMBERS),
    ],
)
op(
    "pow",
    each([SPECIAL], [0, 1, 2, 3, 4, -1, -2, 0.5, -0.5, 2.5, -3])
    + each([NARROW], [0, 5, -1, 2.0, 300])
    + each([T([17], "float16")], [3, -2])
    + types(KINDS, NUMBERS),
)
op(
    "pow_tensor",
    [
        (of(*EDGES, shape=[6, 1]), of(*EDGES)),
        (f(5), index(0, 1, 2, 3, -2)),
        (index(1, 2, 3), f(3)),
        (index(-2, -1, 0, 1, 3, shape=[5, 1]), index(-3, -2, 0, 1, 5, 70)),
        (NARROW, of(3, dtype="int8")),
        (mask(2), mask(2)),
        (f(2), f(3)),
    ],
    torch.pow,
)
op(
    "clamp",
    each([of(nan, inf, -inf, -1, 1, 0.5, 2)], [None, -1, nan], [None, 1, -2])
    + each([NARROW], [0, 0.5], [50])
    + each(TINY, TOO_LARGE, [None])
    + each(TINY, [None], [*TOO_LARGE, True])
    + types(KINDS, [0, 0.5], [None]),
)
op(
    "masked_fill",
    [
        (f(3, 4), mask(4), -inf),
        (f(4), mask(3, 1), 2),
        (NARROW, mask(5), 2.5),
        (f(3), f(3), 0),
        (f(3), mask(2), 0),
        *each(TINY, [mask(5)], TOO_LARGE),
    ],
)
op(
    "equal",
    [
        (NANS, NANS),
        (TIES, TIES),
        (f(3), f(3)),
        (f(3), f(1, 3)),
        (f(0), f(0)),
        (of(1, 2), index(1, 2)),
    ],
)
op(
    "allclose",
    [
        *each(
            [of(1, inf, nan)],
            [of(1.001, inf, nan), of(1, -inf, nan)],
            [1e-2, 1e-4],
            [0.0],
            [False, True],
        ),
        (index(1, 5), index(2, 5), 0.0, 1.0, False),
        (f(2), index(1, 2), 0.0, 0.0, False),
        (f(2), f(3), 0.0, 0.0, False),
    ],
)

# In place.
WRITES: list[Case] = [
    (f(2, 3), f(3)),
    (f(3), 2),
    (T([5], "float16"), f(5)),
    (f(3), f(2, 3)),
    (f(3), f(1, 3)),
    *types(KINDS, [index(1), f(1), 0.5]),
]
for name in ("add_", "sub_", "mul_", "div_"):
    op(name, WRITES, in_place(name))
op(
    "copy_",
    [(f(2, 3), f(3)), (NARROW, f(5)), (f(3), T([3], "float64")), (f(3), f(2, 3))],
    in_place("copy_"),
)
op("fill_", each([f(2), f(1), *TINY], [2.5, *TOO_LARGE]), in_place("fill_"))
op("write_through_views", [(f(2, 3), f(3)), (transposed(4, 17), f())], write_through_views)
