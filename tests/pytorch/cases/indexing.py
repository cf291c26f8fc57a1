"""Reading and writing at chosen positions."""

from math import inf, nan, prod
from random import Random
from typing import Any

import torch
from torch.nn import functional

from .inputs import (
    GRID,
    LENGTHS,
    NANS,
    NARROW,
    TINY,
    VECTORS,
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
)
from .table import family, in_place

op = family("indexing")

NOWHERE = T([0], "int64")
SOME = of(1, 0, 1, dtype="bool")
REDUCTIONS = ["sum", "prod", "mean", "amax", "amin"]


def draw_shape(rng: Random, rank: int) -> list[int]:
    shape = [rng.randint(1, 4) for _ in range(rank)]
    shape[rng.randrange(rank)] = rng.choice(LENGTHS[1:])
    return shape


def draw_positions(rng: Random, shape: list[int], low: int, end: int) -> T:
    return index(*(rng.randrange(low, end) for _ in range(prod(shape))), shape=shape)


def draw_scatter(rng: Random) -> Case:
    """(x, dim, index, source), with a position for each element."""
    shape = draw_shape(rng, rng.randint(1, 3))
    dim = rng.randrange(len(shape))
    part = [rng.randint(1, 9 if axis == dim else size) for axis, size in enumerate(shape)]
    return f(*shape), dim, draw_positions(rng, part, 0, shape[dim]), f(*part)


def draw_slices(rng: Random) -> Case:
    """(x, dim, index, source), with a position for each slice."""
    shape = draw_shape(rng, rng.randint(1, 3))
    dim, count = rng.randrange(len(shape)), rng.randint(1, 9)
    source = f(*shape[:dim], count, *shape[dim + 1 :])
    return f(*shape), dim, draw_positions(rng, [count], 0, shape[dim]), source


# NumPy's indexing. An item is an integer, a bool, None, a tensor, "..." or "start:stop:step".
def items(written: list[Any]) -> tuple[Any, ...]:
    def item(text: str) -> Any:
        return ... if text == "..." else slice(*(int(n) if n else None for n in text.split(":")))

    return tuple(item(part) if isinstance(part, str) else part for part in written)


def draw_items(rng: Random) -> tuple[T, list[object], list[int]]:
    """A tensor, indices that are mostly valid for it, and the shape that they select."""
    shape = draw_shape(rng, rng.randint(1, 5))
    picks = [rng.randint(1, 3) for _ in range(rng.randint(1, 2))]
    drawn: list[object] = []
    rest = list(shape)
    while rest:
        size = rest[0]
        kind = rng.choice(["integer", "0-d", "slice", "slice", "tensor", "tensor", "mask", "other"])
        used = rng.randint(1, min(2, len(rest))) if kind == "mask" else int(kind != "other")
        if kind in ("integer", "0-d"):
            position = rng.randrange(-size, size)
            drawn.append(position if kind == "integer" else index(position, shape=[]))
        elif kind == "slice":
            start, stop = (rng.choice(["", rng.randint(-size - 1, size + 1)]) for _ in range(2))
            drawn.append(f"{start}:{stop}:{rng.choice(['', 2, 3])}")
        elif kind == "tensor":
            drawn.append(draw_positions(rng, [rng.choice([1, n, n]) for n in picks], -size, size))
        elif kind == "mask":
            count = prod(rest[:used])
            chosen = rng.sample(range(count), min(count, picks[-1]))
            drawn.append(of(*(i in chosen for i in range(count)), dtype="bool", shape=rest[:used]))
        elif "..." in drawn or rng.random() < 0.5:
            drawn.append(rng.choice([None, None, None, True]))
        else:
            drawn.append("...")
            used = rng.randint(0, len(rest))
        rest = rest[used:]
        if "..." not in drawn and rng.random() < 0.15:
            break
    probes = [
        torch.tensor(i.values, dtype=getattr(torch, i.dtype)).view(i.shape)
        if isinstance(i, T)
        else i
        for i in drawn
    ]
    try:
        selected = list(torch.empty(shape)[items(probes)].shape)
    except IndexError:
        selected = []
    return f(*shape), drawn, selected


def draw_write(rng: Random) -> Case:
    x, drawn, selected = draw_items(rng)
    shape = [rng.choice([1, size, size]) for size in selected[rng.choice([0, 0, 1, 2]) :]]
    return x, drawn, f(*shape)


def assign(x: Any, written: list[Any], values: Any) -> Any:
    result = x.clone()
    result[items(written)] = values
    return result


def write_to_selection(x: Any, written: list[Any]) -> tuple[Any, Any]:
    result = x.clone()
    return result, result[items(written)].mul_(2)


def update_selection(x: Any, written: list[Any]) -> Any:
    result = x.clone()
    result[items(written)] *= 2
    return result


