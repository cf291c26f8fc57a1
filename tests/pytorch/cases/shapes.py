"""Views and rearrangements."""

from typing import Any

import torch
from torch.nn import functional

from .inputs import NANS, NARROW, T, each, f, index, mask, strided, transposed
from .table import family, in_place, typed

op = family("shapes")


def write_through_views(x: Any, y: Any) -> Any:
    base = x * 2
    column = base.t()[1]
    base[0] = y
    column.add_(base[1, 0].clone())
    base[:, ::2].mul_(3)
    return base * column.unsqueeze(1)


def write_windows(x: Any, y: Any, size: int, step: int) -> Any:
    base = x * 2
    windows = base.unfold(0, size, step)
    windows.mul_(y)
    return base


def write_strided(x: Any, sizes: list[int], strides: list[int], offset: int) -> Any:
    base = x * 2
    base.as_strided(sizes, strides, offset).mul_(3)
    return base


def reshape_in_place(x: Any) -> Any:
    base = x * 2
    row = base[0]
    base.t_().unsqueeze_(0).transpose_(0, 2).squeeze_(2).t_()
    base[1].mul_(3)
    row.add_(1)
    return base, row


def write_diagonal(x: Any, y: Any, offset: int) -> Any:
    base = x * 2
    base.diagonal(offset).mul_(y)
    return base


RESHAPES = (
    each([f(2, 3, 2), transposed(4, 3), strided(2, 6)], [[-1], [2, 2, 3], [5], [-1, -1], [-2, -6]])
    + each([f(0, 3)], [[3, 0], [-1], [0, -1]])
    + each([f()], [[1, 1], []])
)
op("reshape", RESHAPES)
op("view", RESHAPES, torch.Tensor.view)
op("flatten", each([transposed(2, 3, 2)], [0, 1, 2], [1, -1, 3]) + each([f(), f(0, 2)], [0], [-1]))
op("squeeze", each([f(1, 3, 1), f()], [0, 1, -1, 3]))
op("unsqueeze", each([strided(2, 3), f()], [0, 2, -1, -4]))
op("permute", each([f(2, 3, 4)], [[2, 0, 1], [-1, 1, 0], [0, 0, 1], [0, 1]]) + each([f()], [[]]))
op("transpose", each([f(2, 3, 2), f(17, 3), f()], [0], [-1, 2]))
op("t", each([f(), f(3), strided(2, 3), f(1, 2, 3)]))
op("narrow", each([f(2, 5)], [1], [1, -2, 5, -6], [0, 2, -1]) + each([f()], [0], [0], [1]))
op(
    "slice",
    each([transposed(2, 7)], [1], [None, -3, 9], [None, 5], [1, 3])
    + each([f(3), f()], [0], [-9], [2], [0, 9]),
    torch.ops.aten.slice,
)
op("select", each([f(2, 3), f(3), f()], [0, -1], [-1, 2]))
op(
    "expand",
    each([f(3, 1), f()], [[2, 3, 4], [3, 0], [-1, 3, 1], [2, 1], [3]]) + each([f(3, 1)], [[-1, 2]]),
    torch.Tensor.expand,
)
op(
    "unfold",
    each([f(2, 7)], [1], [1, 3, 8], [1, 2, 4, 0])
    + each([transposed(5, 2), f()], [0], [0, 1, 2], [1]),
    torch.Tensor.unfold,
)
op("clone", each([transposed(2, 3), f()]))
op("contiguous", each([strided(2, 3), f(0)]), torch.Tensor.contiguous)
op(
    "is_contiguous",
    each([f(2, 3), transposed(2, 3), transposed(1, 3), transposed(0, 3), strided(3), strided(1)]),
    torch.Tensor.is_contiguous,
)
op(
    "flip",
    each([f(2, 17)], [[1], [-1, 0], [], [0, 0], [2]])
    + each([f(), f(0), strided(5), mask(4)], [[0]]),
)
op(
    "cat",
    [
        ([f(2, 3), transposed(2, 15), f(2, 0), f(2, 1)], 1),
        ([f(1, 2), f(2, 2)], -2),
        ([NARROW, T([2], "float16"), mask(2)], 0),
        ([f(3)], 0),
        ([f(0), f(2, 2), f(0)], 1),
        ([f(0), f(0)], 0),
        ([f(2, 2), f(3, 3)], 0),
        ([f(2, 2), f(2)], 0),
        ([f(), f()], 0),
        ([f(2)], 1),
        ([], 0),
    ],
)
op(
    "constant_pad_nd",
    each([f(2, 3)], [[1, 2], [-1, 15, 1, 0], [-1, -2], [-2, -2], [], [1], [1] * 6], [0.5])
    + each([NARROW, f(0), mask(2)], [[1, 1]], [3]),
)
for name in ("tril", "triu"):
    op(
        name,
        each([f(3, 4)], [0, -1, 9])
        + each([transposed(2, 3, 2), mask(3, 3), NANS, f(0, 2), f(3)], [1]),
    )
