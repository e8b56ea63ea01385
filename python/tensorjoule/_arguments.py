"""Users' arguments, made into what the native module takes or else refused by name."""

import contextlib
import functools
import numbers
import operator
import os
import reprlib
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any, ParamSpec, TypeVar

from ._errors import BadInputError, BadTypeError, Error, MissingFileError

_P = ParamSpec("_P")
_R = TypeVar("_R")

_PACKAGE = f"{Path(__file__).parent}{os.sep}"


def _is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_PACKAGE)


def wrong_type(value: object, name: str, wanted: str) -> BadTypeError:
    return BadTypeError(f"{name} must be {wanted}, not {reprlib.repr(value)}")


def text(value: object, name: str) -> str:
    """A string that UTF-8 can hold. A byte that was not UTF-8 is spelled out, as in \\xe9."""
    if not isinstance(value, str):
        raise wrong_type(value, name, "a str")
    try:
        return value.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:
        return value.encode(errors="backslashreplace").decode()


def label_text(value: object) -> str:
    """Anything may label a row, such as a block size or a dtype."""
    return text(os.fsdecode(value) if isinstance(value, bytes) else str(value), "a label")


def format_text(value: Any, name: str = "format") -> str:
    """A format's name, given as that or as a dtype of PyTorch, NumPy or JAX."""
    if isinstance(value, str):
        return text(value, name)
    if type(value).__module__ == "torch" and type(value).__name__ == "dtype":
        return str(value).removeprefix("torch.")
    if isinstance(value, type):
        return value.__name__
    if hasattr(value, "itemsize") and hasattr(value, "name"):
        return str(value.name)
    raise wrong_type(value, name, 'a name such as "fp16", or a dtype')


def whole(value: Any, name: str, low: int = -(2**63), high: int = 2**63 - 1) -> int:
    try:
        number = operator.index(value)
    except (TypeError, RuntimeError):
        raise wrong_type(value, name, "a whole number") from None
    if not low <= number <= high:
        given = number if number.bit_length() < 128 else f"a number of {number.bit_length()} bits"
        raise BadInputError(f"{name} must be from {low} to {high}, not {given}")
    return number


def real(value: Any, name: str) -> float:
    """Also a scalar of NumPy or PyTorch."""
    if not isinstance(value, numbers.Real) and not hasattr(value, "__float__"):
        raise wrong_type(value, name, "a number")
    with reading(name):
        return float(value)


def flag(value: Any, name: str) -> bool:
    """Not just anything with a truth value: "no" is true."""
    with reading(name):
        if value is None or value in (True, False):
            return bool(value)
    raise wrong_type(value, name, "True or False")


def file_name(value: Any, name: str = "path") -> str:
    if not isinstance(value, str | bytes | os.PathLike):
        raise wrong_type(value, name, "a file's name")
    with reading(name):
        if b"\0" in os.fsencode(value):
            raise BadInputError(f"{name} holds a NUL, which no file's name can")
        return os.fsdecode(value)


def first_line(error: BaseException) -> str:
    return label_text(error).strip().partition("\n")[0] or type(error).__name__


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """Goes around another library's work on an argument, and names that in what it raises."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except FileNotFoundError as error:
        raise MissingFileError(f"cannot use {name}: {first_line(error)}") from error
    except Exception as error:
        kind = BadTypeError if isinstance(error, TypeError | AttributeError) else BadInputError
        raise kind(f"cannot use {name}: {first_line(error)}") from error


def public(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Keeps nanobind's list of signatures from the callers of a public function.

    It is the net under the converters above, which can name the argument. What the user's own
    code raises, such as a measured function, passes unchanged.
    """

    @functools.wraps(function)
    def checked(*arguments: _P.args, **options: _P.kwargs) -> _R:
        try:
            return function(*arguments, **options)
        except TypeError as error:
            *_, (raiser, _) = traceback.walk_tb(error.__traceback__)
            if not _is_ours(raiser) or "incompatible function arguments" not in str(error):
                raise
            name = function.__qualname__.removesuffix(".__init__")
            given = [reprlib.repr(value) for value in arguments[name != function.__name__ :]]
            given += [f"{key}={reprlib.repr(value)}" for key, value in options.items()]
            raise BadTypeError(
                f"an argument of {name}({', '.join(given)}) has the wrong type or is out of "
                f"range; see help({name})"
            ) from None

    return checked


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Points at the user's line, however deep in the package it is called."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and _is_ours(frame):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