def take_along_dim(x: Any, indices: Any, dim: int | None) -> Any:
    """PyTorch wraps an index that is too large, and cannot flatten every view. Weft differs."""
    result = torch.take_along_dim(x.contiguous(), indices, dim)
    if dim is not None and result.numel() > 0 and indices.max() >= x.size(dim):
        raise IndexError
    return result


ROWS = index(2, -3, 1)
SELECTIONS: list[Case] = [
    *each(
        [f(3, 2, 3)],
        [
            [1, -1, 0],
            ["...", None, "::2"],
            ["1:", 0, "-9:2"],
            [ROWS],
            [":", index(1, 0, shape=[2, 1]), ROWS],
            [ROWS, ":", ROWS],
            [0, ":", ROWS],
            [index(-1, shape=[]), None, of(1, dtype="int32")],
            [mask(3, 2, 3)],
            ["...", SOME],
            [mask(3, 2), "1:"],
            [SOME, "...", index(0, 2)],
            [":", True, 1],
            [NOWHERE],
            [3],
            [0, 0, 0, 0],
            ["::-1"],
            [index(0, -4)],
            [ROWS, index(0, 1)],
            [mask(2)],
            [f(2)],
        ],
    ),
    *each([f()], [[], [None], [False], [of(1, dtype="bool", shape=[])], [0]]),
    (transposed(3, 17), [of(1, 0, 2, dtype="uint8")]),
    (f(0, 2), [index(0)]),
    *each([transposed(3, 4), strided(3, 4)], [[2, -3], [0, 4]]),
]
op("index", SELECTIONS, lambda x, written: x[items(written)], lambda rng: draw_items(rng)[:2])
op(
    "index_put_",
    [
        *each(
            [f(3, 3)], [[1], [ROWS], [":", ROWS], [SOME], ["...", SOME]], [f(), f(3), f(1, 2, 1)]
        ),
        (f(3, 2, 3), [ROWS, ":", index(0)], f(3, 2)),
        (transposed(3, 2), [index(1, 1, 1), "1:"], f(3, 1)),
        (f(3), [index(3)], f(1)),
        (f(3, 4), [-1, 2], f()),
        *each([f(3)], [["1:"], [index(0, 1)], [SOME]], [T([2], "float64"), T([], "float64")]),
    ],
    assign,
    draw_write,
)
op(
    "index_put_number",
    each([f(3, 3)], [[1, 2], ["::2"], [ROWS, 0], [mask(3, 3)], [False], [mask(2)]], [-inf])
    + each(TINY, [[index(0, -1)]], [2.5, 300]),
    assign,
    lambda rng: (*draw_items(rng)[:2], 1.5),
)
op(
    "index_put",
    each([f(3, 2)], [[index(1, 1, 0)], [GRID, index(1)], [SOME]], [f(2)], [False, True])
    + each([mask(5), NARROW], [[index(1, 1, 0, 4, 4)]], [mask(5), NARROW], [True]),
    lambda x, indices, *rest: torch.index_put(x, tuple(indices), *rest),
)
op(
    "write_to_selection",
    each([f(3, 3)], [[1], [index(1, shape=[]), "::2"], [ROWS]]),
    write_to_selection,
    lambda rng: draw_items(rng)[:2],
)
op(
    "update_selection",
    each([f(3, 3)], [[1, "1:"], [index(1, 1)], [mask(3, 3)]]),
    update_selection,
)