op("squeeze_all", each([f(1, 3, 1), f(1), f(), f(0, 1)]), torch.squeeze)
for name in ("view_as", "reshape_as", "expand_as"):
    op(name, each([transposed(2, 3), f(1, 6)], [mask(6), mask(2, 6)]), getattr(torch.Tensor, name))
op(
    "diagonal",
    each([f(3, 4)], [0, 2, -1, 3, 9, -9], [0], [1])
    + each([transposed(3, 2, 4)], [1], [-1, 0], [0, 1, 3])
    + each([f(3), f()], [0], [0], [-1]),
)
op("write_diagonal", [(f(3, 4), f(3), 1), (transposed(4, 3), f(), -2)], write_diagonal)
op("diag", each([f(3), f(1), f(0), strided(2, 3), mask(2), f(), f(1, 1, 1)], [0, -2]))
op(
    "split",
    each([f(2, 5)], [2, 5, 9, 0, -1], [1]) + each([f(0), f()], [0, 2], [0]),
)
op(
    "split_with_sizes",
    each([transposed(5, 2)], [[1, 0, 4], [2, 2], [6, -1], [5, 1]], [0, 2]),
)
op(
    "chunk",
    [*each([f(2, 6), f(0)], [1, 4, 0], [-1]), (f(), 1, 0)],
)
op("unbind", each([f(2, 3), f(2), f()], [0, 1]))
op(
    "stack",
    each([[f(2, 3), transposed(2, 3), f(2, 3)]], [0, 1, -1, 3])
    + each([[f(), index(1, shape=[])], [f(0), f(0)], [f(2), f(3)], []], [0]),
)
for name in ("hstack", "vstack", "dstack"):
    op(
        name,
        each([[f(), f()], [f(2), f(2)], [f(2, 1), f(2, 3)], [f(1, 2, 2)] * 2, [f(2), f(1, 2)], []]),
    )
op(
    "repeat",
    each([transposed(2, 3)], [[2, 3], [2, 1, 1], [0, 1], [2], [1, -1]]) + each([f()], [[], [3]]),
    torch.Tensor.repeat,
)
op("repeat_interleave", [*each([strided(2, 3)], [2, 0, -1], [None, 0, -1, 2]), (f(), 2, None)])
op(
    "roll",
    each([f(3, 5)], [[1], [-7], [5]], [[], [1]])
    + each([transposed(3, 4)], [[1, -1]], [[0, 1], [1, 1], [0], [], [0, 2]])
    + each([f(0), f(), mask(4)], [[1]], [[], [0]]),
)
PADDINGS = [[2, 1], [-1, 2], [0, 4], [5, 0], [1, 2, 2, 0], [1], [1] * 6]
op(
    "pad",
    each([f(1, 3, 4)], PADDINGS, ["reflect", "replicate", "circular"], [None])
    + each([f(2, 3)], [[1, 1]], ["constant", "reflect", "wrap"], [None, 1.5])
    + each([T([1, 3], "int32"), f(3)], [[1, 1]], ["replicate", "circular"], [None])
    + each([f(0, 3), f(0, 2, 3)], [[1, 1]], ["reflect", "circular"], [None]),
    functional.pad,
)

