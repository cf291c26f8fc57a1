"""Makes new cases from those of the table, for a live run. PyTorch says what each should give."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random

from cases.inputs import DTYPES, LENGTHS, Case, T, TypesOnly
from cases.table import Op

DRAWS_PER_ROUND = 20
# The docs list how these ops differ from PyTorch: at NaN and infinity, in some dtypes, and in some
# layouts and sizes.
ONLY_FINITE = {
    "conv2d",
    "Conv2d",
    "max_pool2d",
    "MaxPool2d",
    "Conv",
    "Conv_named_padding",
    "ConvTranspose",
    "MaxPool_with_indices",
    "AdaptiveMaxPool",
    "grid_sample",
    "gelu",
    "prod",
    "cumprod",
    "scatter_reduce",
    "index_reduce",
    "type_as",
}
SAME_DTYPES = {"copy_", "nextafter", "to", "type_as", "interpolate", "grid_sample", "Hardsigmoid"}
SAME_SHAPES = {"as_strided", "write_strided", "resize_"}
# These rows build a layer for the sizes of their cases.
SAME_SHAPES |= {"BatchNorm", "InstanceNorm", "LayerNorm", "RMSNorm"}
HALVES = ("float16", "bfloat16")


def map_tensors(argument: object, change: Callable[[T], T]) -> object:
    if isinstance(argument, list):
        return [map_tensors(element, change) for element in argument]
    return change(argument) if isinstance(argument, T) else argument


def tensors_in(argument: object) -> list[T]:
    if isinstance(argument, list | tuple):
        return [tensor for element in argument for tensor in tensors_in(element)]
    return [argument] if isinstance(argument, T) else []


def holds(dtype: str, value: float) -> bool:
    """Whether `dtype` is sure to hold `value` exactly."""
    if dtype == "float64":
        return True
    if "float" in dtype:
        few_digits = struct.pack("<d", value).startswith(bytes(6))
        return few_digits and not (0 < abs(value) < 2**-8 or 2**8 < abs(value) < float("inf"))
    lowest = 0 if dtype in ("bool", "uint8") else -128
    return value in range(lowest, 2 if dtype == "bool" else 128)


def vary(name: str, case: Case, rng: Random) -> Case:
    """The case with fresh values, and maybe another dtype, length and layout."""
    tensors = tensors_in(case)
    dtype = rng.choice(DTYPES + ["float32", "float64"] * 4)
    chosen = [value for tensor in tensors if tensor.dtype == "float32" for value in tensor.values]
    if name in SAME_DTYPES or not all(holds(dtype, value) for value in chosen):
        dtype = "float32"
    # A size changes in every tensor that has it, so that shapes which agreed still do.
    fixed = {size for tensor in tensors if tensor.values or tensor.view for size in tensor.shape}
    sizes = sorted({size for tensor in tensors for size in tensor.shape} - fixed - {0})
    old, new = (rng.choice(sizes) if sizes and rng.random() < 0.5 else None), rng.choice(LENGTHS)
    special = rng.random() < 0.25 and name not in ONLY_FINITE

    def change(tensor: T) -> T:
        if tensor.dtype == "float32":
            tensor = replace(tensor, dtype=dtype)
        if tensor.values:
            return tensor
        if name in SAME_SHAPES:
            return replace(tensor, seed=rng.randrange(2**31))
        shape, view = [new if size == old else size for size in tensor.shape], tensor.view
        if shape and view is None and rng.random() < 0.4:
            view = rng.choice(["transposed", "strided"])
            if view == "strided":
                shape[-1] *= 2
            else:
                shape[0], shape[-1] = shape[-1], shape[0]
        return replace(tensor, shape=shape, view=view, seed=rng.randrange(2**31), special=special)

    return tuple(map_tensors(argument, change) for argument in case)


def varied_cases(op: Op, seed: int, rounds: int) -> Iterator[Case]:
    rng = Random(f"{seed} {op.name}")
    models = [case for case in op.cases if tensors_in(case) and not isinstance(case, TypesOnly)]
    yield from op.cases
    for _ in range(rounds):
        drawn = [op.draw(rng) for _ in range(DRAWS_PER_ROUND)] if op.draw else []
        yield from (vary(op.name, case, rng) for case in models + drawn)


def in_float32(case: Case) -> Case:
    def widen(tensor: T) -> T:
        return replace(tensor, dtype="float32") if tensor.dtype in HALVES else tensor

    return tuple(map_tensors(argument, widen) for argument in case)
