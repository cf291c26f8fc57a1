"""Weft on an ONNX file, through the commands of the `weft` program that is the argument."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from bench.job import Job
from bench.peers.onnx_export import input_names, onnx_models
from bench.peers.worker import Variants, read, serve


def weft(*arguments: str | Path) -> bytes:
    return subprocess.check_output([sys.argv[1], *arguments])


class Artifact:
    def __init__(self, model: Path, job: Job) -> None:
        library, inputs = Path(job["folder"], "model.so"), Path(job["folder"], "inputs.npz")
        weft("compile", model, "--target", "native", "--output", library)
        np.savez(inputs, **dict(zip(input_names(job), read(job["inputs"]), strict=True)))
        threads = str(len(os.sched_getaffinity(0)))
        self._arguments: list[str | Path] = [library, "--input", inputs, "--threads", threads]
        self._output = Path(job["folder"], "output.npy")

    def __call__(self) -> Any:
        weft("run", *self._arguments, "--output", self._output)
        return np.load(self._output)

    def median_seconds(self, duration: float) -> float:
        figures = weft("bench", *self._arguments, "--seconds", str(duration), "--json")
        return float(json.loads(figures)["median_us"]) / 1e6


def load(job: Job) -> Variants:
    for name, model in onnx_models(job):
        yield name, Artifact(model, job)


if __name__ == "__main__":
    serve(load, measure=Artifact.median_seconds)
