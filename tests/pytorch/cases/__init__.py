"""Each op as PyTorch computes it, and the calls to record. ops.cpp has a row of the same name."""

from . import arithmetic, elementwise, layers, products, reductions, shapes
from .table import OPS

__all__ = ["OPS", "arithmetic", "elementwise", "layers", "products", "reductions", "shapes"]
