"""Products and windows."""

from math import inf, nan

from torch.nn import functional

from .inputs import (
    DTYPES,
    Case,
    T,
    each,
    f,
    of,
    strided,
    transposed,
)
from .table import op

op(
    "matmul",
    [
        *each([f(3), f(2, 3), f(2, 2, 3)], [f(3), f(3, 4), f(2, 3, 1)]),
        (f(2, 1, 2, 3), f(3, 3, 2)),
        (f(7, 15), f(15, 17)),
        (transposed(16, 5), strided(5, 16)),
        (f(1, 33), transposed(33, 2)),
        (f(2, 0), f(0, 3)),
        (f(0, 2), f(2, 3)),
        (f(0, 2, 2), f(1, 2, 2)),
        (f(2, 3), f(2, 3)),
        (f(2, 2, 3), f(3, 3, 2)),
        (f(), f(1)),
        (f(3), T([3], "float64")),
        (of(inf, 0, nan, 1, shape=[2, 2]), of(0, 1, 1, 1, shape=[2, 2])),
        *[(T([2, 5], dtype), T([5, 3], dtype)) for dtype in DTYPES],
    ],
)
LINEARS: list[Case] = [
    (f(3, 17), f(5, 17), f(5)),
    (f(2, 2, 3), transposed(4, 3), None),
    (f(3), f(2, 3), f(2)),
    (f(0, 3), f(2, 3), f(2)),
    (f(2, 4), f(2, 3), None),
]
op(
    "linear",
    [
        *LINEARS,
        (f(2, 3), f(3), None),
        (f(2, 3), f(2, 3), f(3)),
        (f(2, 3), f(2, 3), f()),
        (T([4, 5], "float16"), T([6, 5], "float16"), T([6], "float16")),
    ],
    functional.linear,
)
# (input, weight, bias, stride, padding, dilation, groups)
CONVOLUTIONS: list[Case] = [
    (f(2, 3, 5, 7), f(4, 3, 3, 3), f(4), 1, 1, 1, 1),
    (f(1, 4, 7, 6), f(6, 2, 3, 2), None, [2, 1], [0, 2], [1, 2], 2),
    (f(3, 6, 5), f(3, 1, 3, 3), f(3), 2, 1, 1, 3),
]
op(
    "conv2d",
    [
        *CONVOLUTIONS,
        *each([f(1, 2, 8, 7)], [f(2, 2, 3, 2)], [None], [1, 2, 3], [0, 3], [1, 2], [1]),
        (f(1, 2, 7, 7), f(17, 2, 1, 1), f(17), 4, 0, 1, 1),
        (f(1, 17, 3, 3), f(1, 17, 3, 3), None, 1, 0, 1, 1),
        (f(1, 1, 2, 19), f(2, 1, 1, 3), None, 1, 0, 1, 1),
        (transposed(2, 2, 4, 5), strided(2, 2, 2, 2), None, 1, 0, 1, 1),
        (f(0, 1, 3, 3), f(2, 1, 2, 2), f(2), 1, 0, 1, 1),
        (f(1, 1, 0, 3), f(2, 1, 1, 1), None, 1, 1, 1, 1),
        (f(1, 1, 3, 3), f(0, 1, 1, 1), None, 1, 0, 1, 1),
        (f(1, 1, 1, 1), f(1, 1, 5, 5), None, 2, 2, 1, 1),
        *[
            (T([1, 2, 4, 4], dtype), T([2, 2, 2, 2], dtype), T([2], dtype), 2, 1, 1, 1)
            for dtype in ("float64", "bfloat16", "int64")
        ],
        *each(
            [f(1, 2, 3, 3)],
            [f(2, 3, 1, 1), f(2, 2, 4, 1), f(2, 2, 1), T([2, 2, 1, 1], "float64")],
            [None],
            [1],
            [0],
            [1],
            [1],
        ),
        *[
            (f(1, 2, 3, 3), f(2, 2, 1, 1), *options)
            for options in (
                (f(3), 1, 0, 1, 1),
                (None, 0, 0, 1, 1),
                (None, 1, -1, 1, 1),
                (None, 1, 0, 0, 1),
                (None, 1, 0, 1, 2),
            )
        ],
    ],
)
# (input, kernel size, stride, padding, dilation)
POOLS: list[Case] = [(f(2, 2, 5, 7), 2, [], 0, 1), (f(1, 7, 6), [3, 2], [2, 1], [1, 0], [1, 2])]
op(
    "max_pool2d",
    [
        *POOLS,
        *each([f(1, 1, 7, 8)], [3], [1, 2, 4], [0, 1, 2], [1, 2]),
        (transposed(2, 2, 4, 5), 2, 1, 1, 1),
        (f(1, 2, 35), 2, [], 0, 1),
        *each(
            [
                of(*[1] * 9, shape=[1, 3, 3]),
                of(*[-inf] * 9, shape=[1, 3, 3]),
                of(1, nan, 3, 4, 5, 6, 7, 8, nan, shape=[1, 3, 3]),
            ],
            [2],
            [1],
            [0, 1],
            [1],
        ),
        *each(
            [
                T([1, 4, 4], "float16"),
                T([1, 4, 4], "int32"),
                f(0, 1, 4, 4),
                f(4, 4),
                f(1, 0, 4),
                f(1, 0, 4, 4),
            ],
            [2],
            [2],
            [1],
            [1],
        ),
        (f(1, 2, 2), 3, [], 0, 1),
    ],
)
op(
    "dropout",
    [
        (f(5), 0.5, False),
        (f(5), 0.0, True),
        (f(5), 1.0, True),
        (f(5), 1.5, True),
        (f(5), -0.1, False),
    ],
)
