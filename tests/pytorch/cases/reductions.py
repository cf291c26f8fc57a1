"""Ops along axes."""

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
from .table import op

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
