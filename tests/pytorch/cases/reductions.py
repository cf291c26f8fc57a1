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
from .table import family, typed

op = family("reductions")


for name in ("sum", "mean", "nansum", "nanmean", "amax", "amin", "any", "all"):
    op(
        name,
        [*REDUCTIONS, (NANS, [0], False), (NANS, [], False)],
        lambda x, dims, keep, name=name: getattr(torch, name)(
            x, dims or tuple(range(x.dim())), keep
        ),
    )
op(
    "var",
    [(x, dims or [0, 1], True, keep) for x, dims, keep in REDUCTIONS]
    + each([of(1000.5, 1001, 1001.5, 1002), f(1)], [[0]], [False, True], [False])
    + each([f(2, 5)], [[1]], [None, 2, 0.5], [False]),
    lambda x, dims, lost, keep: torch.var(x, dims, correction=lost, keepdim=keep),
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
for name in ("var_mean", "std_mean"):
    op(
        name,
        each([transposed(3, 5), NARROW], [[0], [0, -1]], [None, 0], [True]),
        lambda x, dims, lost, keep, name=name: getattr(torch, name)(
            x, dims, correction=lost, keepdim=keep
        ),
    )
op("var_all", each([f(2, 3)], [False, True]), lambda x, unbiased: x.var(unbiased=unbiased))

WITH_ZEROS = of(2, 3, -0.5, 0, 4, 5, 0, 7, 0, shape=[3, 3])
op(
    "prod",
    [
        *(case for case in REDUCTIONS if case[0] is not TIES and case[1] in ([], [0], [1], [2])),
        (WITH_ZEROS, [1], False),
    ],
    lambda x, dims, keep: x.prod(dims[0], keep) if dims else x.prod(),
)
op("cumprod", each([WITH_ZEROS, transposed(5, 3), NARROW, f(), f(2, 0)], [0, 1]))
# PyTorch's gradients of these depend on whether any element at all is zero, or round at 16 bits.
op("prod_values", [(TIES, 1), (NANS, 0)], lambda x, dim: x.detach().prod(dim))
op("cumprod_values", ALONG, lambda x, dim: x.detach().cumprod(dim))
CONVERSIONS = [(f(5), "float64"), (NARROW, "int32"), (NARROW, "int8"), (NARROW, "float32")]
for name in ("sum", "mean", "nansum", "nanmean", "prod"):
    op(
        f"{name}_as",
        [(x, [0], False, dtype) for x, dtype in CONVERSIONS],
        typed(lambda x, dims, keep, dtype, name=name: getattr(x, name)(dims[0], keep, dtype=dtype)),
    )
for name in ("cumsum", "cumprod", "softmax", "log_softmax"):
    op(f"{name}_as", [(x, 0, dtype) for x, dtype in CONVERSIONS], typed(getattr(torch, name)))
op(
    "norm_as",
    each([f(2, 3)], [2], [[1]], [False], ["float64", "float16", "int32"]),
    typed(torch.linalg.vector_norm),
)
op("dist", each([f(2, 3)], [f(3), f(2)], [2, 1, inf]))
op("count_nonzero", each([NANS, WITH_ZEROS, mask(2, 17), f(0, 2)], [[1], [0, 1], [2]]))
op(
    "sum_to_size",
    each([f(2, 3), mask(2, 3)], [[], [3], [2, 1], [2, 3], [2]]),
    torch.Tensor.sum_to_size,
)
op(
    "aminmax",
    each([TIES, NANS, NARROW, f(0, 2)], [[], [0]], [False]),
    lambda x, dims, keep: x.detach().aminmax(dim=dims[0] if dims else None, keepdim=keep),
)
for name in ("cummax", "cummin"):
    op(name, [*ALONG, (TIES, 1), (NANS, 1), (NARROW, 0), (mask(9), 0)])
op(
    "diff",
    each([f(2, 5), mask(2, 5)], [0, 1, 2, 6, -1], [1], [None], [None])
    + each([f(2, 3)], [1], [0, 2], [None, f(1, 3)], [f(2, 3), f(3)]),
)
