"""Embeddings, recurrent networks, attention and transformers."""

import warnings
from collections.abc import Callable
from math import inf, log
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from .inputs import Case, T, f, index, mask, of
from .table import family

op = family("sequences")

WEIGHT_SCALE = 0.25  # Keeps values near one, where errors are measured.


def layer(name: str, make: Callable[..., Any], calls: list[tuple[Case, Case]]) -> None:
    """Each call has the arguments of `make` and of `forward`. It is recorded with the names of the
    module's `state_dict`, and a leaf for each parameter."""

    def case(options: Case, inputs: Case) -> Case:
        with warnings.catch_warnings(action="ignore"):  # About fast paths that it cannot take.
            state = make(*options).state_dict()
        return (
            list(state),
            [T(list(tensor.shape)) for tensor in state.values()],
            *options,
            *inputs,
        )

    def run(names: list[str], leaves: list[Any], *rest: Any) -> Any:
        count = len(calls[0][0])
        module = make(*rest[:count]).eval().to(leaves[0].dtype)
        weights = {name: leaf * WEIGHT_SCALE for name, leaf in zip(names, leaves, strict=True)}
        inputs = [tuple(part) or None if isinstance(part, list) else part for part in rest[count:]]
        return flattened(torch.func.functional_call(module, weights, tuple(inputs)))

    op(name, [case(*call) for call in calls], run)


def flattened(results: Any) -> list[Any]:
    if isinstance(results, tuple):
        return [tensor for part in results for tensor in flattened(part)]
    return [] if results is None else [results]


def flags(*values: int, shape: list[int]) -> T:
    return of(*values, dtype="bool", shape=shape)


def with_table(function: Callable[..., Any]) -> Callable[..., Any]:
    """Also gives the table, which `max_norm` changes."""

    def run(weight: Any, indices: Any, *options: Any) -> Any:
        table = weight.clone()
        return function(indices, table, *options), table.detach()

    return run


WORDS = index(1, 4, 1, 0, 3, 1, shape=[2, 3])
# (weight, indices, padding_idx, max_norm, norm_type, scale_grad_by_freq)
op(
    "embedding",
    [
        (f(5, 3), WORDS, None, None, 2, False),
        (f(5, 3), WORDS, -1, None, 2, True),
        (f(5, 3), of(2, 0, 2, dtype="int32"), 0, 1.5, 2, False),
        (f(5, 3), index(3, shape=[]), None, 1, 1, False),
        (f(5, 3), T([0, 2], "int64"), None, None, 2, False),
        (f(5, 3), index(5), None, None, 2, False),
        (f(5, 3), index(-1), None, None, 2, False),
        (f(5, 3), f(2), None, None, 2, False),
        (f(5), WORDS, None, None, 2, False),
    ],
    with_table(functional.embedding),
)

FLAT = index(1, 4, 1, 0, 3, 3, 2)
STARTS = index(0, 3, 3, 4)
# (weight, indices, offsets, max_norm, norm_type, scale_grad_by_freq, mode, sparse,
#  per_sample_weights, include_last_offset, padding_idx)
op(
    "embedding_bag",
    [
        (f(5, 3), FLAT, STARTS, None, 2, False, "sum", False, f(7), False, 4),
        (f(5, 3), FLAT, index(0, 3, 4, 7), 1.5, 2, False, "mean", False, None, True, 0),
        (f(5, 3), FLAT, STARTS, None, 2, False, "max", False, None, False, 0),
        (f(5, 3), WORDS, None, None, 2, False, "mean", False, None, False, None),
        (f(5, 3), WORDS, None, None, 2, False, "max", False, None, False, None),
        (f(5, 3), index(0, 2, 4, 4), index(0, 3), None, 2, True, "sum", False, None, False, None),
        (f(5, 3), FLAT, index(1, 2), None, 2, False, "sum", False, None, False, None),
        (f(5, 3), FLAT, index(0, 8), None, 2, False, "sum", False, None, False, None),
        (f(5, 3), FLAT, None, None, 2, False, "sum", False, None, False, None),
        (f(5, 3), WORDS, STARTS, None, 2, False, "sum", False, None, False, None),
        (f(5, 3), FLAT, STARTS, None, 2, False, "mean", False, f(7), False, None),
        (f(5, 3), FLAT, STARTS, None, 2, False, "sum", False, f(6), False, None),
        (f(5, 3), FLAT, STARTS, None, 2, False, "max", True, None, False, None),
        (f(5, 3), FLAT, STARTS, None, 2, False, "min", False, None, False, None),
    ],
    with_table(functional.embedding_bag),
)
layer("Embedding", nn.Embedding, [((5, 3, 1), (WORDS,))])
layer(
    "EmbeddingBag",
    lambda rows, width, mode: nn.EmbeddingBag(rows, width, mode=mode),
    [((5, 3, "mean"), (FLAT, STARTS))],
)

