"""OpenVINO, tuned for latency and held to float32."""

import os
import sys
from pathlib import Path
from typing import Any

from bench.job import Job
from bench.peers.onnx_export import onnx_models
from bench.peers.worker import Call, Variants, read, serve

# Importing OpenVINO reports usage over the network, unless this module cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino as ov  # noqa: E402

SETTINGS = {
    "INFERENCE_PRECISION_HINT": "f32",  # the default is bfloat16 wherever the CPU has it
    "PERFORMANCE_HINT": "LATENCY",
    "ENABLE_CPU_PINNING": True,
    "INFERENCE_NUM_THREADS": len(os.sched_getaffinity(0)),
}


def bind(model: Path, inputs: list[Any]) -> Call:
    request = ov.Core().compile_model(model, "CPU", SETTINGS).create_infer_request()
    for tensor, array in zip(request.input_tensors, inputs, strict=True):
        tensor.data[:] = array
    infer = super(ov.InferRequest, request).infer  # skips microseconds of argument handling

    def call() -> Any:
        (output,) = infer({}, share_outputs=True, decode_strings=False).values()
        return output

    return call


def load(job: Job) -> Variants:
    for name, model in onnx_models(job):
        yield name, bind(model, read(job["inputs"]))


if __name__ == "__main__":
    serve(load)
