"""Remakes samples/ with NumPy, safetensors and PyTorch. The tests need none of them."""

import json
import math
import pickle
import random
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

SAMPLES = Path(__file__).parent / "samples"
INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS]


def counting(dtype: str) -> Any:
    """What `counting` of support.h gives."""
    return torch.arange(24).view(2, 3, 4).to(getattr(torch, dtype))


def write_formats() -> None:
    tensors = {dtype: counting(dtype) for dtype in DTYPES}
    safetensors.torch.save_file(tensors, SAMPLES / "dtypes.safetensors", {"format": "pt"})
    arrays = {name: tensor.numpy() for name, tensor in tensors.items() if name != "bfloat16"}
    np.savez(SAMPLES / "stored.npz", **arrays)
    np.savez_compressed(SAMPLES / "deflated.npz", **arrays)
    swapped = {
        name: np.asfortranarray(array.astype(array.dtype.newbyteorder(">")))
        for name, array in arrays.items()
    }
    np.savez_compressed(SAMPLES / "fortran_big_endian.npz", **swapped)
    np.savez(SAMPLES / "list.npz", np.float64(2.5), np.zeros((0, 3), np.int16))
    for major in (1, 2, 3):
        with (SAMPLES / f"version{major}.npy").open("wb") as file:
            np.lib.format.write_array(file, arrays["float32"], (major, 0))

    # With no limit, every size and offset goes into the records that archives of 4 GiB need.
    limit = vars(zipfile)["ZIP64_LIMIT"]
    vars(zipfile)["ZIP64_LIMIT"] = 0
    np.savez_compressed(SAMPLES / "zip64.npz", **arrays)
    vars(zipfile)["ZIP64_LIMIT"] = limit


def write_refused() -> None:
    np.save(SAMPLES / "complex.npy", np.zeros(2, np.complex64))
    np.save(SAMPLES / "objects.npy", np.array([{}, None]))
    np.save(SAMPLES / "structured.npy", np.zeros(2, [("x", "<f4")]))
    float8 = torch.zeros(2, dtype=torch.float8_e4m3fn)
    safetensors.torch.save_file({"w": float8}, SAMPLES / "float8.safetensors")
    torch.save({"w": torch.ones(2)}, SAMPLES / "state_dict.pt")
    # PyTorch no longer writes TorchScript, which differs from the above by this member.
    script = shutil.copy(SAMPLES / "state_dict.pt", SAMPLES / "script.pt")
    with zipfile.ZipFile(script, "a") as archive:
        archive.writestr("state_dict/constants.pkl", pickle.dumps(()))
    (SAMPLES / "plain.pkl").write_bytes(pickle.dumps([1, 2]))


def print_cases() -> Iterator[tuple[str, list[int], list[float], dict[str, Any]]]:
    """Each is a dtype, a shape, values that repeat to fill it, and print options."""
    rng = random.Random(0)
    shapes: list[list[int]] = [[], [0], [2, 0, 3], [1], [7], [31], [2, 3], [2, 13], [2, 1, 2, 2]]
    shapes += [[1001], [7, 143], [2, 501], [1001, 1, 1]]
    options: list[dict[str, Any]] = [{}] * 8
    options += [{"precision": 0}, {"precision": 9}, {"sci_mode": True}, {"sci_mode": False}]
    options += [{"linewidth": 30}, {"linewidth": 1}, {"profile": "short"}]
    options += [{"threshold": 4, "edgeitems": 1}, {"threshold": 4, "edgeitems": 0}]
    specials = [0.0, -0.0, math.inf, -math.inf, math.nan]
    for _ in range(400):
        dtype = rng.choice(DTYPES + FLOATS + ["float32"] * 4)
        scale = rng.choice([1, 1, 1, 1e-5, 50, 3000, 1e9])
        values = [round(rng.gauss(0, 1), 5) * scale for _ in range(5)]
        if dtype not in FLOATS or rng.random() < 0.3:
            values = [float(round(value)) for value in values]
        if dtype in INTEGERS:
            limits = torch.iinfo(getattr(torch, dtype))
            values = [min(max(value, limits.min), limits.max) for value in values]
        if dtype in FLOATS and rng.random() < 0.3:
            values = rng.sample(specials, 2) + values[: rng.choice([0, 3])]
        yield dtype, rng.choice(shapes), values, rng.choice(options)


def write_printed() -> None:
    with (SAMPLES / "printed.jsonl").open("w") as file:
        for index, (dtype, shape, values, options) in enumerate(print_cases()):
            pattern = torch.tensor(values, dtype=torch.float64).to(getattr(torch, dtype))
            tensor = pattern[torch.arange(math.prod(shape)) % len(values)].view(shape)
            tensor.requires_grad_(dtype in FLOATS and index % 4 == 0)
            torch.set_printoptions(**{"profile": "default", **options})
            case = {
                "dtype": dtype,
                "shape": shape,
                "pattern": pattern.view(torch.uint8).tolist(),
                "requires_grad": tensor.requires_grad,
                "options": options,
                "text": str(tensor),
            }
            print(json.dumps(case, separators=(",", ":")), file=file)


if __name__ == "__main__":
    SAMPLES.mkdir(exist_ok=True)
    write_formats()
    write_refused()
    write_printed()
