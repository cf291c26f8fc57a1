"""The table of ops that the other modules fill."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, Protocol

import torch

from .inputs import Case


@dataclass(frozen=True)
class Op:
    name: str
    function: Callable[..., Any]
    cases: list[Case]
    draw: Callable[[Random], Case] | None  # Makes further cases for a live run.
    family: str


FAMILIES: dict[str, list[Op]] = {}


class AddOp(Protocol):
    def __call__(
        self,
        name: str,
        cases: list[Case],
        function: Callable[..., Any] | None = None,
        draw: Callable[[Random], Case] | None = None,
    ) -> None:
        """Without a `function`, the op is `torch.<name>`."""


def family(title: str) -> AddOp:
    ops = FAMILIES.setdefault(title, [])
    return lambda name, cases, function=None, draw=None: ops.append(
        Op(name, function or getattr(torch, name), cases, draw, title)
    )


def as_dtype(name: str | None) -> Any:
    return name and getattr(torch, name)


def typed(function: Callable[..., Any]) -> Callable[..., Any]:
    """The last argument names a dtype."""
    return lambda *args: function(*args[:-1], dtype=as_dtype(args[-1]))


def in_place(method: str) -> Callable[..., Any]:
    return lambda x, *args: getattr(x.clone(), method)(*args)
