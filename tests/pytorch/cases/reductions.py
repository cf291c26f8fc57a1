"""Ops along axes."""

from math import inf

import torch

from .inputs import (
    ALONG,
    KINDS,
    NANS,
    NARROW,
    REDUCTIONS,
    TIES,
    T,
    each,
    f,
    mask,
    of,
    transposed,
    types,
)
from .table import family

op = family("reductions")


for name in ("sum", "mean", "amax", "amin", "any", "all"):
    op(
        name,
        [*REDUCTIONS, (NANS, [0], False)],
        lambda x, dims, keep, name=name: getattr(torch, name)(
            x, dims or tuple(range(x.dim())), keep
        ),
    )
op(
    "var",
    [(x, dims or [0, 1], True, keep) for x, dims, keep in REDUCTIONS]
    + each([of(1000.5, 1001, 1001.5, 1002), f(1)], [[0]], [False, True], [False]),
)
op("max", each([TIES, NANS, f(), f(0), mask(3)]))
op("min", each([TIES, NANS, f(33), NARROW]))
for name in ("argmax", "argmin"):
    op(
        name,
        each([TIES, NANS, T([3, 40], "int8", view="transposed"), f(0, 2)], [None, 0, 1], [False])
        + each([f(), f(2, 17), mask(3)], [None, -1], [True]),
    )
op("cumsum", [*ALONG, (NARROW, 0), (mask(17), 0)])
op("softmax", ALONG)
op("log_softmax", ALONG)
op(
    "layer_norm",
    [
        (f(2, 17), [17], f(17), f(17), 1e-5),
        (transposed(2, 3, 4), [3, 4], None, None, 0.1),
        (f(2, 5), [5], None, f(5), 1e-5),
        (f(3, 1), [1], None, None, 1.0),
        (T([2, 16], "float64"), [16], T([16], "float64"), None, 1e-5),
        (f(0, 3), [3], f(3), f(3), 1e-5),
        (f(2, 3), [2], None, None, 1e-5),
        (f(2, 3), [], None, None, 1e-5),
        (f(2, 3), [3], f(2), None, 1e-5),
        *types(KINDS, [[3]], [None, f(3)], [None], [1e-5]),
    ],
)
op(
    "std",
    [(x, dims or [0, 1], True, keep) for x, dims, keep in REDUCTIONS]
    + each([of(1000.5, 1001, 1001.5, 1002), of(2, 2), f(1)], [[0]], [False, True], [False]),
)
op(
    "logsumexp",
    [*((x, dims or [0, 1], keep) for x, dims, keep in REDUCTIONS), (of(1000, 0), [0], False)],
)
op(
    "norm",
    [(x, 2, dims, keep) for x, dims, keep in REDUCTIONS]
    + each(
        [of(0, 0, 0, 1, -2, 2, 0, 3, 0.5, shape=[3, 3])], [2, 1, 3, 0.5, inf, -inf], [[1]], [False]
    )
    + each([f(2, 5)], [-1, 2.5], [[0]], [True]),
    lambda x, p, dims, keep: torch.linalg.vector_norm(x, p, dims or None, keep),
)
op("norm_0", each([NANS, of(0, 2, -0.0, inf)]), lambda x: torch.norm(x.detach(), 0))
for name in ("max", "min"):
    op(
        f"{name}_along",
        each([TIES, NANS, transposed(3, 17), mask(2, 3), f(0, 2), f()], [0, -1], [False])
        + each([f(2, 3)], [1, 2], [True]),
        getattr(torch, name),
    )
