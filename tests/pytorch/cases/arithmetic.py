"""Named arithmetic, division, powers, the rarer maths functions and their forms in place."""

import operator
from math import inf, nan

import torch

from .elementwise import in_place
from .inputs import (
    EDGES,
    KINDS,
    NARROW,
    NUMBERS,
    SPECIAL,
    VECTORS,
    Case,
    T,
    each,
    f,
    index,
    mask,
    of,
    strided,
    types,
    unary,
)
from .table import op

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
    ],
)
for name in ("clamp_min", "clamp_max"):
    op(name, each([SPECIAL, NARROW], [1, 0.5]) + types(KINDS, [0, 0.5]))

# In place.
for name in ("exp_", "abs_", "sign_"):
    op(name, each([f(5), NARROW]), in_place(name))
for name in ("remainder_", "bitwise_xor_", "lt_"):
    op(name, each([NARROW], [3, 0.5, index(7), index(1, 2, shape=[2, 1])]), in_place(name))
op("logical_not_", each([of(0, 2), NARROW]), lambda x: x.detach().clone().logical_not_())
op("clamp_", each([f(5), NARROW], [0, -0.5], [1]), in_place("clamp_"))
op("lerp_", [(f(5), f(5), 0.25), (f(1), f(5), 0.25)], in_place("lerp_"))
op("masked_fill_", [(f(2, 3), mask(3), 1), (f(3), mask(2, 3), 1)], in_place("masked_fill_"))
op("triu_", [(f(3, 3), 1)], in_place("triu_"))
op("index_add_", [(f(3), 0, index(1, 1), f(2))], in_place("index_add_"))
