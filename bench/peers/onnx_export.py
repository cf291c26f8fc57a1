"""Exports the PyTorch programs and the published models, for the contestants that run ONNX."""

import hashlib
import importlib.metadata
import logging
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch

from bench.job import Job
from bench.peers.torch_programs import Model, formulas, tensors

OPSET = 23  # the first with an Attention operator
CACHE = Path(sys.prefix).with_name("models")  # beside the peers' environment


def input_names(job: Job) -> list[str]:
    return [Path(file["path"]).name for file in job["inputs"]]


def export(model: torch.nn.Module, job: Job, path: Path) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    inputs, names = tuple(tensors(job["inputs"])), input_names(job)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model, inputs, path, input_names=names, opset_version=OPSET, verbose=False
        )


def published_model(job: Job) -> Path:
    """The job's model file, which is exported once for each recipe."""
    versions = [importlib.metadata.version(p) for p in ("torch", "onnxscript", "transformers")]
    source = Path(__file__).with_name("published.py").read_text()
    recipe = hashlib.sha256(repr([versions, source, OPSET, job["sizes"]]).encode()).hexdigest()
    path = CACHE / f"{job['model']}-{recipe[:8]}" / "model.onnx"
    if not path.exists():
        from bench.peers.published import Published  # takes seconds to import

        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as draft:
            export(Published(job["model"], *tensors(job["inputs"])), job, Path(draft, path.name))
            Path(draft).rename(path.parent)
    return path


def onnx_models(job: Job) -> Iterator[tuple[str, Path]]:
    """Each variant's model file, which the first worker to need it writes."""
    if job["model"]:
        yield "default", published_model(job)
        return
    for name, formula in formulas(job):
        path = Path(job["folder"], f"{name}.onnx")
        if not path.exists():
            export(Model(formula, job), job, path)
        yield name, path
