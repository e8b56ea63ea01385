"""What GPU work costs in time and joules."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import _native, grid
from ._conv import conv2d
from ._errors import BadInputError, CannotMeasureError, CheckFailedError, Error, UntrustedWarning
from ._gemm import Gemm, gemm
from ._meter import Region, compare, measure, region
from ._mlp import Layer, Mlp, Network
from ._native import gpu_available
from ._quantize import pack, quantize
from ._results import Comparison, Measurement, Ratio, RegionMeasurement
from ._sweep import Sweep, sweep
from ._track import Run, Span, Total, Totals, track
from ._weights import Weights, linear, prepare, prune
from .profile import Profile, profile

if TYPE_CHECKING:
    from . import formats as formats
    from . import torch as torch
else:

    def __getattr__(name: str) -> ModuleType:
        """These need NumPy and PyTorch, so they are imported on first use."""
        if name in ("formats", "torch"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__version__: str = _native.version()

__all__ = [
    "BadInputError",
    "CannotMeasureError",
    "CheckFailedError",
    "Comparison",
    "Error",
    "Gemm",
    "Layer",
    "Measurement",
    "Mlp",
    "Network",
    "Profile",
    "Ratio",
    "Region",
    "RegionMeasurement",
    "Run",
    "Span",
    "Sweep",
    "Total",
    "Totals",
    "UntrustedWarning",
    "Weights",
    "compare",
    "conv2d",
    "gemm",
    "gpu_available",
    "grid",
    "linear",
    "measure",
    "pack",
    "prepare",
    "profile",
    "prune",
    "quantize",
    "region",
    "sweep",
    "track",
]
