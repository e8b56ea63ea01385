"""What GPU work costs in time and joules."""

from . import _native
from ._errors import BadInputError, CannotMeasureError, CheckFailedError, Error

__version__: str = _native.version()

__all__ = [
    "BadInputError",
    "CannotMeasureError",
    "CheckFailedError",
    "Error",
]
