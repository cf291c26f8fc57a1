"""Reading and writing at chosen positions."""

import torch
from torch.nn import functional

from .inputs import GRID, NANS, NARROW, T, each, f, index, mask, of, strided, transposed
from .table import family, in_place

op = family("indexing")

op(
    "gather",
    each([f(3, 3), transposed(4, 3), f(1, 3), f(3)], [0, -1], [GRID])
    + each([f(3), NARROW], [0], [index(2, 2, 0), index(5), index(-1), T([0], "int64"), f(1)])
    + each([f()], [0], [index(0, shape=[]), index(0, 0)]),
)
op(
    "index_select",
    each(
        [strided(3, 4)],
        [0, 1],
        [
            index(2, 0, 2),
            index(1, shape=[]),
            of(1, dtype="int32"),
            T([0], "int64"),
            index(4),
            index(-1),
            GRID,
        ],
    )
    + each([f(), f(0), f(1, 3)], [0], [index(0), index(0, 1)]),
)
op(
    "scatter_add",
    each([f(3, 3)], [0, 1], [GRID], [f(2, 2), transposed(2, 2), f(1, 2), T([2, 2], "float64")])
    + each([f(3)], [0], [index(1, 1, 1), index(0, 3, 1)], [f(3)])
    + [
        (NARROW, 0, index(1, 1, 0, 4, 4), NARROW),
        (mask(3), 0, index(1, 1, 0), mask(3)),
        (f(), 0, index(0, shape=[]), f()),
        (f(3), 0, T([0], "int64"), f(0)),
    ],
)
op(
    "masked_select",
    [
        (f(17), mask(17)),
        (transposed(3, 4), mask(4)),
        (f(2), of(0, 0, dtype="bool")),
        (f(), mask(5)),
        (f(0), mask(0)),
        (f(3), f(3)),
        (f(3), mask(2)),
    ],
)
op(
    "nonzero",
    each([mask(17), T([2, 3, 4], "int8"), NANS, f(), of(0, shape=[]), f(2, 0), of(0, -0.0)]),
)
op(
    "index_add",
    [
        *each(
            [f(3, 2)], [0], [index(2, 0, 2), index(0, 1, 3), index(0), f(3)], [f(3, 2)], [1, -0.5]
        ),
        (transposed(2, 3), -1, of(1, 1, dtype="int32"), strided(2, 2), 1),
        (NARROW, 0, index(1, 1, 0, 4, 4), NARROW, 2),
        (f(), 0, index(0), f(), 1),
        (f(3), 0, T([0], "int64"), f(0), 1),
        (f(3), 0, index(0), index(1), 1),
    ],
    lambda *args: torch.index_add(*args[:-1], alpha=args[-1]),
)
op(
    "one_hot",
    each([GRID, index(0, shape=[]), index(-1, 1), T([0], "int64"), NARROW], [-1, 1, 4, 0]),
    functional.one_hot,
)
op("index_add_", [(f(3), 0, index(1, 1), f(2))], in_place("index_add_"))
