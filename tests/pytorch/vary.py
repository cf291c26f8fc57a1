"""Makes new cases from those of the table, for a live run. PyTorch says what each should give."""

import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random

from cases import FAMILIES
from cases.inputs import DTYPES, LENGTHS, Case, T, Twice, TypesOnly
from cases.table import Op

DRAWS_PER_ROUND = 20
# The fourth shape of a graph gets a program with symbolic sizes, which then serves the others.
SHAPES_IN_A_SERIES = 7
# The docs list how these ops differ from PyTorch: at NaN and infinity, in some dtypes, and in some
# layouts and sizes.
ONLY_FINITE = {
    "linalg",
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
    "interpolate",
    "cdist",
    "cdist_mode",
    "einsum",
    "std_mean",
    "var_mean",
    "norm",
    "embedding_bag",
    "Hardswish",
    "gelu",
    "binary_cross_entropy_with_logits",
    "prod",
    "cumprod",
    "scaled_dot_product_attention",
    "scatter_reduce",
    "index_reduce",
    "type_as",
}
SAME_DTYPES = {"copy_", "nextafter", "to", "type_as", "interpolate", "grid_sample", "Hardsigmoid"}
SAME_SHAPES = {"as_strided", "write_strided", "resize_", "fill_diagonal_"}
# These rows build a layer for the sizes of their cases.
SAME_SHAPES |= {"ConvTranspose", "BatchNorm", "InstanceNorm", "LayerNorm", "RMSNorm"}
SHORTEST = dict.fromkeys(("index_add", "index_copy", "index_fill", "index_reduce", "einsum"), 1)
SHORTEST |= {"PixelUnshuffle": 1, "fill_": 2, "AdaptiveAvgPool": 1}
NOT_IN_HALVES = {"write_through_views", "Conv", "Conv_named_padding", "BatchNorm", "InstanceNorm"}
EMPTY_IN_FLOAT32 = {"linalg", "median", "nanmedian"}
# These modules get their sizes as options, and round 16-bit floats after each of many ops.
SEQUENCE_MODULES = {op.name for op in FAMILIES["sequences"] if op.name[0].isupper()} | {"gru"}
SAME_DTYPES |= SEQUENCE_MODULES
SAME_SHAPES |= SEQUENCE_MODULES
# Twenty steps that each round 16-bit floats at other places drift apart.
SAME_DTYPES |= {"SGD", "Adam", "AdamW", "SparseAdam", "Adagrad", "RMSprop"}
FIRST_DERIVATIVE_ONLY = {"prelu", "embedding"}
HALVES = ("float16", "bfloat16")
# With this many elements, a float32 convolution may use Winograd's algorithm. Its error is relative
# to the whole result, and tests/compiler checks it.
CONVOLUTIONS, WINOGRAD_ELEMENTS = {"conv2d", "Conv2d"}, 2**12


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


def free_sizes(case: Case) -> list[int]:
    """Each may change in every tensor that has it, so that shapes which agreed still do."""
    tensors = tensors_in(case)
    fixed = {size for tensor in tensors if tensor.values or tensor.view for size in tensor.shape}
    return sorted({size for tensor in tensors for size in tensor.shape} - fixed - {0})


def vary(op: Op, case: Case, rng: Random) -> Case:
    """The case with fresh values, and maybe another dtype, length and layout."""
    name, tensors = op.name, tensors_in(case)
    dtype = rng.choice(DTYPES + ["float32", "float64"] * 4)
    chosen = [value for tensor in tensors if tensor.dtype == "float32" for value in tensor.values]
    converts = name == "index_put_" and any(tensor.dtype == "float64" for tensor in tensors)
    if name in SAME_DTYPES or converts or not all(holds(dtype, value) for value in chosen):
        dtype = "float32"
    sizes = free_sizes(case)
    old, new = (rng.choice(sizes) if sizes and rng.random() < 0.5 else None), rng.choice(LENGTHS)
    new = max(new, SHORTEST.get(name, 0))
    is_empty = new == 0 or any(0 in tensor.shape for tensor in tensors)
    if is_empty and EMPTY_IN_FLOAT32 & {name, op.family}:
        dtype = "float32"
    if name in NOT_IN_HALVES and dtype in HALVES:
        dtype = "float32"
    special = rng.random() < 0.25 and not ONLY_FINITE & {name, op.family}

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


def series(case: Case, rng: Random) -> Iterator[Case]:
    """The case with one or two sizes that keep changing."""
    sizes = [size for size in free_sizes(case) if size > 1]
    changing = rng.sample(sizes, min(len(sizes), rng.choice([1, 2])))
    for _ in range(SHAPES_IN_A_SERIES if changing else 0):
        yield resized(case, {size: rng.randrange(2, 36) for size in changing})


def resized(case: Case, sizes: dict[int, int]) -> Case:
    def change(tensor: T) -> T:
        shape = [sizes.get(size, size) for size in tensor.shape]
        if tensor.view == "strided" and tensor.shape[-1] == 0:
            shape[-1] *= 2
        return replace(tensor, shape=shape)

    return tuple(map_tensors(argument, change) for argument in case)


def twice(case: Case) -> Iterator[Twice]:
    """In float64, and not at extreme values, where the formulas overflow in different places."""

    def widen(tensor: T) -> T:
        return replace(tensor, dtype="float64") if "float" in tensor.dtype else tensor

    floats = [tensor for tensor in tensors_in(case) if "float" in tensor.dtype]
    if floats and all(abs(value) < 2**8 for tensor in floats for value in tensor.values):
        yield Twice(map_tensors(argument, widen) for argument in case)


def exactly_summed(op: Op, case: Case) -> Case:
    elements = sum(math.prod(tensor.shape) for tensor in tensors_in(case))
    is_large = op.name in CONVOLUTIONS and elements >= WINOGRAD_ELEMENTS
    return widened(widened(case)) if is_large else case


def varied_cases(op: Op, seed: int, rounds: int) -> Iterator[Case]:
    rng = Random(f"{seed} {op.name}")
    models = [case for case in op.cases if tensors_in(case) and not isinstance(case, TypesOnly)]
    yield from op.cases
    if op.name not in SAME_DTYPES | FIRST_DERIVATIVE_ONLY:
        yield from (doubled for case in models for doubled in twice(case))
    for _ in range(rounds):
        if models and op.name not in SAME_SHAPES:
            model = rng.choice([case for case in models if free_sizes(case)] or models)
            yield from (exactly_summed(op, case) for case in series(model, rng))
        drawn = [op.draw(rng) for _ in range(DRAWS_PER_ROUND)] if op.draw else []
        yield from (exactly_summed(op, vary(op, case, rng)) for case in models + drawn)


def widened(case: Case) -> Case:
    """The case with its narrowest floats in the next wider dtype."""
    has_halves = any(tensor.dtype in HALVES for tensor in tensors_in(case))
    wider = dict.fromkeys(HALVES, "float32") if has_halves else {"float32": "float64"}

    def widen(tensor: T) -> T:
        return replace(tensor, dtype=wider.get(tensor.dtype, tensor.dtype))

    return tuple(map_tensors(argument, widen) for argument in case)
