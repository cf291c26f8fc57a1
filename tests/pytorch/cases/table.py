"""The table of ops that the other modules fill."""

from collections.abc import Callable
from typing import Any

import torch

from .inputs import Case

OPS: dict[str, tuple[Callable[..., Any], list[Case]]] = {}


def op(name: str, cases: list[Case], function: Callable[..., Any] | None = None) -> None:
    """Without a `function`, the op is `torch.<name>`."""
    OPS[name] = (function or getattr(torch, name), cases)