# The options come in PyTorch's order, here and below.
layer(
    "RNN",
    nn.RNN,
    [
        ((2, 3, 1, "tanh", True, False), (f(4, 2, 2), f(1, 2, 3))),
        ((2, 3, 2, "relu", False, True), (f(4, 2), None)),
        ((2, 3, 1, "tanh", True, False), (f(4, 2, 3), None)),
        ((2, 3, 1, "tanh", True, False), (f(4, 2, 2), f(1, 3, 3))),
        ((2, 3, 1, "tanh", True, False), (f(4, 2), f(1, 1, 3))),
        ((2, 3, 1, "tanh", True, False), (f(0, 2, 2), None)),
        ((2, 3, 1, "tanh", True, False), (f(2), None)),
        ((2, 3, 1, "tanh", True, False), (T([4, 2, 2], "float64"), None)),
    ],
)
layer("GRU", nn.GRU, [((2, 3, 2, True, True, 0.5, True), (f(2, 4, 2), f(4, 2, 3)))])
layer(
    "LSTM",
    nn.LSTM,
    [
        ((2, 3, 1, True, False, 0, False, 0), (f(5, 2, 2), [])),
        ((2, 3, 1, True, True, 0, True, 2), (f(2, 3, 2), [f(2, 2, 2), f(2, 2, 3)])),
        ((2, 3, 1, True, False, 0, False, 2), (f(3, 2, 2), [f(1, 2, 3), f(1, 2, 3)])),
    ],
)
layer("RNNCell", nn.RNNCell, [((2, 3, True, "relu"), (f(2, 2), f(2, 3)))])
layer("GRUCell", nn.GRUCell, [((2, 3, False), (f(2), None)), ((2, 3, True), (f(2, 2), f(3, 3)))])
layer("LSTMCell", nn.LSTMCell, [((2, 3, True), (f(2, 2), [f(2, 3), f(2, 3)]))])
op(
    "gru",
    [(f(3, 1, 2), f(1, 1, 1), [f(3, 2), f(3, 1)], False, 1, 0.0, False, False, False)],
)

BLIND = flags(1, 0, 1, 1, 0, 0, 0, 0, 0, 1, 1, 0, shape=[3, 4])
QKV = (f(2, 3, 4), f(2, 4, 4), f(2, 4, 2))
# (query, key, value, attn_mask, is_causal, scale, enable_gqa)
op(
    "scaled_dot_product_attention",
    [
        (*QKV, None, True, None, False),
        (*QKV, BLIND, False, 0.25, False),
        (*QKV, of(0, -inf, 1, 2, *[-inf] * 4, shape=[2, 1, 4]), False, None, False),
        (f(1, 4, 2, 3), f(1, 2, 3, 3), f(1, 2, 3, 3), None, False, None, True),
        (f(2, 3), f(0, 3), f(0, 2), None, False, None, False),
        (f(1, 4, 2, 3), f(1, 2, 3, 3), f(1, 2, 3, 3), None, False, None, False),
        (f(1, 3, 2, 3), f(1, 2, 3, 3), f(1, 2, 3, 3), None, False, None, True),
        (*QKV, BLIND, True, None, False),
        (*QKV, mask(4, 3), False, None, False),
        (*QKV, T([3, 4], "int64"), False, None, False),
        (f(3, 4), f(4, 3), f(4, 2), None, False, None, False),
    ],
    lambda q, k, v, attn_mask, is_causal, scale, gqa: functional.scaled_dot_product_attention(
        q, k, v, attn_mask, is_causal=is_causal, scale=scale, enable_gqa=gqa
    ),
)

PADDING = flags(0, 0, 1, 0, 1, 1, shape=[2, 3])
CAUSAL = flags(0, 1, 1, 0, 0, 1, 0, 0, 0, shape=[3, 3])
PLAIN = (4, 2, 0.5, True, False, False, None, None, False)
STEPS = (f(2, 2, 4), f(3, 2, 4), f(3, 2, 4))
layer(
    "MultiheadAttention",
    nn.MultiheadAttention,
    [
        (PLAIN, (*STEPS, PADDING, True, f(4, 2, 3), True, False)),
        (PLAIN, (f(3, 4), f(3, 4), f(3, 4), None, False, CAUSAL, True, True)),
        (
            (4, 2, 0, False, True, True, 3, 2, True),
            (f(2, 3, 4), f(2, 3, 3), f(2, 3, 2), PADDING, True, CAUSAL, False, False),
        ),
        (PLAIN, (*STEPS, None, True, CAUSAL, True, False)),
        (PLAIN, (*STEPS, None, False, None, True, True)),
        (PLAIN, (f(2, 2, 4), f(3, 3, 4), f(3, 3, 4), None, True, None, True, False)),
    ],
)
layer(
    "TransformerEncoder",
    lambda layers, *options: nn.TransformerEncoder(nn.TransformerEncoderLayer(*options), layers),
    [((2, 4, 2, 3, 0.1, "gelu", 1e-3, True, True, False), (f(2, 3, 4), CAUSAL, PADDING))],
)
layer(
    "TransformerDecoder",
    lambda layers, *options: nn.TransformerDecoder(nn.TransformerDecoderLayer(*options), layers),
    [((1, 4, 2, 3, 0.1, "relu", 1e-5, False, True, True), (f(3, 4), f(2, 4), CAUSAL, f(3, 2)))],
)
layer(
    "Transformer",
    nn.Transformer,
    [((4, 2, 1, 1, 3), (f(3, 2, 4), f(3, 2, 4), None, CAUSAL, None, PADDING, PADDING, PADDING))],
)


def encode_positions(x: Any, batch_first: bool) -> Any:
    width = x.size(-1)
    rates = torch.exp(torch.arange(0, width, 2) * (-log(10000) / width))
    angles = torch.arange(x.size(1 if batch_first else 0)).unsqueeze(1) * rates
    table = torch.stack([angles.sin(), angles.cos()], 2).flatten(1)[:, :width]
    return x + (table if batch_first or x.dim() == 2 else table.unsqueeze(1))


op(
    "PositionalEncoding",
    [(f(4, 2, 6), False), (f(2, 4, 5), True), (f(4, 6), False)],
    encode_positions,
)
op("generate_square_subsequent_mask", [(3,)], nn.Transformer.generate_square_subsequent_mask)
