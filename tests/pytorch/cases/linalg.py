"""Linear algebra.

Two LAPACKs agree only as far as a matrix's condition allows, so most rows first make their input
well-conditioned. Vectors whose signs are arbitrary are compared through products.
"""

from math import inf, nan
from typing import Any

import torch
from torch import linalg

from .inputs import Case, T, each, f, of, strided, transposed
from .table import as_dtype, family

op = family("linalg")


def eye_for(x: Any) -> Any:
    return torch.eye(x.size(-2), x.size(-1), dtype=x.dtype)


def small(x: Any) -> Any:
    return x / (x.size(-2) + x.size(-1) + 2)


def regular(x: Any) -> Any:
    """Far from singular, and in need of pivoting."""
    return x if x.dim() < 2 else small(x) + eye_for(x).flip(0)


def dominant(x: Any) -> Any:
    """Either triangle makes a positive-definite matrix."""
    return small(x) + eye_for(x)


def separated(x: Any) -> Any:
    """Its eigenvalues and singular values lie apart."""
    return small(x) + eye_for(x) * (torch.arange(x.size(-1)) + 1)


def d(*shape: int) -> T:
    return T(shape, "float64")


def svd_invariants(x: Any, full: bool) -> Any:
    u, s, vh = linalg.svd(separated(x), full)
    k = s.size(-1)
    terms = u[..., :k].unsqueeze(-2) * vh[..., :k, :].mT.unsqueeze(-3)
    return s, terms, (u.mT @ u).detach().sum() + (vh @ vh.mT).detach().sum()


def old_svd(x: Any, some: bool, vectors: bool) -> Any:
    u, s, v = torch.svd(separated(x).detach(), some, vectors)
    return u.square(), s, v.square()


def eigh(x: Any, uplo: str) -> Any:
    values, vectors = linalg.eigh(separated(x), uplo)
    return values, vectors.square()


def lstsq(a: Any, b: Any, driver: str | None) -> Any:
    return linalg.lstsq(regular(a), b, driver=driver)


BOTH = [False, True]
SINGULAR = of(1, 2, 2, 4, shape=[2, 2])
NOT_FINITE = of(1, 0, 0, nan, 1, 0, nan, nan, 1, shape=[3, 3])
UNFIT = [f(3), T([2, 2], "int64"), T([2, 2], "float16")]
SQUARES = [f(3, 3), d(2, 4, 4), transposed(2, 2), f(1, 1), f(0, 0), f(0, 2, 2), f(2, 3)]
RECTANGLES = [f(3, 3), d(2, 4, 2), strided(2, 3), f(2, 0), f(0, 2), f(0, 2, 2)]
RANKS = [
    of(4, 0, 0, 0, -2, 0, 0, 0, 1e-8, 1, 2, 3, 2, 4, 6, 3, 6, 9, shape=[2, 3, 3]),
    of(1, 5, 0, 1e-9, dtype="float64", shape=[2, 2]),
]

op(
    "linalg_norm",
    [
        *each([f(5), f(3, 4)], [None, 1, -1, 2, -2, 3, inf, -inf], [[]], [False], [None]),
        *each([f(2, 3, 2)], [None, 1, inf], [[], [1], [2, 0], [0, 1, 2], [1, -2]], [True], [None]),
        *each([f(3), d(3)], [2], [[]], [False], ["float32", "float64", "int64"]),
        *each([f(), T([2], "int32"), T([2, 2], "float16")], [None, 1], [[]], [False], [None]),
    ],
    lambda x, p, dims, keep, dtype: linalg.norm(x, p, dims or None, keep, dtype=as_dtype(dtype)),
)
op(
    "linalg_norm_named",
    [
        *each([f(3, 2), f(3), f(0, 2)], ["fro", "nuc", "max"], [[]], [False]),
        *each([d(2, 3, 2)], ["fro", "nuc"], [[1, 0], [1]], [True]),
    ],
    lambda x, p, dims, keep: linalg.norm(x, p, dims or None, keep),
)
op(
    "linalg_vector_norm",
    [
        *each([f(2, 3, 2)], [2, 1.5, -inf], [[], [0, 2]], [True]),
        *each([f(2, 0)], [2, inf, -1], [[0], [1]], [False]),
    ],
    lambda x, p, dims, keep: linalg.vector_norm(x, p, dims or None, keep),
)
op("linalg_count_norm", [(of(0, 2, nan, -1),)], lambda x: linalg.norm(x.detach(), 0))
op(
    "linalg_matrix_norm",
    each([d(2, 3, 2), f(2, 0), f(3)], [1, -1, 2, -2, inf, -inf, 0]),
    linalg.matrix_norm,
)

