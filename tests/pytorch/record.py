"""Runs the calls of cases/ through PyTorch eager, and writes recorded/FAMILY.jsonl.

Each line is one call: the op, its arguments, and then "error", or its results and any gradients.
The committed files are from PyTorch 2.16.
"""

import argparse
import json
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from cases import FAMILIES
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


def describe(tensor: Any, with_values: bool) -> dict[str, object]:
    fields: dict[str, object] = {str(tensor.dtype).removeprefix("torch."): list(tensor.shape)}
    if with_values:
        fields["values"] = text(tensor)
    if with_values and tensor.requires_grad:
        fields["grad"] = True
    return fields


def run(function: Callable[..., Any], case: Case) -> list[object]:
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
        returned = function(*arguments)
    except (RuntimeError, IndexError, ValueError):
        return ["error"]
    parts = returned if isinstance(returned, tuple | list) else [returned]
    results = [torch.as_tensor(part) for part in parts]
    with_values = not isinstance(case, TypesOnly)
    outcome: list[object] = [[describe(result, with_values) for result in results]]
    roots = [result for result in results if result.requires_grad]
    if roots and with_values:
        seeds = [
            make_leaf(T(root.shape, str(root.dtype).removeprefix("torch.")), GRADIENT_SEED + place)
            for place, root in enumerate(roots)
        ]
        torch.autograd.backward(roots, seeds)
        outcome.append([None if leaf.grad is None else text(leaf.grad) for leaf in leaves])
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES), metavar="FAMILY")
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # some of PyTorch's gradients round differently on more
    warnings.simplefilter("ignore")
    for family in arguments.families:
        ops = FAMILIES[family]
        with (Path(__file__).with_name("recorded") / f"{family}.jsonl").open("w") as file:
            for op in ops:
                for case in op.cases:
                    line = [op.name, encode(list(case)), *run(op.function, case)]
                    print(json.dumps(line, separators=(",", ":")), file=file)


if __name__ == "__main__":
    main()
