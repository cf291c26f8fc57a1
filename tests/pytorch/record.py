"""Runs the calls of cases/ through PyTorch eager, and writes recorded/FAMILY.jsonl.

Each line is one call: the op, its arguments, and then "error", or its results and any gradients.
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
from cases.inputs import Case, T, TypesOnly
from cases.table import Op
from vary import in_float32, varied_cases

GRADIENT_SEED = 9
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
    return " ".join(format(value, style) for value in tensor.flatten().tolist())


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
    except (RuntimeError, IndexError, ValueError) as error:
        return None if is_live and "not implemented for" in str(error) else ["error"]
    parts = returned if isinstance(returned, tuple | list) else [returned]
    results = [torch.as_tensor(part) for part in parts]
    with_values = not isinstance(case, TypesOnly)
    outcome: list[object] = [[describe(result, with_values) for result in results]]
    roots = [result for result in results if result.requires_grad and result.is_floating_point()]
    if roots and with_values:
        seeds = [
            make_leaf(T(root.shape, str(root.dtype).removeprefix("torch.")), GRADIENT_SEED + place)
            for place, root in enumerate(roots)
        ]
        try:
            torch.autograd.backward(roots, seeds)
        except RuntimeError:
            if is_live:
                return outcome
            raise
        outcome.append([None if leaf.grad is None else text(leaf.grad) for leaf in leaves])
    return outcome


def record(op: Op, seed: int | None, rounds: int) -> Iterator[list[object]]:
    is_live = seed is not None
    for case in op.cases if seed is None else varied_cases(op, seed, rounds):
        outcome = run(op.function, case, is_live)
        if outcome is None:
            continue
        has_gradients = len(outcome) > 1
        if is_live and has_gradients and in_float32(case) != case:
            outcome += (run(op.function, in_float32(case), is_live) or [])[1:]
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
