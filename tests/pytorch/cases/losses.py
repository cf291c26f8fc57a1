"""Losses."""

from collections.abc import Callable
from math import inf, nan
from typing import Any

from torch.nn import functional

from .inputs import GRID, VECTORS, Case, T, each, f, index, of
from .table import family

op = family("losses")


def named(function: Callable[..., Any], *names: str) -> Callable[..., Any]:
    """Its last arguments are those keywords. A weight gets no gradient."""

    def call(*args: Any) -> Any:
        tensors, options = args[: -len(names)], args[-len(names) :]
        constants = [x.detach() if hasattr(x, "detach") else x for x in options]
        return function(*tensors, **dict(zip(names, constants, strict=True)))

    return call


MODES = ["none", "mean", "sum"]
op(
    "mse_loss",
    each([f(2, 17), f(0, 17)], [f(17)], MODES)
    + each(
        [f(3), T([3], "float16"), index(4, 5, 6)], [f(2), *VECTORS[-4:], index(1, 2, 3)], ["mean"]
    ),
    lambda x, target, mode: functional.mse_loss(x, target, reduction=mode),
)
op(
    "cross_entropy",
    [
        *each([f(3, 17)], [index(16, 0, 3), index(1, -100, 2), f(3, 17)], [-100], MODES),
        *each([f(2, 3, 2)], [GRID], [2], MODES),
        *each(
            [f(2, 3)],
            [
                index(-100, -100),
                index(0, 3),
                index(0, -1),
                index(0),
                of(0, 2, dtype="uint8"),
                of(0, 2, dtype="int32"),
                f(2),
            ],
            [-100],
            ["mean"],
        ),
        (f(3), index(1, shape=[]), -100, "none"),
        (f(2, 3, 2), f(2, 3, 2), -100, "mean"),
        (f(2, 3), f(2, 3), 1, "mean"),
        (f(2, 0), f(2, 0), -100, "mean"),
        (f(0, 3), T([0], "int64"), -100, "mean"),
        (of(0, -inf, 1, 1000, 0, -1000, shape=[2, 3]), index(0, 2), -100, "none"),
        (T([2, 3], "float64"), index(0, 2), -100, "mean"),
        (T([2, 3], "float16"), index(0, 2), -100, "mean"),
        (T([2, 3], "int64"), index(0, 2), -100, "mean"),
    ],
    lambda x, target, ignored, mode: functional.cross_entropy(
        x, target, ignore_index=ignored, reduction=mode
    ),
)

ERRORS = of(0, 0.5, -0.5, 1, -1, 2, -3, inf, -inf)


def regression(*options: object) -> list[Case]:
    rest = [[option] for option in options]
    return [
        *each([f(2, 17)], [f(17)], MODES, *rest),
        *each([ERRORS], [of(0)], ["none"], *rest),
        *each([f(3), f(0, 3)], [f(2), f(3)], ["mean"], *rest),
        *each([T([3], "float64")], [T([3], "float64")], ["sum"], *rest),
        *each([index(1, 2)], [index(1, 3)], ["mean"], *rest),
    ]


op("l1_loss", regression(), named(functional.l1_loss, "reduction"))
op(
    "smooth_l1_loss",
    regression(0.5) + each([f(5)], [f(5)], ["none"], [0, 2, -1]),
    named(functional.smooth_l1_loss, "reduction", "beta"),
)
op(
    "huber_loss",
    regression(0.5) + each([f(5), of(nan, 1, 2, 3, 4)], [f(5)], ["none"], [0, 2]),
    named(functional.huber_loss, "reduction", "delta"),
)
COUNTS = of(1, 0.5, 2, 7)
op(
    "poisson_nll_loss",
    [
        *each([f(2, 17)], [f(17)], [True], [False], [1e-8], MODES),
        *each([of(0.5, 3, 0.25, 1.5)], [COUNTS], [True, False], [True, False], [0.01], ["none"]),
        (f(3), index(0, 1, 4), True, True, 1e-8, "sum"),
        (f(3), f(2), True, False, 1e-8, "mean"),
    ],
    named(functional.poisson_nll_loss, "log_input", "full", "eps", "reduction"),
)