op("triu_", [(f(3, 3), 1)], in_place("triu_"))
op("write_through_views", [(f(2, 3), f(3)), (transposed(4, 17), f())], write_through_views)
op(
    "repeat_by_counts",
    each([strided(2, 3)], [index(2, 0, 3), index(2), index(1, -1, 1), f(3)], [1, None], [None])
    + each([f(3, 2)], [index(0, 4, 1)], [0], [5, 4]),
    lambda x, counts, dim, size: x.repeat_interleave(counts, dim, output_size=size),
)
op(
    "repeat_positions",
    each([index(0, 2, 0, 1, 0), index(0), index(1, shape=[])]),
    torch.repeat_interleave,
)
op("unflatten", each([transposed(2, 6)], [1, -2], [[2, 3], [-1, 2], [4], []]))
op("ravel", each([transposed(2, 3), f()]))
op(
    "movedim",
    [*each([f(2, 3, 4)], [[0], [2, 0], [1, 1]], [[-1], [0, 1], [3]]), (f(), [0], [0])],
)
op("mT", each([f(2, 3, 4), f(3), f()]), lambda x: x.mT)
op("numpy_T", each([f(2, 3, 4), f(3)]), lambda x: x.T)
op("broadcast_to", each([f(3, 1)], [[2, 3, 2], [3], [3, 0]]))
STRIDED = [([2, 3], [1, 2], 0), ([2, 2], [7, 2], 1), ([2, 1, 2], [1, 5, 6], 3), ([], [], 4)]
op(
    "as_strided",
    [(f(3, 4), *layout) for layout in STRIDED]
    + each(
        [f(3, 4), T([2, 6], "int32", view="strided")],
        [[3, 3], [0, 2]],
        [[1, 1], [0, 2], [9, 1], [-1, 1], [1]],
        [None],
    ),
)
op("tile", each([transposed(2, 3)], [[2], [2, 1, 2], [], [-1]]))
for name in ("fliplr", "flipud", "trace", "atleast_1d", "atleast_2d", "atleast_3d"):
    op(name, each([f(), NARROW, transposed(2, 3), f(2, 2, 2)]))
op(
    "rot90",
    each([f(2, 3, 2)], [0, 1, 2, -1], [[0, 1]]) + each([f(2, 3)], [1], [[1, 0], [1, -1], [0]]),
)
op(
    "diag_embed",
    each([f(2, 3)], [0, 1, -2], [-2, 0], [-1]) + each([f(2, 3), NANS, f(0), f()], [1], [1], [0, 1]),
)
op("diagflat", each([f(2, 2), f(), mask(3)], [0, -1]))
op(
    "broadcast_tensors",
    each([[f(2, 1), f(3), f()], [f(2), f(3)]]),
    lambda tensors: torch.broadcast_tensors(*tensors),
)
op(
    "meshgrid",
    each([[f(2), f(3), f()], [f(2)], [f(2), NARROW], [f(2, 2)]], ["ij", "xy", "yx"]),
    lambda vectors, indexing: torch.meshgrid(vectors, indexing=indexing),
)
op("column_stack", each([[f(2), f(2, 3)], [f(), f(1)], [f(2), f(3)]]))
op(
    "block_diag",
    each([[f(2, 3), f(), f(2)], [NARROW, f(0, 2)], [f(1, 1, 1)]]),
    lambda blocks: torch.block_diag(*blocks),
)
for name in ("tril_indices", "triu_indices"):
    op(name, each([3, 0, -1], [4], [0, -1], [None]), typed(getattr(torch, name)))
op("squeeze_dims", each([f(1, 2, 1, 1)], [[0, 1, -1], [], [0, 0]]), torch.squeeze)
op("tensor_split", each([f(2, 7), f()], [3, 9, 0], [-1]))
op("tensor_split_at", each([f(7, 2)], [[1, 5], [5, 2, 9], [-2], []], [0]), torch.tensor_split)
op(
    "fill_diagonal_",
    each([f(2, 3), f(7, 2), f(2, 2, 2), f(2, 2, 3), f(2)], [9], [False, True]),
    lambda x, value, wrap: x.detach().clone().fill_diagonal_(value, wrap),
)
op(
    "resize_",
    each([T([2, 3], "int32"), T([3, 4], "int32", view="transposed")], [[2, 2], [6], [], [-1]]),
    lambda x, sizes: x.resize_(sizes),
)
op("write_windows", each([f(7, 3)], [f(2)], [2], [2, 3, 6]), write_windows)
op("write_strided", [(f(3, 4), *layout) for layout in STRIDED], write_strided)
op("reshape_in_place", [(f(2, 3),)], reshape_in_place)
op(
    "layout",
    each([f(2, 3, 4), transposed(2, 3, 4), strided(2, 3), NARROW]),
    lambda x: (list(x.shape), list(x.stride()), x.storage_offset(), x.nbytes),
)
