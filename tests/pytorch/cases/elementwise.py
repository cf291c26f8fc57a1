"""Elementwise ops, and their forms in place."""

import operator
from math import inf, nan

import torch
from torch.nn import functional

from .inputs import (
    ARITHMETIC,
    EDGES,
    KINDS,
    NANS,
    NARROW,
    NUMBERS,
    PREDICATE,
    PROMOTIONS,
    SPECIAL,
    TIES,
    TINY,
    TOO_LARGE,
    VECTORS,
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
from .table import family, in_place

op = family("elementwise")


def tensors_only(cases: list[Case]) -> list[Case]:
    return [case for case in cases if all(isinstance(argument, T) for argument in case)]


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


PAIRS: Case = (of(*EDGES, shape=[6, 1]), of(*EDGES))
HALVES = of(0.5, 1.5, 2.5, -0.5, -1.5, 0.49999997, -0.2, -0.0, 8388609, nan, -inf)

for name in ("expm1", "log1p", "log2", "log10", "asin", "acos", "atan"):
    op(name, unary())
for name in ("sinh", "cosh", "asinh", "acosh", "atanh", "sign", "isinf", "isfinite"):
    op(name, unary())
# PyTorch's float16 gradient squares a rounded tangent. Weft's rounds once, as this does.
op("tan", unary(), lambda x: x.float().tan().half() if x.dtype == torch.float16 else x.tan())
for name in ("ceil", "round", "trunc"):
    op(name, unary(special=HALVES))
op("atan2", [PAIRS, (f(17), f(2, 1)), (NARROW, NARROW), *types(KINDS, KINDS)])
op("bitwise_not", each([NARROW, mask(5), T([5], "uint8")]) + types(VECTORS))
for name in ("logical_and", "logical_or", "logical_xor"):
    op(name, [PAIRS, (NARROW, mask(5)), (f(2), f(3)), *types(KINDS, KINDS)])
for name in ("eq", "ne", "lt", "le", "gt", "ge", "mul", "bitwise_and", "bitwise_or", "bitwise_xor"):
    op(f"{name}_method", each([NARROW], [index(-1), 100]), getattr(torch, name))
for name in ("add", "sub"):
    op(
        f"{name}_scaled",
        [
            *each([f(2, 3)], [f(3), 2], [1, -2.5]),
            (NARROW, NARROW, 3),
            (T([5], "float16"), T([5], "float16"), 0.5),
            *types(KINDS, [mask(3), T([3], "int32")], NUMBERS),
        ],
        lambda a, b, alpha, name=name: getattr(torch, name)(a, b, alpha=alpha),
    )

DIVISIONS: list[Case] = [
    (of(7, -7, 1, 0.0, -0.0, 6, shape=[6, 1]), of(2, -2, 0.1)),
    (index(7, -7, 6, 0, 2**62 + 1, shape=[5, 1]), index(2, -2, -1)),
    (NARROW, of(-1, 3, -128, 5, -7, dtype="int8")),
    (of(200, 7, dtype="uint8"), of(255, 3, 2, dtype="uint8", shape=[3, 1])),
    (T([17], "int32"), -3),
    (strided(17), 0.75),
    (T([5], "float16"), T([], "float64")),
    (index(1, 2), index(1, 0)),
    (index(1, 2), 0),
    (f(2), f(3)),
    *types(KINDS, [*KINDS, 2, 0.5]),
]
op(
    "div_rounding",
    [(*case, mode) for case in [PAIRS, *DIVISIONS] for mode in ("trunc", "floor")]
    + each([index(7, -7)], [2], [None, "up"]),
    lambda a, b, mode: torch.div(a, b, rounding_mode=mode),
)
op("floor_divide", DIVISIONS[:5], lambda a, b: torch.floor_divide(a, b).detach())
op("fmod", [PAIRS, *DIVISIONS])
op("remainder", [PAIRS, *DIVISIONS, (7, index(2, -2))], operator.mod)
op(
    "pow_of_number",
    each([2, 0.5, 0], [of(*EDGES), index(0, 3, 10)]) + types([2, 0.5], KINDS),
    torch.pow,
)
op(
    "lerp",
    [
        *each([f(2, 17)], [f(17)], [0, 0.25, 1, -2, f(2, 1), T([17], "float64")]),
        (T([5], "float16"), T([5], "float16"), 0.75),
        (f(2), T([2], "float64"), 0.5),
        (f(2), f(3), 0.5),
        (NARROW, NARROW, 1),
        (T([31, 17], special=True), T([17], special=True), T([31, 1], special=True)),
    ],
)
for name in ("clamp_min", "clamp_max"):
    op(name, each([SPECIAL, NARROW], [1, 0.5]) + types(KINDS, [0, 0.5]))

op(
    "clamp_tensors",
    [
        *each(
            [of(-3, 0.25, 0.75, 4)], [None, of(0), of(0.5, 1.5, shape=[2, 1])], [None, of(1), f(3)]
        ),
        (NARROW, of(0.5), None),
        (of(nan, 1, 2), of(0, nan, 0), None),
        (of(0, 1), of(0), of(1)),
    ],
    torch.clamp,
)
op(
    "masked_fill_tensor",
    each([f(2, 3), T([2, 3], "float64")], [mask(3)], [f(), f(1)]),
    torch.masked_fill,
)
for name in ("exp2", "erfc", "frac", "deg2rad", "rad2deg", "isposinf", "isneginf", "signbit"):
    op(name, unary())
op("lgamma", each([of(nan, inf, 0.5, 1.5, 3, 20, 1e-3, -2.25), NARROW]) + types(VECTORS))
op(
    "sinc",
    each([of(nan, inf, 0.0, 0.5, -2.5, 0.75), of(0.5, 1.25, dtype="float64")]) + types(VECTORS),
)
op(
    "round_decimals",
    each([of(1234.567, -0.125, 0.375, 250, nan, inf), T([5], "float64"), NARROW], [2, 0, -2]),
    lambda x, decimals: torch.round(x, decimals=decimals) if decimals else torch.round(x),
)
op(
    "logit",
    each([of(0, 1, 0.5, 0.125, 0.9, -1, 2, nan)], [None, 0.25]) + types(VECTORS, [None]),
)
op(
    "nan_to_num",
    each([of(*EDGES), of(*EDGES, dtype="float16"), NARROW], [None, 1], [None, 7], [None]),
)
FLOAT_PAIRS: list[Case] = [
    (of(*EDGES, shape=[6, 1]), of(*EDGES)),
    (transposed(3, 5), T([5], "float64")),
    (f(2, 3), f(2)),
]
for name in ("logaddexp", "logaddexp2", "fmax", "fmin", "copysign", "hypot"):
    op(
        name,
        [
            *FLOAT_PAIRS,
            (T([5], "float16"), f()),
            (of(1000, -1000), of(1000, 3)),
            *types(KINDS, KINDS),
        ],
    )
op(
    "nextafter",
    [*FLOAT_PAIRS, (NARROW, NARROW)],
    lambda a, b: torch.nextafter(a, b).detach(),
)
op(
    "xlogy",
    [*each([of(0, 2, -1, shape=[3, 1]), 2], [of(0, 3, -1, nan, inf)]), (NARROW, 2), (f(3), f(2))],
)
op("ldexp", [(f(5), of(-3, 0, 1, 2, 10)), (of(1, 3), of(2, 0.5, dtype="float64"))])
op(
    "heaviside",
    [(of(*EDGES), of(0.5)), (NARROW, NARROW), (mask(4), mask(4)), (f(5), NARROW)],
    lambda x, values: torch.heaviside(x, values).detach(),
)
for name in ("bitwise_left_shift", "bitwise_right_shift"):
    op(
        name,
        each(
            [of(-128, 127, -1, 5, dtype="int8", shape=[4, 1]), of(200, dtype="uint8"), 3],
            [of(0, 1, 7, 8, 100, dtype="uint8"), of(-1, 3, 63, 64, dtype="int64")],
        )
        + types(KINDS, [2]),
    )
op(
    "rsub",
    each([f(3), NARROW], [2, f()], [1, 3]),
    lambda a, b, alpha: torch.rsub(a, b, alpha=alpha),
)
for name in ("addcmul", "addcdiv"):
    op(
        name,
        each([f(2, 3), f(2)], [f(3)], [of(2, -0.5, shape=[2, 1])], [1, 0.3])
        + types(KINDS, [KINDS[2]], [KINDS[2], f()], [2]),
        lambda x, a, b, value, name=name: getattr(torch, name)(x, a, b, value=value),
    )
op(
    "isclose",
    each(
        [of(*EDGES, shape=[6, 1])], [of(*EDGES), f(2, 2), NARROW], [0.5, -1], [0.1], [False, True]
    ),
)

# In place.
op("addcmul_", each([f(2, 3), f(3)], [f(2, 1)], [f(3)]), in_place("addcmul_"))
op("fill_tensor", each([f(2, 3)], [T([], "float64"), f(1)]), in_place("fill_"))
for name in ("exp_", "abs_", "sign_"):
    op(name, each([f(5), NARROW]), in_place(name))
for name in ("remainder_", "bitwise_xor_", "lt_"):
    op(name, each([NARROW], [3, 0.5, index(7), index(1, 2, shape=[2, 1])]), in_place(name))
op("logical_not_", each([of(0, 2), NARROW]), lambda x: x.detach().clone().logical_not_())
op("clamp_", each([f(5), NARROW], [0, -0.5], [1]), in_place("clamp_"))
op("lerp_", [(f(5), f(5), 0.25), (f(1), f(5), 0.25)], in_place("lerp_"))
op("masked_fill_", [(f(2, 3), mask(3), 1), (f(3), mask(2, 3), 1)], in_place("masked_fill_"))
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
