from __future__ import annotations

import json
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Literal, TypedDict

from . import _native
from ._errors import BadInputError, UntrustedWarning
from ._results import Comparison, Json, Measurement, RegionMeasurement

if TYPE_CHECKING:
    from typing import Unpack

Work = Callable[[], object]


class MeterOptions(TypedDict, total=False):
    """The keyword arguments of `measure` and `compare`; docs/python.md explains them."""

    protocol: Literal["standard", "quick", "thorough"]
    trials: int | None
    seconds: float | None
    stream: object
    synchronize: Work | None
    gpu: str | None


class _Pending:
    """Work that has been started. JAX may not have handed it to CUDA yet, so it is asked too."""

    def __init__(self, synchronize: Work | None) -> None:
        self._synchronize = synchronize
        self._latest: object = None

    def follow(self, work: Work) -> Callable[[], None]:
        if not callable(work):
            raise TypeError(
                f"a {type(work).__name__} cannot be called; pass `lambda: f(x)`, not `f(x)`"
            )

        def call() -> None:
            self._latest = None  # frees its memory for this call
            self._latest = work()

        return call

    def wait(self) -> None:
        if jax := sys.modules.get("jax"):
            jax.block_until_ready(self._latest)
        if self._synchronize is not None:
            self._synchronize()


def _stream_handle(stream: object) -> int | None:
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if handle is None or isinstance(handle, int):
        return handle
    raise TypeError(f"stream is a {type(stream).__name__}; pass PyTorch's or CuPy's, or a handle")


def _label_of(work: Work) -> str:
    return str(getattr(work, "__name__", type(work).__name__))


def _parsed(text: str, stacklevel: int) -> Json:
    record: Json = json.loads(text)
    for row in record["rows"]:
        if not row["trusted"]:
            message = f"{row['label']}: {'; '.join(row['warnings'])}"
            warnings.warn(message, UntrustedWarning, stacklevel=stacklevel + 1)
    return record


def _measure(
    contenders: Mapping[str, Work],
    margin: float,
    *,
    protocol: str = "standard",
    trials: int | None = None,
    seconds: float | None = None,
    stream: object = None,
    synchronize: Work | None = None,
    gpu: str | None = None,
) -> Json:
    if gpu is not None and stream is not None:
        raise BadInputError("with gpu=, CUDA is left alone; pass synchronize= and not stream=")
    plan = _native.Protocol.of(protocol, trials, seconds, margin if len(contenders) > 1 else None)
    pending = _Pending(synchronize)
    calls = [(label, pending.follow(work)) for label, work in contenders.items()]
    target = _native.Target(_uuid(gpu), _stream_handle(stream))
    return _parsed(_native.measure(target, calls, pending.wait, plan, margin), stacklevel=3)


def _uuid(gpu: object) -> str | None:
    if gpu is None or isinstance(gpu, str):
        return gpu
    raise BadInputError(f"gpu is {gpu!r}; give a UUID, or make the CUDA device current instead")


def measure(
    work: Work, *, label: str | None = None, **options: Unpack[MeterOptions]
) -> Measurement:
    """Calls `work` over and over, and gives the time and energy of one call on the current GPU."""
    return Measurement(
        _measure({label or _label_of(work): work}, _native.DEFAULT_MARGIN, **options)
    )


def compare(
    contenders: Mapping[str, Work] | Sequence[Work],
    *,
    margin: float = _native.DEFAULT_MARGIN,
    **options: Unpack[MeterOptions],
) -> Comparison:
    """Interleaves the contenders' trials, and judges each against the first.

    Costs within the fraction `margin` of each other count as the same.
    """
    if not isinstance(contenders, Mapping):
        labels = [_label_of(work) for work in contenders]
        contenders = {
            label if labels.count(label) == 1 else f"{label} {number}": work
            for number, (label, work) in enumerate(zip(labels, contenders, strict=True), 1)
        }
    if len(contenders) < 2:
        raise BadInputError("compare needs two or more contenders; use measure for one")
    if not 0 < margin < 1:
        raise BadInputError(f"margin is {margin}; give a fraction between 0 and 1, such as 0.01")
    return Comparison(_measure(contenders, margin, **options))


class Region:
    """The context manager that `region` gives."""

    def __init__(self, label: str, synchronize: Work | None, gpu: str | None) -> None:
        self._arguments = (_native.Target(_uuid(gpu), None), label, _Pending(synchronize).wait)
        self._open: _native.Region | None = None
        self._result: RegionMeasurement | None = None

    @property
    def result(self) -> RegionMeasurement:
        if self._result is None:
            raise BadInputError("a region has a result only once its block has run to the end")
        return self._result

    def __enter__(self) -> Region:
        if self._open is not None:
            raise BadInputError("this region is open already; make another to nest them")
        self._result = None
        self._open = _native.Region(*self._arguments)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        native, self._open = self._open, None
        if kind is None and native is not None:
            self._result = RegionMeasurement(_parsed(native.finish(), stacklevel=2))


def region(
    label: str = "region", *, synchronize: Work | None = None, gpu: str | None = None
) -> Region:
    """Measures one run of a `with` block, and shows it to profilers as an NVTX range."""
    return Region(label, synchronize, gpu)
