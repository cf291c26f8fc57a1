"""Runs the calls of cases/ through PyTorch eager, and writes recorded/FAMILY.jsonl.

Each line is one call: the op, its arguments, and then "error", or its results and any gradients.
In a live run it may end with notes on how to compare them.
The committed files are from PyTorch 2.16. `./dev parity` records a larger table elsewhere.
"""

import argparse
import json
import math
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from cases import FAMILIES
from cases.inputs import Case, T, Twice, TypesOnly
from cases.table import Op
from vary import resized, tensors_in, varied_cases, widened

GRADIENT_SEED = 9
WEIGHT_SEED = 99
SPECIAL = (math.nan, math.inf, -math.inf, 0.0, -0.0)


def pattern(spec: T, seed: int) -> list[float]:
    """Numbers that every dtype holds exactly. They are not stored: compare.cpp makes the same."""
    values: list[float] = []
    state = seed + 1
    for _ in range(math.prod(spec.shape)):
        state = (state * 1664525 + 1013904223) % 2**32
        byte = state >> 24
        is_special = spec.special and byte % 7 == 0
        if "float" in spec.dtype:
            values.append(SPECIAL[byte % 5] if is_special else (byte - 128) / 64)
        else:
            values.append(
                -(byte // 2) if is_special and spec.dtype[0] == "i" else byte % 2 * (byte % 100)
            )
    return values


def make_leaf(spec: T, place: int) -> Any:
    dtype = getattr(torch, spec.dtype)
    values = spec.values or pattern(spec, spec.seed or place)
    leaf = torch.tensor(values, dtype=dtype).reshape(spec.shape)
    return leaf.requires_grad_(dtype.is_floating_point)


def view_of(leaf: Any, view: str | None) -> Any:
    if view == "transposed":
        return leaf.transpose(0, -1)
    return leaf[..., 1::2] if view == "strided" else leaf


def text(tensor: Any) -> str:
    digits = {torch.float64: ".15g", torch.float32: ".8g"}.get(tensor.dtype, ".5g")
    style = digits if tensor.is_floating_point() else "d"
    return " ".join(format(value, style) for value in tensor.detach().flatten().tolist())


def encode(argument: object) -> object:
    if isinstance(argument, list):
        return [encode(element) for element in argument]
    if isinstance(argument, float) and not math.isfinite(argument):
        return str(argument)
    if not isinstance(argument, T):
        return argument
    fields = {
        argument.dtype: argument.shape,
        "view": argument.view,
        "seed": argument.seed,
        "special": argument.special or None,
    }
    if argument.values:
        fields["values"] = " ".join(
            str(int(value) if isinstance(value, bool) else value) for value in argument.values
        )
    return {key: value for key, value in fields.items() if value is not None}


def describe(tensor: Any, with_values: bool) -> dict[str, object]:
    fields: dict[str, object] = {str(tensor.dtype).removeprefix("torch."): list(tensor.shape)}
    if with_values:
        fields["values"] = text(tensor)
    if with_values and tensor.requires_grad and tensor.is_floating_point():
        fields["grad"] = True
    return fields


def patterns_like(tensors: list[Any], first_seed: int) -> list[Any]:
    return [
        make_leaf(T(tensor.shape, str(tensor.dtype).removeprefix("torch.")), seed).detach()
        for seed, tensor in enumerate(tensors, first_seed)
    ]


def differentiable(tensors: list[Any]) -> list[Any]:
    return [tensor for tensor in tensors if tensor.requires_grad and tensor.is_floating_point()]


def slopes_of(results: list[Any], leaves: list[Any]) -> list[Any]:
    """As in compare.cpp: the gradients of a weighted sum of the results' squares."""
    roots, inputs = differentiable(results), differentiable(leaves)
    total = sum(leaf.square().sum() for leaf in inputs) + sum(
        (root.square() * weights).sum()
        for root, weights in zip(roots, patterns_like(roots, WEIGHT_SEED), strict=True)
    )
    return list(torch.autograd.grad(total, inputs, create_graph=True)) if roots else []


def run(function: Callable[..., Any], case: Case, is_live: bool) -> list[object] | None:
    """A live run leaves out what PyTorch merely lacks: a kernel for a dtype, or a gradient."""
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
    except (RuntimeError, IndexError, ValueError, TypeError, AssertionError) as error:
        is_lacking = "not implemented for" in str(error) or "INTERNAL ASSERT" in str(error)
        return None if is_live and is_lacking else ["error"]
    parts = returned if isinstance(returned, tuple | list) else [returned]
    results = [torch.as_tensor(part) for part in parts]
    if isinstance(case, Twice):
        try:
            results = slopes_of(results, leaves)
        except RuntimeError:
            return None
    with_values = not isinstance(case, TypesOnly)
    outcome: list[object] = [[describe(result, with_values) for result in results]]
    roots = differentiable(results)
    if roots and with_values:
        try:
            torch.autograd.backward(roots, patterns_like(roots, GRADIENT_SEED))
        except RuntimeError:
            if is_live:
                return outcome
            raise
        outcome.append([None if leaf.grad is None else text(leaf.grad) for leaf in leaves])
    return outcome


def notes_on(op: Op, case: Case) -> dict[str, object]:
    notes: dict[str, object] = {"twice": True} if isinstance(case, Twice) else {}
    if op.family in ("linalg", "resample"):
        notes["order"] = max(max([1, *tensor.shape]) for tensor in tensors_in(case))
    if widened(case) != case and not isinstance(case, TypesOnly):
        notes["wide"] = run(op.function, widened(case), is_live=True)
    return notes


def record(op: Op, seed: int | None, rounds: int) -> Iterator[list[object]]:
    is_live = seed is not None
    for case in op.cases if seed is None else varied_cases(op, seed, rounds):
        outcome = run(op.function, case, is_live)
        if outcome is None or (isinstance(case, Twice) and len(outcome) == 1):
            continue
        filled = resized(case, {0: 2})
        if is_live and filled != case and run(op.function, filled, is_live) is None:
            continue  # PyTorch lacks the dtype, and passed only because there was nothing to do.
        if is_live:
            outcome.append(notes_on(op, case))
        yield [op.name, encode(list(case)), *outcome]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES), metavar="FAMILY")
    parser.add_argument("--seed", type=int, help="vary the cases, for a live run")
    parser.add_argument("--rounds", type=int, default=2, help="how often to vary each case")
    parser.add_argument("--folder", type=Path, default=Path(__file__).with_name("recorded"))
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # some of PyTorch's gradients round differently on more
    warnings.simplefilter("ignore")
    arguments.folder.mkdir(exist_ok=True)
    for family in arguments.families:
        ops = FAMILIES[family]
        with (arguments.folder / f"{family}.jsonl").open("w") as file:
            for op in ops:
                for line in record(op, arguments.seed, arguments.rounds):
                    print(json.dumps(line, separators=(",", ":")), file=file)


if __name__ == "__main__":
    main()
