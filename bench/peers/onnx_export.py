"""Exports the PyTorch programs, for the peers that run ONNX."""

import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch

from bench.job import Job
from bench.peers.torch_programs import Model, formulas, tensors

OPSET = 23  # the first with an Attention operator


def onnx_models(job: Job) -> Iterator[tuple[str, Path]]:
    """Each formula's model file, which the first worker to need it writes."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    for name, formula in formulas(job):
        path = Path(job["folder"], f"{name}.onnx")
        if not path.exists():
            model, inputs = Model(formula, job), tuple(tensors(job["inputs"]))
            with warnings.catch_warnings(action="ignore"):
                torch.onnx.export(model, inputs, path, opset_version=OPSET, verbose=False)
        yield name, path