# One position for each element.
op(
    "gather",
    each([f(3, 3), transposed(4, 3), f(1, 3), f(3)], [0, -1], [GRID])
    + each([f(3), NARROW], [0], [index(2, 2, 0), index(5), index(-1), NOWHERE, f(1)])
    + each([f()], [0], [index(0, shape=[]), index(0, 0)])
    + each([f(2, 3)], [1], [NOWHERE]),
    draw=lambda rng: draw_scatter(rng)[:3],
)
op(
    "take_along_dim",
    each([f(2, 3), f(1, 3), f(3, 3), f(3)], [GRID], [1, None])
    + each([strided(2, 3)], [index(2, -1, shape=[1, 2]), of(0, dtype="int32", shape=[1, 1])], [-1]),
    take_along_dim,
)
op("take", each([transposed(2, 3), f(), f(0)], [GRID, index(-1, shape=[]), NOWHERE, f(1)]))
SCATTERS: list[Case] = [
    *each([f(3, 3)], [0, 1], [GRID], [f(2, 2), transposed(2, 2), f(1, 2), T([2, 2], "float64")]),
    *each([f(3)], [0], [index(1, 1, 1), index(0, 3, 1)], [f(3)]),
    (NARROW, 0, index(1, 1, 0, 4, 4), NARROW),
    (mask(3), 0, index(1, 1, 0), mask(3)),
    (f(), 0, index(0, shape=[]), f()),
    (f(3), 0, NOWHERE, f(0)),
]
op("scatter_add", SCATTERS, draw=draw_scatter)
op("scatter", SCATTERS + each([f(5), NARROW], [0], [index(4, 0)], [1.5, 300]), draw=draw_scatter)
op(
    "scatter_with",
    each([f(3, 3)], [1], [GRID], [f(2, 2), 3], ["add", "multiply", "sum"]),
    lambda *args: torch.scatter(*args[:-1], reduce=args[-1]).detach(),
)
op(
    "scatter_reduce",
    [
        *each([f(3, 3)], [0], [GRID], [f(2, 2)], [*REDUCTIONS, "median"], [True, False]),
        *each(
            [of(0, 2, 1, 3, 5)],
            [0],
            [index(0, 1, 1, 2, 2, 3, 3)],
            [of(2, 0, 2, 0, 0, 3, 3)],
            ["prod", "amax"],
            [True, False],
        ),
        *each([NARROW], [0], [index(1, 1, 0, 2, 2)], [NARROW], REDUCTIONS[1:], [True]),
        (of(1, 2), 0, index(0, 0), of(nan, 3), "amin", False),
    ],
    lambda *args: torch.scatter_reduce(*args[:-1], include_self=args[-1]),
    lambda rng: (*draw_scatter(rng), rng.choice(REDUCTIONS), rng.random() < 0.5),
)
op("scatter_", [(transposed(3, 3), 1, GRID, f(2, 2))], in_place("scatter_"))

# One position for each slice.
op(
    "index_select",
    each(
        [strided(3, 4)],
        [0, 1],
        [
            index(2, 0, 2),
            index(1, shape=[]),
            of(1, dtype="int32"),
            NOWHERE,
            index(4),
            index(-1),
            GRID,
        ],
    )
    + each([f(), f(0), f(1, 3)], [0], [index(0), index(0, 1)]),
    draw=lambda rng: draw_slices(rng)[:3],
)
SLICES: list[Case] = [
    *each([f(3, 2)], [0], [index(2, 0, 2), index(0, 1, 3), index(0), f(3)], [f(3, 2)]),
    (transposed(2, 3), -1, index(1, 1), strided(2, 2)),
    (NARROW, 0, index(1, 1, 0, 4, 4), NARROW),
    (f(), 0, index(0), f()),
    (f(3), 0, NOWHERE, f(0)),
    (f(3), 0, index(0), index(1)),
]
op(
    "index_add",
    [(*case, 2) for case in SLICES] + each([f(3)], [0], [of(1, dtype="int32")], [f(1)], [1, -0.5]),
    lambda *args: torch.index_add(*args[:-1], alpha=args[-1]),
    lambda rng: (*draw_slices(rng), 1),
)
op("index_add_", [(f(3), 0, index(1, 1), f(2))], in_place("index_add_"))
op("index_copy", SLICES, draw=draw_slices)
op(
    "index_fill",
    each([transposed(2, 3)], [1], [index(2, 0, 2), index(3), GRID], [-0.0, f(), f(1)])
    + each([f(), NARROW], [0], [index(-1, shape=[])], [1.5, 300]),
    draw=lambda rng: (*draw_slices(rng)[:3], rng.choice([2, f()])),
)
op(
    "index_reduce",
    each([f(3, 2)], [0], [index(2, 0, 2)], [f(3, 2)], REDUCTIONS, [False]),
    lambda *args: torch.index_reduce(*args[:-1], include_self=args[-1]),
    lambda rng: (*draw_slices(rng), rng.choice(REDUCTIONS), rng.random() < 0.5),
)

# Masks and counts.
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
    "masked_scatter",
    [
        *each([transposed(2, 3)], [SOME], [f(2, 2), f(17), f(3), f(0), T([4], "float64")]),
        (f(), mask(17), strided(17)),
        (f(2), of(0, 0, dtype="bool"), f(0)),
        (f(3), f(3), f(3)),
    ],
)
SPARSE = each([mask(17), T([2, 3, 4], "int8"), NANS, f(), of(0, shape=[]), f(2, 0), of(0, -0.0)])
op("nonzero", SPARSE)
op("nonzero_numpy", SPARSE, torch.where)
op(
    "bincount",
    each([T([17], "uint8"), index(0, 0), index(2, -1), NOWHERE, GRID, f(2)], [None], [0, 3, -1])
    + each([index(3, 0, 3)], [f(3), T([3], "int8"), f(2)], [0])
    + types(VECTORS[:3], [None], [200]),
    lambda *args: torch.bincount(*args).detach(),
)
op(
    "one_hot",
    each([GRID, index(0, shape=[]), index(-1, 1), NOWHERE, NARROW], [-1, 1, 4, 0]),
    functional.one_hot,
)
