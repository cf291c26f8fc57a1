"""Optimisers, schedules and clipping."""

from collections.abc import Callable
from math import inf
from typing import Any

import torch
from torch import optim
from torch.nn import functional, utils
from torch.optim import lr_scheduler

from .inputs import Case, T, each, f, index, of
from .table import family

op = family("optimizers")
STEPS = 20


def training(optimizer: Callable[..., Any], *names: str) -> Callable[..., Any]:
    """At a falling rate. The second table has a group of its own, and joins at the third step.

    With `rows`, each step looks up a sliding window of them, and the gradients are sparse.
    """

    def train(first: Any, second: Any, rows: Any, *values: Any) -> Any:
        options = dict(zip(names, values, strict=True))
        if "beta1" in options:
            options["betas"] = (float(options.pop("beta1")), float(options.pop("beta2")))
        a, b = (start.detach().clone().requires_grad_() for start in (first, second))
        groups = [{"params": [a]}, {"params": [b], "lr": options["lr"] / 2}]
        stepper = optimizer(groups, **options)
        for step in range(STEPS):
            x, y = (
                table
                if rows is None
                else functional.embedding(rows[step % 4 :][:4], table, sparse=True)
                for table in (a, b)
            )
            y = y.detach() if step < 2 else y
            stepper.zero_grad()
            ((x - 3).square() + (y + x / 4 + 4).square()).sum().backward()
            stepper.step()
            for group in stepper.param_groups:
                group["lr"] *= 0.9
        return torch.cat([a, b]).detach()

    return train


def dense(*choices: Case) -> list[Case]:
    return [(f(6, 3), f(6, 3), None, *options) for options in choices]


def sparse(*choices: Case) -> list[Case]:
    return [(f(6, 3), f(6, 3), index(0, 2, 2, 5, 1, 2, 1), *options) for options in choices]


op(
    "SGD",
    dense(
        (0.05, 0, 0, 0, False, False),
        (0.01, 0.9, 0, 0.1, True, False),
        (0.001, 0.5, 0.3, 0.1, False, True),
        (0.05, 0, 0, 0, True, False),
        (-1, 0, 0, 0, False, False),
    )
    + sparse(
        (0.05, 0, 0, 0, False, False),
        (0.01, 0.5, 0, 0, False, False),
        (0.05, 0, 0, 0.1, False, False),
    ),
    training(optim.SGD, "lr", "momentum", "dampening", "weight_decay", "nesterov", "maximize"),
)
ADAM = ("lr", "beta1", "beta2", "eps", "weight_decay", "amsgrad", "maximize")
ADAM_CASES = dense(
    (0.1, 0.9, 0.999, 1e-8, 0, False, False),
    (0.1, 0.5, 0.8, 0.01, 0.2, True, False),
    (0.1, 0.5, 0.8, 0.01, 0.2, False, True),
    (0.1, 1.0, 0.9, 1e-8, 0, False, False),
    (0.1, 0.9, 0.9, -1, 0, False, False),
) + sparse((0.1, 0.9, 0.999, 1e-8, 0, False, False))
op("Adam", ADAM_CASES, training(optim.Adam, *ADAM))
op("AdamW", ADAM_CASES, training(optim.AdamW, *ADAM))
op(
    "SparseAdam",
    sparse((0.1, 0.9, 0.999, 1e-8, False), (0.1, 0.5, 0.8, 0.1, True), (0, 0.9, 0.9, 1e-8, False))
    + dense((0.1, 0.9, 0.999, 1e-8, False)),
    training(optim.SparseAdam, "lr", "beta1", "beta2", "eps", "maximize"),
)
op(
    "Adagrad",
    dense((0.1, 0, 0, 0, 1e-10, False), (0.1, 0.1, 0.2, 0.5, 0.1, True), (0.1, -1, 0, 0, 1, False))
    + sparse((0.1, 0.1, 0, 0.5, 1e-10, False), (0.1, 0, 0.1, 0, 1e-10, False)),
    training(
        optim.Adagrad,
        *("lr", "lr_decay", "weight_decay", "initial_accumulator_value", "eps", "maximize"),
    ),
)
op(
    "RMSprop",
    dense(
        (0.01, 0.99, 1e-8, 0, 0, False, False),
        (0.01, 0.95, 0.01, 0.1, 0.5, True, False),
        (0.01, 0.9, 0.01, 0.1, 0, False, True),
        (0.01, -1, 1e-8, 0, 0, False, False),
    )
    + sparse((0.01, 0.99, 1e-8, 0, 0, False, False)),
    training(
        optim.RMSprop, "lr", "alpha", "eps", "weight_decay", "momentum", "centered", "maximize"
    ),
)


def rates(make: Callable[..., Any]) -> Callable[..., Any]:
    """Those of two groups, at each step."""

    def run(*options: Any) -> Any:
        sgd = optim.SGD([{"params": [torch.zeros(1)], "lr": lr} for lr in (1.0, 0.25)])
        schedule = make(sgd, *options)
        seen = []
        for _ in range(STEPS):
            seen += schedule.get_last_lr()
            sgd.step()
            schedule.step()
        return torch.tensor(seen, dtype=torch.float64)

    return run


def warm_cosine(sgd: Any, warm_up: int, t_max: int) -> Any:
    parts = [
        lr_scheduler.LinearLR(sgd, 0.1, 1, warm_up),
        lr_scheduler.CosineAnnealingLR(sgd, t_max),
    ]
    return lr_scheduler.SequentialLR(sgd, parts, [warm_up])


op("StepLR", [(3, 0.5), (1, 0.9)], rates(lr_scheduler.StepLR))
op("MultiStepLR", [([7, 2, 7], 0.5), ([0], 0.1)], rates(lr_scheduler.MultiStepLR))
op("ExponentialLR", [(0.9,)], rates(lr_scheduler.ExponentialLR))
op("CosineAnnealingLR", [(20, 0), (4, 0.125)], rates(lr_scheduler.CosineAnnealingLR))
op("LinearLR", [(0.1, 1, 5), (1, 0, 8), (0, 1, 5), (1, 2, 5)], rates(lr_scheduler.LinearLR))
op(
    "LambdaLR",
    [(2,)],
    rates(lambda sgd, offset: lr_scheduler.LambdaLR(sgd, lambda epoch: 1 / (epoch + offset))),
)
op("SequentialLR", [(5, 15)], rates(warm_cosine))


def with_gradients(grads: list[Any]) -> list[Any]:
    parameters = [torch.zeros_like(grad, requires_grad=True) for grad in grads]
    for parameter, grad in zip(parameters, grads, strict=True):
        parameter.grad = grad.detach().clone()
    return parameters


def clip_norm(grads: list[Any], *options: Any) -> Any:
    parameters = with_gradients(grads)
    return [utils.clip_grad_norm_(parameters, *options), *(p.grad for p in parameters)]


def clip_value(grads: list[Any], limit: float) -> Any:
    parameters = with_gradients(grads)
    utils.clip_grad_value_(parameters, limit)
    return [p.grad for p in parameters]


GRADS = [f(2, 17), f(), f(3)]
op(
    "clip_grad_norm_",
    [
        *each([GRADS], [1], [2, 1, 3.5, 0, inf, -inf], [False]),
        *each([GRADS, [f(3), T([2], "float64")], []], [100], [2], [True]),
        *each([[f(2), of(inf, 1)]], [1], [2], [False, True]),
    ],
    clip_norm,
)
op("clip_grad_value_", [(GRADS, 0.5)], clip_value)
