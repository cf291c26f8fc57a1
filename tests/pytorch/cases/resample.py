"""Reading images between their pixels."""

from torch.nn import functional

from .inputs import T, each, f, transposed
from .table import family

op = family("resample")

IMAGE = f(1, 2, 5, 4)
# (input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)
op(
    "interpolate",
    [
        (f(2, 2, 3, 2), [], [2, 3], "nearest", None, False, False),
        (T([1, 1, 4, 3], "uint8"), [8, 2], [], "nearest", None, False, False),
        *each([f(1, 2, 7)], [[]], [[1.7]], ["nearest", "nearest-exact"], [None], [False], [False]),
        (f(1, 1, 3, 2, 5), [2, 5, 3], [], "nearest-exact", None, False, False),
        *each([f(1, 2, 5)], [[]], [[1.5]], ["linear"], [False], [False, True], [False]),
        *each([IMAGE], [[3, 7]], [[]], ["bilinear", "bicubic"], [False, True], [False], [False]),
        (transposed(2, 1, 3, 4), [1, 4], [], "bilinear", True, False, False),
        (T([1, 1, 3, 3], "float64"), [], [2, 0.7], "bicubic", None, False, False),
        (f(1, 1, 2, 3, 4), [3, 2, 5], [], "trilinear", None, False, False),
        *each([f(1, 1, 9, 4)], [[2, 6]], [[]], ["bilinear", "bicubic"], [False], [False], [True]),
        (f(1, 1, 7, 8), [], [0.5, 0.4], "bilinear", False, False, True),
        (f(1, 1, 7, 8), [3, 4], [], "bicubic", True, False, True),
        (IMAGE, [2, 3], [], "area", None, False, False),
        *each([IMAGE], [[]], [[], [0.1, 1]], ["nearest"], [None], [False], [False]),
        *each([IMAGE], [[2, 2]], [[]], ["linear", "trilinear", "cubic"], [None], [False], [False]),
        (IMAGE, [2, 2], [2, 2], "nearest", None, False, False),
        (IMAGE, [2, 2, 2], [], "nearest", None, False, False),
        (IMAGE, [2, 2], [], "nearest", True, False, False),
        (IMAGE, [2, 2], [], "nearest", None, True, False),
        (IMAGE, [2, 2], [], "nearest", None, False, True),
        (T([1, 1, 2, 2], "int64"), [3, 3], [], "bilinear", None, False, False),
        (f(2, 2), [2], [], "nearest", None, False, False),
    ],
    lambda x, size, factor, *rest: functional.interpolate(x, size or None, factor or None, *rest),
)
PADDINGS = ["zeros", "border", "reflection"]
VOLUME, POINTS = f(1, 2, 2, 4, 3), f(1, 2, 2, 4, 3)
# (input, grid, mode, padding_mode, align_corners)
op(
    "grid_sample",
    [
        *each(
            [f(2, 2, 3, 4)],
            [f(2, 3, 4, 2)],
            ["bilinear", "nearest", "bicubic"],
            PADDINGS,
            [False, True],
        ),
        *each([VOLUME], [POINTS], ["bilinear"], PADDINGS, [False]),
        (VOLUME, POINTS, "nearest", "reflection", True),
        (f(1, 1, 1, 1), f(1, 2, 2, 2), "bilinear", "reflection", True),
        (f(0, 1, 2, 2), f(0, 2, 2, 2), "bilinear", "zeros", False),
        (VOLUME, POINTS, "bicubic", "zeros", False),
        *each(
            [IMAGE],
            [f(2, 2, 2, 2), f(1, 2, 2, 3), f(1, 2, 2), T([1, 2, 2, 2], "float64")],
            ["bilinear"],
            ["zeros"],
            [False],
        ),
        (IMAGE, f(1, 2, 2, 2), "bilinear", "wrap", False),
        (IMAGE, f(1, 2, 2, 2), "linear", "zeros", False),
    ],
    functional.grid_sample,
)
op(
    "affine_grid",
    [
        *each([f(2, 2, 3)], [[2, 1, 3, 4]], [False, True]),
        (f(1, 3, 4), [1, 2, 2, 1, 3], True),
        *each([f(1, 2, 3)], [[2, 1, 2, 2], [1, 1, 2, 2, 2], [1, 1, 0, 2]], [False]),
        (T([1, 2, 3], "int64"), [1, 1, 2, 2], False),
    ],
    functional.affine_grid,
)
