"""OpenVINO, tuned for latency."""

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

PRECISIONS = {"float32": "f32", "bfloat16": "bf16"}
SETTINGS = {
    "PERFORMANCE_HINT": "LATENCY",
    "ENABLE_CPU_PINNING": True,
    "INFERENCE_NUM_THREADS": len(os.sched_getaffinity(0)),
}


def bind(model: Path, inputs: list[Any], dtype: str) -> Call:
    settings = SETTINGS | {"INFERENCE_PRECISION_HINT": PRECISIONS[dtype]}
    request = ov.Core().compile_model(model, "CPU", settings).create_infer_request()
    for tensor, array in zip(request.input_tensors, inputs, strict=True):
        tensor.data[:] = array
    infer = super(ov.InferRequest, request).infer  # skips microseconds of argument handling

    def call() -> Any:
        (output,) = infer({}, share_outputs=True, decode_strings=False).values()
        return output

    return call


def load(job: Job) -> Variants:
    capabilities = ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    if job["dtype"] == "bfloat16" and "BF16" not in capabilities:
        return  # it would run float32 without saying so
    # It lowers the precision of a float32 model by itself.
    for name, model in onnx_models(job | {"dtype": "float32"}):
        yield name, bind(model, read(job["inputs"]), job["dtype"])


if __name__ == "__main__":
    serve(load)
