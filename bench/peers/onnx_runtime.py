"""ONNX Runtime, with inputs and output bound once so that a call copies and allocates nothing."""

import os
from pathlib import Path
from typing import Any

import onnxruntime as ort

from bench.job import Job
from bench.peers.onnx_export import onnx_models
from bench.peers.torch_programs import tensors
from bench.peers.worker import Call, Variants, serve


def bind(model: Path, inputs: list[Any]) -> Call:
    options = ort.SessionOptions()
    options.use_per_session_threads = False
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    feed = {info.name: array for info, array in zip(session.get_inputs(), inputs, strict=True)}
    (output,) = session.run(None, feed)

    binding = session.io_binding()
    for name, array in feed.items():
        binding.bind_cpu_input(name, array)
    binding.bind_ortvalue_output(
        session.get_outputs()[0].name, ort.OrtValue.ortvalue_from_numpy(output)
    )

    def call() -> Any:
        session.run_with_iobinding(binding)
        return output

    return call


def load(job: Job) -> Variants:
    inputs = [tensor.numpy() for tensor in tensors(job["inputs"])]  # aligned, unlike NumPy's own
    for name, model in onnx_models(job):
        yield name, bind(model, inputs)


if __name__ == "__main__":
    # One pool for all sessions: each one's own would spin through the next variant's turn.
    ort.set_global_thread_pool_sizes(len(os.sched_getaffinity(0)), 1)
    serve(load)
