"""`torch.compile`, with its Inductor back end."""

import logging
import sys
from collections.abc import Callable
from functools import partial
from itertools import chain

import torch
from torch import Tensor
from torch._inductor import config, cpu_vec_isa

from bench.job import Job
from bench.peers.torch_programs import Model, adam_step, classifier_loss, formulas, placed
from bench.peers.worker import BETA1, BETA2, EPSILON, LEARNING_RATE, Variants, serve

TUNED = {"max_autotune": True, "cpp_wrapper": True}

compiled = partial(torch.compile, fullgraph=True, dynamic=False)


def whole_step(loss_of: Callable[..., Tensor], weights: list[Tensor]) -> Callable[..., Tensor]:
    """Forward, backward and Adam as one graph, which `torch.optim` cannot give."""
    moments = [(torch.zeros_like(weight), torch.zeros_like(weight)) for weight in weights]
    t = torch.zeros((), device=weights[0].device)
    for state in [t, *chain.from_iterable(moments)]:  # so that a CUDA graph may update it
        torch._dynamo.mark_static_address(state)

    def step(*batch: Tensor) -> Tensor:
        gradients, loss = torch.func.grad_and_value(lambda ws: loss_of(*batch, *ws))(weights)
        t.add_(1)
        rate, correction = LEARNING_RATE / (1 - BETA1**t), (1 - BETA2**t).rsqrt()
        for weight, g, (m, v) in zip(weights, gradients, moments, strict=True):
            m.lerp_(g, 1 - BETA1)
            v.lerp_(g * g, 1 - BETA2)
            weight.sub_(rate * m / (v.sqrt() * correction + EPSILON))
        return loss

    return step


def load(job: Job, autotune: bool) -> Variants:
    torch.compiler.reset()
    torch.set_grad_enabled(job["training"])
    config.freezing = not job["training"]
    inputs = placed(job["inputs"], job)
    for name, formula in formulas(job):
        if job["training"]:
            loss = classifier_loss(formula)
            split = adam_step(compiled(loss), placed(job["weights"], job))
            whole = compiled(whole_step(loss, placed(job["weights"], job)))
            yield f"{name}, fused Adam", partial(split, *inputs)
            yield f"{name}, one graph", partial(whole, *inputs)
        else:
            yield name, partial(compiled(Model(formula, job)), *inputs)
            has_products = any(len(weight["shape"]) > 1 for weight in job["weights"])
            if autotune and has_products:
                tuned = compiled(Model(formula, job), options=TUNED)
                yield f"{name}, max-autotune", partial(tuned, *inputs)


if __name__ == "__main__":
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # "no CUDA runtime"
    config.autotune_num_choices_displayed = 0
    config.max_autotune_report_choices_stats = False
    if not cpu_vec_isa.pick_vec_isa():
        sys.exit("Inductor would emit scalar code with this compiler: set CXX to a recent g++.")
    serve(partial(load, autotune="autotune" in sys.argv), to_host=Tensor.float)
