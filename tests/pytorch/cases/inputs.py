"""The arguments of the recorded cases, and the families of them that many ops share."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import inf, nan

Case = tuple[object, ...]


@dataclass(frozen=True)
class T:
    """A leaf, which requires a gradient if it is floating-point, or a view of one."""

    shape: Sequence[int]
    dtype: str = "float32"
    values: Sequence[float] = ()  # Without them, a fixed pattern: floats lie in [-2, 2).
    view: str | None = None  # "transposed" (first and last axes) or "strided" (last axis).
    seed: int | None = None  # Of the pattern; by default the leaf's place in the call.
    special: bool = False  # Whether the pattern has NaN, infinities, zeros and negative integers.


class TypesOnly(tuple[object, ...]):
    """A case that checks only the result's dtype and shape, and so compiles nothing."""


class Twice(tuple[object, ...]):
    """A case whose results are the op's gradients, so that theirs are second derivatives."""


def f(*shape: int) -> T:
    return T(shape)


def of(*values: float, dtype: str = "float32", shape: Sequence[int] | None = None) -> T:
    return T([len(values)] if shape is None else shape, dtype, values)


def index(*values: int, shape: Sequence[int] | None = None) -> T:
    return of(*values, dtype="int64", shape=shape)


def mask(*shape: int) -> T:
    return T(shape, "bool")


def transposed(*shape: int) -> T:
    return T([shape[-1], *shape[1:-1], shape[0]], view="transposed")


def strided(*shape: int) -> T:
    return T([*shape[:-1], 2 * shape[-1]], view="strided")


def each(*choices: Sequence[object]) -> list[Case]:
    return list(product(*choices))


def types(*choices: Sequence[object]) -> list[Case]:
    return [TypesOnly(case) for case in product(*choices)]


LENGTHS = [0, 1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65]  # Around the widths of vectors.
INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]
DTYPES = ["bool", *INTEGERS, "float16", "bfloat16", "float32", "float64"]
VECTORS = [T([3], dtype) for dtype in DTYPES]
KINDS = [T([3], dtype) for dtype in ("bool", "uint8", "int32", "float16", "float32")]
ZERO_D = [T([], dtype) for dtype in ("int64", "bfloat16", "float64")]
NUMBERS = [True, 2, 0.5]

SPECIAL = of(nan, inf, -inf, 0.0, -0.0, 1, -1, 0.5, -2.5, 3, 1e-3, 20, -20, 100, -100, 1e30, 1e-30)
EDGES = (nan, inf, -inf, 0.0, 1.5, -2)
NARROW = of(-128, 127, -1, 0, 100, dtype="int8")
GRID = index(0, 2, 2, 1, shape=[2, 2])
TINY = [NARROW, T([5], "uint8"), T([5], "float16"), mask(5)]
TOO_LARGE = [300, -1, -1e9, nan]

PROMOTIONS = [
    *types(VECTORS, VECTORS),
    *types(VECTORS + ZERO_D, ZERO_D + NUMBERS),
    *types(ZERO_D + NUMBERS, KINDS),
]


def unary(*rest: object, special: T = SPECIAL) -> list[Case]:
    inputs = [special, T([5], "float64"), T([5], "float16"), NARROW]
    options = [[option] for option in rest]
    return each(inputs, *options) + types(VECTORS, *options)


PREDICATE: list[Case] = [
    (of(*EDGES, shape=[6, 1]), of(*EDGES)),
    (NARROW, of(3, 127, 200, 0, 100, dtype="uint8")),
    (of(0.1, 0.5, 1, dtype="float16"), 0.1),
    (1, index(0, 1, 2)),
    (mask(5), mask(5)),
    (f(2, 3), f(2)),
]

ARITHMETIC: list[Case] = [
    *PREDICATE,
    (f(2, 1, 3), f(4, 1)),
    (transposed(3, 5), strided(3, 5)),
    (T([17], "bfloat16"), T([], "float64")),
    (of(0.0, -0.0, 1), -0.0),
    (0.3, f(15)),
    (NARROW, NARROW),
    *types(KINDS, KINDS + NUMBERS),
]

TIES = of(1, 3, 3, 2, 2, 2, -inf, -inf, -inf, 0, inf, inf, shape=[4, 3])
NANS = of(1, nan, 3, nan, 2, 2, 5, 4, shape=[2, 4])

# (x, dims, keepdim)
REDUCTIONS: list[Case] = [
    (f(3, 4), [], False),
    (f(2, 17), [1], True),
    (transposed(16, 3), [0], False),
    (strided(2, 3, 4), [-1, 0], True),
    (T([2, 15], "float16"), [1], False),
    (NARROW, [0], False),
    (TIES, [1], False),
    (f(), [0], True),
    *each([f(0, 3)], [[0], [1]], [False]),
    *each([f(2, 3)], [[2], [1, -1]], [False]),
    *types(VECTORS, [[0]], [False]),
]

# (x, dim)
ALONG: list[Case] = [
    *each([f(2, 17)], [1, 2]),
    (transposed(5, 3), 0),
    (strided(2, 3, 2), -2),
    (T([16], "bfloat16"), 0),
    (T([15], "float64"), 0),
    (of(0, -inf, 1, 1000, 1001, 999, -inf, -inf, -inf, nan, 1, 2, shape=[4, 3]), 1),
    (f(), 0),
    (f(2, 0), 1),
    *types(VECTORS, [0]),
]
