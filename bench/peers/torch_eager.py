"""PyTorch in eager mode, whose results are also the reference for everyone else's."""

from functools import partial

import torch

from bench.job import Job
from bench.peers.torch_gpt2 import decoders
from bench.peers.torch_programs import adam_step, classifier_loss, formulas, laid_out, placed
from bench.peers.worker import Variants, serve


def load(job: Job) -> Variants:
    torch.set_grad_enabled(job["training"])
    if job["program"] == "gpt2":
        yield from decoders(job)
        return
    for name, formula in formulas(job, eager=True):
        inputs, weights = placed(job["inputs"], job), laid_out(name, placed(job["weights"], job))
        if job["training"]:
            yield name, partial(adam_step(classifier_loss(formula), weights), *inputs)
        else:
            yield name, partial(formula, *inputs, *weights)


if __name__ == "__main__":
    serve(load, to_host=torch.Tensor.float)