SYSTEMS: list[Case] = [
    (f(3, 3), f(3, 2)),
    (d(2, 1, 3, 3), d(2, 3, 3)),
    (transposed(2, 2), strided(3, 1, 2)),
    (f(0, 0), f(0, 2)),
    (f(2, 2), f(2, 0)),
    (f(2, 3), f(2, 2)),
    (f(2, 2, 2), f(3, 2, 2)),
]
VECTOR_SYSTEMS: list[Case] = [(f(2, 3, 3), f(3)), (f(3, 3, 3), f(3, 3)), (f(2, 2), f(3))]
op(
    "linalg_solve",
    [
        *[(a, b, left) for a, b in SYSTEMS + VECTOR_SYSTEMS for left in BOTH],
        (f(2, 2), d(2, 2), True),
        (f(2, 2), f(), True),
    ],
    lambda a, b, left: linalg.solve(regular(a), b, left=left),
)
op("linalg_solve_given", each([SINGULAR, *UNFIT], [f(2)]), linalg.solve)
op(
    "linalg_solve_triangular",
    [
        *each([f(3, 3)], [f(2, 3, 3)], BOTH, BOTH, BOTH),
        *[(a, b, True, True, False) for a, b in [*SYSTEMS, (f(2, 2), f(2))]],
    ],
    lambda a, b, upper, left, unit: linalg.solve_triangular(
        dominant(a), b, upper=upper, left=left, unitriangular=unit
    ),
)
op(
    "cholesky_solve",
    [(f(3, 2), f(3, 3), True), *[(b, a, False) for a, b in SYSTEMS]],
    lambda b, factor, upper: torch.cholesky_solve(b, dominant(factor), upper),
)
op(
    "cholesky_inverse",
    each([f(2, 3, 3), f(2, 3)], BOTH),
    lambda a, upper: torch.cholesky_inverse(
        dominant(a).triu() if upper else dominant(a).tril(), upper
    ),
)
op(
    "linalg_tensorsolve",
    [
        (f(6, 6), [2, 3, 6], f(2, 3), []),
        (d(4, 4), [4, 2, 2], d(4), []),
        (d(6, 6), [2, 3, 6], d(6), [1, 0]),
        (f(6, 6), [2, 3, 6], f(6), []),
        (f(6, 6), [2, 3, 6], f(6), [3]),
    ],
    lambda a, shape, b, dims: linalg.tensorsolve(regular(a).reshape(shape), b, dims or None),
)
op(
    "linalg_tensorinv",
    each([f(4, 4)], [[2, 2, 4]], [2, 1, 0]),
    lambda a, shape, ind: linalg.tensorinv(regular(a).reshape(shape), ind),
)
op(
    "linalg_lstsq",
    [
        *each([d(4, 2)], [d(4, 3)], [None, "gels", "gelsd", "qr"]),
        *each([f(2, 2, 3)], [f(2, 2), f(1, 2, 1), f(2), f(2, 3, 1)], ["gelss"]),
    ],
    lstsq,
)

op("linalg_inv", each(SQUARES), lambda a: linalg.inv(regular(a)))
op("inverse", each([SINGULAR, *UNFIT]))
op(
    "linalg_matrix_power",
    [*each([f(2, 3, 3)], [1, 2, 5, -1, -3]), (f(2, 3), 2)],
    lambda a, n: linalg.matrix_power(dominant(a), n),
)
op("linalg_det", each(SQUARES), lambda a: linalg.det(regular(a)))
op("det", each([SINGULAR, of(0, shape=[1, 1]), *UNFIT]))
op("linalg_slogdet", each(SQUARES), lambda a: linalg.slogdet(regular(a)))
op("logdet", each([of(2, 1, 1, 3, 1, 2, 3, 4, shape=[2, 2, 2]), SINGULAR, *UNFIT]))

op("linalg_cholesky", each(SQUARES, BOTH), lambda a, up: linalg.cholesky(dominant(a), upper=up))
op(
    "cholesky",
    each([SINGULAR, NOT_FINITE, *UNFIT], [False]),
    lambda a, upper: linalg.cholesky(a, upper=upper),
)
op(
    "linalg_qr",
    [*each(RECTANGLES, ["reduced"]), (f(2, 3), "complete")],
    lambda a, mode: linalg.qr(dominant(a), mode),
)
op(
    "linalg_qr_values",
    [*each([d(2, 3, 2), f(2, 3), f(2, 0)], ["complete", "r", "full"]), *each(UNFIT, ["r"])],
    lambda a, mode: linalg.qr(a.detach(), mode),
)
op("linalg_svd", each(RECTANGLES, BOTH), svd_invariants)
op("linalg_svdvals", each([*RECTANGLES, NOT_FINITE, *UNFIT]), linalg.svdvals)
op("svd", each([f(3, 2)], BOTH, BOTH), old_svd)
op("linalg_eigh", each(SQUARES, ["L", "U"]), eigh)
op("linalg_eigvalsh", each([d(3, 3), NOT_FINITE, f(3)], ["L", "U", "X"]), linalg.eigvalsh)

op(
    "linalg_matrix_rank",
    [
        *each(RANKS, [None, 0.0, 2.5], [None, 0.6], BOTH),
        *each([f(2, 3), f(2, 0, 3), *UNFIT], [None], [None], BOTH),
    ],
    lambda a, atol, rtol, hermitian: linalg.matrix_rank(
        a, atol=atol, rtol=rtol, hermitian=hermitian
    ),
)
op("linalg_matrix_rank_tol", each(RANKS[:1], [of(3, 20), of(1, 2, 3)]), linalg.matrix_rank)
op(
    "linalg_pinv",
    [
        *each(RECTANGLES, [None], [None], [False]),
        *each([d(3, 3)], [None, 1.5], [None, 0.5], BOTH),
    ],
    lambda a, atol, rtol, hermitian: linalg.pinv(
        separated(a), atol=atol, rtol=rtol, hermitian=hermitian
    ),
)
op("pinverse", each([SINGULAR, *UNFIT], [1e-5]))

op(
    "linalg_cross",
    [
        *each([f(2, 3)], [f(1, 3), f(3), f(3, 3), d(2, 3)], [-1, 0]),
        (T([3], "int32"), T([3], "int32"), 0),
    ],
    lambda a, b, dim: linalg.cross(a, b, dim=dim),
)
op("cross", [(f(3, 3), f(3, 3), None), (f(3, 3), f(3, 3), 1), (f(2), f(2), None)])
