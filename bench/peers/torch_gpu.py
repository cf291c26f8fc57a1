"""PyTorch on a GPU: a worker, `eager` or `compiled` to CUDA graphs, or the `card`'s rates."""

import json
import sys
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from bench.job import Job
from bench.peers.torch_compile import whole_step
from bench.peers.torch_programs import (
    Model,
    adam_step,
    classifier_loss,
    formulas,
    laid_out,
    placed,
)
from bench.peers.worker import Call, Variants, median_seconds, serve

graphed = partial(torch.compile, fullgraph=True, dynamic=False, mode="reduce-overhead")


def static(arrays: list[Tensor]) -> list[Tensor]:
    """A CUDA graph would otherwise copy these in every call, and refuse to update them."""
    for array in arrays:
        torch._dynamo.mark_static_address(array)
    return arrays


def in_one_block(weights: list[Tensor]) -> list[Tensor]:
    """As `nn.GRU` keeps them. cuDNN would otherwise be given a packed copy in every call."""
    parts = torch.cat([w.flatten() for w in weights]).split([w.numel() for w in weights])
    return [part.view_as(weight) for part, weight in zip(parts, weights, strict=True)]


def awaited(function: Callable[..., Tensor], *arguments: Tensor) -> Call:
    def call() -> Tensor:
        output = function(*arguments)
        torch.cuda.synchronize()
        return output

    return call


def replayed(function: Callable[..., Tensor], *arguments: Tensor) -> Call:
    def step() -> Tensor:
        torch.compiler.cudagraph_mark_step_begin()  # the last output may be overwritten
        return function(*arguments)

    return awaited(step)


def gpu_formulas(job: Job, eager: bool = False) -> list[tuple[str, Callable[..., Tensor]]]:
    # Eager attention by hand would hold tens of gigabytes of scores.
    return [(name, formula) for name, formula in formulas(job, eager) if name != "by hand"]


def load_eager(job: Job) -> Variants:
    torch.set_grad_enabled(job["training"])
    inputs = placed(job["inputs"], job)
    for name, formula in gpu_formulas(job, eager=True):
        weights = laid_out(name, placed(job["weights"], job))
        if job["program"] == "gru":
            weights = in_one_block(weights)
        if job["training"]:
            yield name, awaited(adam_step(classifier_loss(formula), weights), *inputs)
        else:
            yield name, awaited(formula, *inputs, *weights)


def load_compiled(job: Job) -> Variants:
    torch.compiler.reset()
    torch.set_grad_enabled(job["training"])
    # Freezing takes static inputs for constants, and would fold the whole program away. So a model
    # copies its small inputs, and a lone kernel, which has nothing to gain, is not frozen.
    is_model = any(len(weight["shape"]) > 1 for weight in job["weights"])
    torch._inductor.config.freezing = frozen = is_model and not job["training"]
    inputs = placed(job["inputs"], job) if frozen else static(placed(job["inputs"], job))
    for name, formula in gpu_formulas(job):
        if job["training"]:
            # With an optimiser of torch.optim, the update would be launched outside the graph.
            step = whole_step(classifier_loss(formula), static(placed(job["weights"], job)))
            yield name, replayed(graphed(step), *inputs)
        else:
            yield name, replayed(graphed(Model(formula, job)), *inputs)


def describe_card() -> dict[str, object]:
    def rate(amount: int, function: Callable[..., Tensor], *arguments: Tensor) -> float:
        call = awaited(function, *arguments)
        call()
        return amount / median_seconds(call, 0.2)

    source, square = torch.randn(2**30, device="cuda"), torch.randn(8192, 8192, device="cuda")
    return {
        "name": torch.cuda.get_device_name(),
        "bytes_per_second": rate(2 * source.nbytes, torch.empty_like(source).copy_, source),
        "flops_per_second": {
            name: rate(2 * len(square) ** 3, torch.mm, *[square.to(getattr(torch, name))] * 2)
            for name in ["float32", "bfloat16"]
        },
    }


if __name__ == "__main__":
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False  # on by default, for convolutions and recurrent layers
    torch.backends.cudnn.benchmark = True
    if sys.argv[1] == "card":
        print(json.dumps(describe_card()))
    else:
        load = {"eager": load_eager, "compiled": load_compiled}[sys.argv[1]]
        serve(load, to_host=lambda tensor: tensor.cpu().float())