WEIGHTS = of(0.5, 2, 1.25)
LABELS = index(2, -100, 0, 1)
op(
    "nll_loss",
    [
        *each([f(4, 3)], [LABELS], [-100], MODES, [None, WEIGHTS]),
        *each([f(2, 3, 2)], [GRID], [2], ["mean"], [WEIGHTS, f(2), T([3], "float64")]),
        *each(
            [f(2, 3)], [index(0, 3), index(0), f(2), index(-100, -100)], [-100], ["mean"], [None]
        ),
        (f(3), index(1, shape=[]), -100, "mean", WEIGHTS),
        (f(), index(0, shape=[]), -100, "mean", None),
    ],
    named(functional.nll_loss, "ignore_index", "reduction", "weight"),
)
op(
    "cross_entropy_weighted",
    [
        *each([f(4, 3)], [LABELS, f(4, 3)], [-100], MODES, [0.25], [WEIGHTS]),
        *each([f(4, 3)], [LABELS, f(4, 3)], [-100], ["mean"], [0], [WEIGHTS, f(4)]),
        *each([f(2, 3, 2)], [GRID], [2], ["mean"], [0.1, 1, 1.5], [None]),
        (f(3), index(1, shape=[]), -100, "none", 0.1, WEIGHTS),
    ],
    named(functional.cross_entropy, "ignore_index", "reduction", "label_smoothing", "weight"),
)

CHANCES = of(0.25, 0.5, 0.875, 0.125, 0.0625, 0.75, shape=[2, 3])
TRUTHS = of(0, 1, 0.5, 1, 0, 0.25, shape=[2, 3])
op(
    "binary_cross_entropy",
    [
        *each([CHANCES], [TRUTHS], [None, WEIGHTS], MODES),
        (of(0, 1, 0, 1), of(1, 0, 0.5, 0.25), None, "none"),
        *each([of(0.5, 1.5), of(0.5, nan), of(0.5)], [of(0, 1)], [None], ["sum"]),
        *each([of(0.5, 0.25)], [of(0, 2), index(0, 1)], [None], ["sum"]),
        (CHANCES, TRUTHS, f(2), "mean"),
    ],
    named(functional.binary_cross_entropy, "weight", "reduction"),
)
op(
    "binary_cross_entropy_with_logits",
    [
        *each([f(2, 3)], [TRUTHS], [WEIGHTS], MODES, [None, WEIGHTS]),
        (of(0, 0, 100, -100, 1e30), of(0, 1, 0, 1, 0.5), None, "none", None),
        *each([f(2, 3)], [f(3)], [None], ["mean"], [None]),
        (f(2), index(0, 1), None, "mean", None),
        (f(2, 3), TRUTHS, None, "mean", f(2)),
    ],
    named(functional.binary_cross_entropy_with_logits, "weight", "reduction", "pos_weight"),
)
op(
    "kl_div",
    [
        *each([f(2, 3)], [CHANCES], [*MODES, "batchmean"], [False, True]),
        *each([f(2, 3)], [TRUTHS, f(2), index(0, 1, 1)], ["sum"], [False]),
        (f(), of(0.5, shape=[]), "batchmean", False),
    ],
    named(functional.kl_div, "reduction", "log_target"),
)
op(
    "cosine_embedding_loss",
    [
        *each([f(4, 17)], [f(4, 17)], [index(1, -1, -1, 0)], [-0.5], MODES),
        *each([f(5), f(1, 5)], [f(5)], [index(-1, shape=[])], [0], ["none"]),
        *each([f(2, 3)], [f(1, 3), f(2, 2)], [index(1, -1), index(1, 1, 1), GRID], [0], ["mean"]),
    ],
    named(functional.cosine_embedding_loss, "margin", "reduction"),
)
op(
    "triplet_margin_loss",
    [
        *each([f(4, 5)], [f(4, 5)], [f(4, 5)], [1], [2], [1e-6], [False], MODES),
        *each([f(4, 5)], [f(1, 5)], [f(4, 5)], [2.5], [1, 3], [0.01], [True], ["none"]),
        *each([f(5)], [f(5)], [f(5), f(4), f(1, 5)], [4, 0], [2], [1e-6], [False], ["mean"]),
    ],
    named(functional.triplet_margin_loss, "margin", "p", "eps", "swap", "reduction"),
)
