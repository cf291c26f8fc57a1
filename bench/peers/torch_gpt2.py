"""GPT-2 decoding in PyTorch, with no modules and a cache that is written in place."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, cycle

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.job import Job
from bench.peers.torch_programs import placed
from bench.peers.worker import Call, Variants


def block(x: Tensor, w: Sequence[Tensor], cache: Tensor, seen: int) -> Tensor:
    """`cache` is [keys and values, 1, heads, positions, depth], of which `seen` are filled."""
    normed = partial(F.layer_norm, normalized_shape=x.shape[1:])
    qkv = torch.addmm(w[3], normed(x, weight=w[0], bias=w[1]), w[2])
    qkv = qkv.view(1, len(x), 3, cache.size(2), -1).permute(2, 0, 3, 1, 4)
    cache.narrow(3, seen, len(x)).copy_(qkv[1:])
    keys, values = cache.narrow(3, 0, seen + len(x))
    mixed = F.scaled_dot_product_attention(qkv[0], keys, values, is_causal=seen == 0)
    x = x + torch.addmm(w[5], mixed.transpose(1, 2).reshape(x.shape), w[4])
    hidden = F.gelu(torch.addmm(w[9], normed(x, weight=w[6], bias=w[7]), w[8]), approximate="tanh")
    return x + torch.addmm(w[11], hidden, w[10])


def decoder(job: Job, weights: Sequence[Tensor]) -> Call:
    """The first call reads the prompt, and each later one a token. After the last, it rewinds."""
    prompt, _, layers, width, heads, _ = job["sizes"]
    (tokens,) = placed(job["inputs"], job)
    words, positions, *blocks, scale, shift = weights
    caches = words.new_empty(layers, 2, 1, heads, len(tokens), width // heads).unbind()
    spans = chain([slice(0, prompt)], cycle(slice(i, i + 1) for i in range(prompt, len(tokens))))

    def step() -> Tensor:
        span = next(spans)
        x = words[tokens[span]] + positions[span]
        for i, cache in enumerate(caches):
            x = block(x, blocks[12 * i : 12 * i + 12], cache, span.start)
        return F.linear(F.layer_norm(x[-1], [width], scale, shift), words)

    call: Call = torch.inference_mode(step)
    return call


def decoders(job: Job) -> Variants:
    weights = placed(job["weights"], job)
    yield "checkpoint's layout", decoder(job, weights)
    transposed = [w.t().contiguous().t() for w in weights[2:]]
    yield "nn.Linear's layout", decoder(job, weights[:2] + transposed)
