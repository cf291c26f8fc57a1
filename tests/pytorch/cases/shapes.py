"""Views, rearrangements and indexing."""

import torch

from .inputs import (
    GRID,
    NANS,
    NARROW,
    T,
    each,
    f,
    index,
    mask,
    of,
    strided,
    transposed,
)
from .table import op

# Views and rearrangements.
RESHAPES = (
    each([f(2, 3, 2), transposed(4, 3), strided(2, 6)], [[-1], [2, 2, 3], [5], [-1, -1], [-2, -6]])
    + each([f(0, 3)], [[3, 0], [-1], [0, -1]])
    + each([f()], [[1, 1], []])
)
op("reshape", RESHAPES)
op("view", RESHAPES, torch.Tensor.view)
op("flatten", each([transposed(2, 3, 2)], [0, 1, 2], [1, -1, 3]) + each([f(), f(0, 2)], [0], [-1]))
op("squeeze", each([f(1, 3, 1), f()], [0, 1, -1, 3]))
op("unsqueeze", each([strided(2, 3), f()], [0, 2, -1, -4]))
op("permute", each([f(2, 3, 4)], [[2, 0, 1], [-1, 1, 0], [0, 0, 1], [0, 1]]) + each([f()], [[]]))
op("transpose", each([f(2, 3, 2), f(17, 3), f()], [0], [-1, 2]))
op("t", each([f(), f(3), strided(2, 3), f(1, 2, 3)]))
op("narrow", each([f(2, 5)], [1], [1, -2, 5, -6], [0, 2, -1]) + each([f()], [0], [0], [1]))
op(
    "slice",
    each([transposed(2, 7)], [1], [None, -3, 9], [None, 5], [1, 3])
    + each([f(3), f()], [0], [-9], [2], [0, 9]),
    torch.ops.aten.slice,
)
op("select", each([f(2, 3), f(3), f()], [0, -1], [-1, 2]))
op(
    "expand",
    each([f(3, 1), f()], [[2, 3, 4], [3, 0], [-1, 3, 1], [2, 1], [3]]) + each([f(3, 1)], [[-1, 2]]),
    torch.Tensor.expand,
)
op(
    "unfold",
    each([f(2, 7)], [1], [1, 3, 8], [1, 2, 4, 0]) + each([transposed(5, 2)], [0], [2], [1]),
    torch.Tensor.unfold,
)
op("clone", each([transposed(2, 3), f()]))
op("contiguous", each([strided(2, 3), f(0)]), torch.Tensor.contiguous)
op(
    "is_contiguous",
    each([f(2, 3), transposed(2, 3), transposed(1, 3), transposed(0, 3), strided(3), strided(1)]),
    torch.Tensor.is_contiguous,
)
op(
    "flip",
    each([f(2, 17)], [[1], [-1, 0], [], [0, 0], [2]])
    + each([f(), f(0), strided(5), mask(4)], [[0]]),
)
op(
    "cat",
    [
        ([f(2, 3), transposed(2, 15), f(2, 0), f(2, 1)], 1),
        ([f(1, 2), f(2, 2)], -2),
        ([NARROW, T([2], "float16"), mask(2)], 0),
        ([f(3)], 0),
        ([f(0), f(2, 2), f(0)], 1),
        ([f(0), f(0)], 0),
        ([f(2, 2), f(3, 3)], 0),
        ([f(2, 2), f(2)], 0),
        ([f(), f()], 0),
        ([f(2)], 1),
        ([], 0),
    ],
)
op(
    "constant_pad_nd",
    each([f(2, 3)], [[1, 2], [-1, 15, 1, 0], [-1, -2], [-2, -2], [], [1], [1] * 6], [0.5])
    + each([NARROW, f(0), mask(2)], [[1, 1]], [3]),
)
for name in ("tril", "triu"):
    op(
        name,
        each([f(3, 4)], [0, -1, 9])
        + each([transposed(2, 3, 2), mask(3, 3), NANS, f(0, 2), f(3)], [1]),
    )

# Indexing.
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
