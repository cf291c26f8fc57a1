"""PyTorch in eager mode, whose results are also the reference for everyone else's."""

from functools import partial

import torch

from bench.job import Job
from bench.peers.torch_programs import CHANNELS_LAST, adam_step, classifier_loss, formulas, tensors
from bench.peers.worker import Variants, serve


def load(job: Job) -> Variants:
    torch.set_grad_enabled(job["training"])
    for name, formula in formulas(job, eager=True):
        inputs, weights = tensors(job["inputs"]), tensors(job["weights"])
        if name == CHANNELS_LAST:
            layout = torch.channels_last
            weights = [w.to(memory_format=layout) if w.dim() == 4 else w for w in weights]
        if job["training"]:
            yield name, partial(adam_step(classifier_loss(formula), weights), *inputs)
        else:
            yield name, partial(formula, *inputs, *weights)


if __name__ == "__main__":
    serve(load)
