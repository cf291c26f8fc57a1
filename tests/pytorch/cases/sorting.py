"""Ops that put elements in order."""

from math import inf, nan, prod
from random import Random
from typing import Any

import torch

from .inputs import (
    KINDS,
    LENGTHS,
    NANS,
    NARROW,
    TIES,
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
from .table import family

op = family("sorting")

MIXED = of(0.0, nan, -0.0, inf, -1, 0.0, -inf, nan, 1)
# PyTorch's `topk` and `kthvalue` promise nothing about ties, so their inputs have none.
DISTINCT = of(3, nan, -inf, 0, 7, -2, inf, 1, 4, 9, -5, 2, shape=[3, 4])


def draw_distinct(rng: Random) -> Case:
    """(x, k, dim)"""
    shape = [rng.randint(1, 3), rng.choice(LENGTHS[1:])]
    rng.shuffle(shape)
    dim = rng.randrange(2)
    values = rng.sample(range(-128, 128), prod(shape))
    return of(*values, shape=shape), rng.randint(1, shape[dim]), dim


def draw_search(rng: Random) -> Case:
    rows, length = rng.randint(1, 3), rng.choice(LENGTHS[1:])
    values = [n / 8 for _ in range(rows) for n in sorted(rng.choices(range(-16, 16), k=length))]
    sequence = of(*values, shape=[rows, length])
    return sequence, f(rows, rng.choice(LENGTHS)), False, rng.random() < 0.5, None, None


def draw_repeats(rng: Random) -> T:
    shape = [rng.choice(LENGTHS[1:]), rng.randint(1, 5)]
    return of(*rng.choices([0, 0, 0, 1, -2], k=prod(shape)), shape=shape)


ORDERED: list[Case] = [
    *each([TIES, transposed(17, 2)], [0, -1]),
    *each([MIXED, NARROW, mask(5), T([9], "bfloat16"), f(), f(0)], [0]),
    (strided(2, 3, 2), 1),
    (f(2), 1),
]
op(
    "sort",
    [(*case, descending) for case in ORDERED for descending in (False, True)],
    lambda x, dim, descending: torch.sort(x, stable=True, dim=dim, descending=descending),
)
op(
    "argsort",
    each([TIES, f()], [0], [False, True]),
    lambda x, dim, descending: torch.argsort(x, stable=True, dim=dim, descending=descending),
)
op(
    "topk",
    each([DISTINCT], [0, 2, 4, -1], [0, 1], [False, True])
    + each([NARROW, of(2, shape=[]), of(1, 0, dtype="bool")], [1], [0], [True]),
    draw=lambda rng: (*draw_distinct(rng), rng.random() < 0.5),
)
op(
    "kthvalue",
    each([DISTINCT], [0, 1, 4], [0, 1], [False])
    + each([NARROW, of(2, shape=[])], [1], [0], [True]),
    draw=lambda rng: (*draw_distinct(rng), rng.random() < 0.5),
)
for name in ("median", "nanmedian"):
    op(name, each([TIES, of(1, nan, 3), transposed(3, 6), NARROW, f(), f(0)]))
    op(
        f"{name}_along",
        each([TIES, DISTINCT], [0, 1], [False])
        + each([strided(2, 17), NARROW, f(), f(0, 2), mask(3)], [0], [True]),
        getattr(torch, name),
    )

STEPS = of(-inf, -1, 0, 0, 0.5, 2, 2)
op(
    "searchsorted",
    [
        *each([STEPS], [MIXED, f(2, 9), 2], [False], [False, True], [None], [None]),
        *each(
            [index(1, 3, 5, 7, shape=[2, 2])],
            [f(2, 3), f(3, 2), 4],
            [True],
            [False],
            [None],
            [None],
        ),
        *each([STEPS], [0], [False], [False, True], ["left", "right", "up"], [None]),
        *each(
            [of(3, 1, 2)], [of(1.5, 3)], [False], [False], [None], [index(1, 2, 0), index(1, 3, 0)]
        ),
        *each([f(0), of(0.5), f()], [f(3)], [False], [False], [None], [None]),
    ],
    lambda sequence, values, narrow, right, side, sorter: torch.searchsorted(
        sequence, values, out_int32=narrow, right=right, side=side, sorter=sorter
    ),
    draw_search,
)
op(
    "bucketize",
    each([transposed(2, 3), NARROW, 0.5], [STEPS, TIES], [False], [True])
    + types(KINDS[1:], [STEPS], [True], [False]),
    lambda x, edges, narrow, right: torch.bucketize(x, edges, out_int32=narrow, right=right),
)


def detached(name: str) -> Any:
    return lambda x, *rest: getattr(torch.ops.aten, name)(x.detach(), *rest)


REPEATS = of(1, 2, 0, 1, 1, 5, 1, 2, 0, 1, 2, 0, -1, 9, 9, shape=[5, 3])
op("unique", each([TIES, mask(5), f(0)]), lambda x: torch.unique(x.detach()))
op(
    "_unique2",
    each([TIES, T([33], "int8"), transposed(2, 3), f(), f(0, 2)], [True], [True], [True])
    + each([REPEATS], [True], [False], [False]),
    detached("_unique2"),
    lambda rng: (draw_repeats(rng), True, True, True),
)
op(
    "unique_dim",
    each([REPEATS, mask(4, 2, 3), f(0, 2), f()], [0, 1], [True], [True], [True]),
    detached("unique_dim"),
    lambda rng: (draw_repeats(rng), rng.randrange(2), True, True, True),
)
op(
    "unique_consecutive",
    each([REPEATS, NANS, f(0)], [True], [True], [None, 0]),
    detached("unique_consecutive"),
    lambda rng: (draw_repeats(rng), True, True, rng.choice([None, 0, 1])),
)
# Weights that leave no choice, and errors. unrecorded.cpp checks the distributions.
op(
    "multinomial",
    each([of(0, 3, 0), of(0, 1, 2, 0, dtype="float16", shape=[2, 2])], [1, 4], [True])
    + each([of(0, 3, 0)], [0, 4], [False])
    + each([of(1, -1), of(1, nan), of(inf, 1), of(0, 0), of(1, shape=[])], [1], [False, True]),
)
