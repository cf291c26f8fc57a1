"""Creation and conversion."""

from math import inf, nan

import torch

from .inputs import (
    DTYPES,
    NARROW,
    NUMBERS,
    SPECIAL,
    TOO_LARGE,
    T,
    each,
    f,
    mask,
    of,
    transposed,
    types,
)
from .table import as_dtype, family, typed

op = family("creation")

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
op("logspace", each([-1], [2], [0, 1, 4, -1], [10, 0.5], [None]), typed(torch.logspace))
op("scalar_tensor", each(NUMBERS, [None, "int8"]), typed(torch.scalar_tensor))
op(
    "result_type",
    types([NARROW, T([], "float16"), mask(2)], [f(), T([2], "uint8"), *NUMBERS]),
    lambda a, b: torch.empty((), dtype=torch.result_type(a, b)),
)
op(
    "randint",
    each([7], [8, 7], [None, "float16"]) + types([-1, 0], [256, 257], ["uint8"]),
    lambda low, high, name: torch.randint(low, high, [2], dtype=as_dtype(name)),
)
op("normal", each([f(2, 3), NARROW], [of(0, 0, 0), of(0, -1, 0), of(0, 0)]))
