"""Products and windows."""

from math import inf, nan

import torch
from torch.nn import functional

from .inputs import DTYPES, Case, T, each, f, of, strided, transposed
from .table import family

op = family("products")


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
op("mm", each([f(2, 3), f(3), f(1, 2, 3)], [f(3, 4), f(2, 3)]))
op("bmm", each([f(2, 2, 3), f(2, 3)], [f(2, 3, 4), f(1, 3, 4)]))
op("mv", each([transposed(2, 3), f(3)], [f(3), f(2), f(3, 1)]))
op("dot", [*each([f(17), f(1, 17)], [strided(17), f(1), T([17], "float64")]), (f(0), f(0))])
op("outer", each([f(3), T([2], "int32"), f()], [f(4), f(1, 2)]))
op(
    "cdist",
    [
        *each([f(3, 5)], [f(2, 4, 5)], [2.0, 1.0, 3.0, inf, -1.0]),
        (of(1, 2, 3, 4, shape=[2, 2]), of(1, 2, shape=[1, 2]), 2.0),
        (of(1, -1, 0, 2, shape=[2, 2]), of(0, 0, shape=[1, 2]), inf),
        *each([f(2, 3)], [f(2, 2), f(3), T([2, 3], "float64"), f(0, 3)], [2.0]),
    ],
)
op(
    "einsum",
    [
        ("ij,jk->ik", [f(2, 3), f(3, 4)]),
        ("ij, jk", [f(2, 3), transposed(3, 4)]),
        ("bA", [f(2, 3)]),
        ("ii", [f(3, 3)]),
        ("iji->ji", [f(3, 2, 3)]),
        ("iii->i", [f(2, 2, 2)]),
        ("i,j", [f(2), f(3)]),
        ("i,i", [f(17), f(17)]),
        (",i->", [f(), f(3)]),
        ("bhqd,bhkd->bhqk", [f(2, 2, 3, 4), f(2, 2, 3, 4)]),
        ("...ij,...jk->...ki", [f(2, 1, 2, 3), f(3, 3, 2)]),
        ("a...b,b", [f(2, 3, 2, 2), f(2)]),
        ("...i->i", [f(2, 3)]),
        ("bn,anm,bm->ba", [f(2, 3), f(2, 3, 4), f(2, 4)]),
        ("ij,jk", [T([2, 3], "bfloat16"), T([3, 2], "bfloat16")]),
        ("ij,jk", [T([2, 3], "bfloat16"), f(3, 2)]),
        ("ijk,jl->i", [f(2, 3, 2), f(3, 2)]),
        ("ij,jk", [f(2, 1), f(3, 2)]),
        ("ij,jk", [f(2, 0), f(0, 2)]),
        ("ij,jk", [T([2, 3], "int32"), T([3, 2], "int32")]),
        ("ij,jk", [f(2, 3), f(2, 3)]),
        ("ij,jk", [f(2, 3), T([3, 2], "float64")]),
        *each(["ii", "i", "ijk", "ij,j", "ij->k", "ij->ii", "i1", "..j", "......"], [[f(2, 3)]]),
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
op("cdist_mode", each([f(2, 3)], [f(4, 3)], [2], [None, 2, 3]), torch.ops.aten.cdist)
EMPTY_BATCHES = each(
    [T([3], "int32")], [T([0, 2, 5], "int32")], [T([0, 5, 3], "int32")], [0.0, 0.5, 2], [2]
)
for name, left, right in (
    ("addmm", f(2, 5), f(5, 3)),
    ("addmv", f(3, 5), f(5)),
    ("addr", f(2), f(3)),
    ("baddbmm", f(4, 2, 5), f(4, 5, 3)),
    ("addbmm", f(4, 2, 5), f(4, 5, 3)),
):
    op(
        name,
        [
            *each([f(3)], [left], [right], [1, 0.5], [1, -2]),
            (of(nan), left, right, 0, 1),
            (f(7), left, right, 1, 1),
            (T([3], "int32"), *(T(t.shape, "int32") for t in (left, right)), 0.5, 2),
            (f(3), right, f(), 1, 1),
            *(EMPTY_BATCHES if name == "addbmm" else []),
        ],
        lambda x, a, b, beta, alpha, name=name: getattr(torch, name)(
            x, a, b, beta=beta, alpha=alpha
        ),
    )
