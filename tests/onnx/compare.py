"""Compiles ONNX models once each, and compares them with ONNX Runtime at several sizes.

Run it with bench/python. The first dimension of an input is its batch, and any other open one its
length. Integer inputs are taken for token ids, except for masks and token types.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

BATCHES_AND_LENGTHS = [(1, 1), (1, 128), (3, 17), (8, 50)]
TOLERANCE = 1e-4


def make_input(
    port: onnxruntime.NodeArg, batch: int, length: int
) -> NDArray[np.float32 | np.int64]:
    open_sizes = [batch] + [length] * len(port.shape)
    shape = [n if isinstance(n, int) else open_sizes[axis] for axis, n in enumerate(port.shape)]
    random = np.random.default_rng(batch * length)
    if port.type == "tensor(float)":
        return random.standard_normal(shape, dtype=np.float32)
    if "mask" in port.name:
        lengths = random.integers(1, length, size=(batch, 1), endpoint=True)
        return (np.arange(length) < lengths).astype(np.int64)
    return random.integers(2 if "type" in port.name else 20_000, size=shape)


def compare(weft: Path, model: Path, folder: Path) -> bool:
    """Prints the worst error, relative to the largest element of an output."""
    library, given, computed = folder / "model.so", folder / "in.npz", folder / "out.npz"
    start = time.perf_counter()
    subprocess.run([weft, "compile", model, "--target", "native", "-o", library], check=True)
    seconds = time.perf_counter() - start

    session = onnxruntime.InferenceSession(model)
    errors = []
    for batch, length in BATCHES_AND_LENGTHS:
        inputs = {port.name: make_input(port, batch, length) for port in session.get_inputs()}
        np.savez(given, allow_pickle=False, **inputs)
        subprocess.run([weft, "run", library, "--input", given, "--output", computed], check=True)
        for port, expected in zip(session.get_outputs(), session.run(None, inputs), strict=True):
            actual = np.load(computed)[port.name]
            assert actual.shape == expected.shape, f"{actual.shape} is not {expected.shape}"
            errors.append(np.abs(actual - expected).max() / np.abs(expected).max())
    worst = np.max(errors)
    print(f"{model}: compiled in {seconds:.1f} s, worst error {worst:.1e}", flush=True)
    return bool(worst <= TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weft", type=Path, help="the weft program")
    parser.add_argument("models", type=Path, nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        agree = [compare(arguments.weft, model, Path(folder)) for model in arguments.models]
    sys.exit(0 if all(agree) else 1)


if __name__ == "__main__":
    main()
