"""What GPU work costs in time and joules."""

from . import _native, grid
from ._errors import BadInputError, CannotMeasureError, CheckFailedError, Error, UntrustedWarning
from ._gemm import Gemm, gemm, pack
from ._meter import Region, compare, measure, region
from ._mlp import Layer, Mlp, Network
from ._native import gpu_available
from ._results import Comparison, Measurement, Ratio, RegionMeasurement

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
    "Ratio",
    "Region",
    "RegionMeasurement",
    "UntrustedWarning",
    "compare",
    "gemm",
    "gpu_available",
    "grid",
    "measure",
    "pack",
    "region",
]
