"""Runs the calls of cases/ through PyTorch eager, and writes recorded.jsonl.

Each line is one call: the op, its arguments, and either `error` or the result and gradients.
The committed file is from PyTorch 2.16. To remake it: python tests/pytorch/record.py
"""

import json
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from cases import OPS
from cases.inputs import Case, T, TypesOnly

GRADIENT_SEED = 9


def pattern(count: int, seed: int, dtype: Any) -> list[float]:
    """Numbers that every dtype holds exactly. They are not stored: compare.cpp makes the same."""
    values: list[float] = []
    state = seed + 1
    for _ in range(count):
        state = (state * 1664525 + 1013904223) % 2**32
        byte = state >> 24
        values.append((byte - 128) / 64 if dtype.is_floating_point else byte % 2 * (byte % 100))
    return values


def make_leaf(spec: T, seed: int) -> Any:
    dtype = getattr(torch, spec.dtype)
    values = spec.values or pattern(math.prod(spec.shape), seed, dtype)
    leaf = torch.tensor(values, dtype=dtype).reshape(spec.shape)
    return leaf.requires_grad_(dtype.is_floating_point)


def view_of(leaf: Any, view: str | None) -> Any:
    if view == "transposed":
        return leaf.transpose(0, -1)
    return leaf[..., 1::2] if view == "strided" else leaf


def text(tensor: Any) -> str:
    digits = {torch.float64: ".15g", torch.float32: ".8g"}.get(tensor.dtype, ".5g")
    style = digits if tensor.is_floating_point() else "d"
    return " ".join(format(value, style) for value in tensor.flatten().tolist())


def encode(argument: object) -> object:
    if isinstance(argument, list):
        return [encode(element) for element in argument]
    if isinstance(argument, float) and not math.isfinite(argument):
        return str(argument)
    if not isinstance(argument, T):
        return argument
    fields = {argument.dtype: argument.shape, "view": argument.view}
    if argument.values:
        fields["values"] = " ".join(map(str, argument.values))
    return {key: value for key, value in fields.items() if value is not None}


def run(function: Callable[..., Any], case: Case) -> dict[str, object]:
    leaves: list[Any] = []

    def build(argument: object) -> object:
        if isinstance(argument, list):
            return [build(element) for element in argument]
        if not isinstance(argument, T):
            return argument
        leaves.append(make_leaf(argument, len(leaves)))
        return view_of(leaves[-1], argument.view)

    arguments = [build(argument) for argument in case]
    try:
        result = torch.as_tensor(function(*arguments))
    except (RuntimeError, IndexError, ValueError):
        return {"error": True}
    outcome: dict[str, object] = {
        "dtype": str(result.dtype).removeprefix("torch."),
        "shape": list(result.shape),
    }
    if isinstance(case, TypesOnly):
        return outcome
    outcome["values"] = text(result)
    if result.requires_grad:
        gradient = pattern(result.numel(), GRADIENT_SEED, result.dtype)
        result.backward(torch.tensor(gradient, dtype=result.dtype).reshape(result.shape))
        outcome["grads"] = [None if leaf.grad is None else text(leaf.grad) for leaf in leaves]
    return outcome


def main() -> None:
    torch.set_num_threads(1)  # some of PyTorch's gradients round differently on more
    warnings.simplefilter("ignore")
    with Path(__file__).with_name("recorded.jsonl").open("w") as file:
        for name, (function, cases) in OPS.items():
            for case in cases:
                line = {"op": name, "args": encode(list(case)), **run(function, case)}
                print(json.dumps(line, separators=(",", ":")), file=file)


if __name__ == "__main__":
    main()
