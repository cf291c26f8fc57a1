"""Each op as PyTorch computes it, and the calls to record: one module for each family."""

import importlib
import pkgutil

from .table import FAMILIES

__all__ = ["FAMILIES"]

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
