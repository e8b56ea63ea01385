from __future__ import annotations

import functools
import inspect
import json
import math
import os
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from types import AsyncGeneratorType, CoroutineType, GeneratorType, TracebackType
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _native
from ._arguments import label_text, public, reading, real, text, warn, whole, wrong_type
from ._errors import BadInputError, BadTypeError, UntrustedWarning
from ._results import Comparison, Json, Measurement, RegionMeasurement, framework_versions

if TYPE_CHECKING:
    from typing import Unpack

Work = Callable[[], object]
Counts = Mapping[str, float]


class MeterOptions(TypedDict, total=False):
    """The keyword arguments of `measure`, `compare` and `sweep`; see docs/reference/meter.md."""

    protocol: Literal["standard", "quick", "thorough"]
    trials: int | None
    seconds: float | None
    precision: float | None
    most_seconds: float | None
    stream: object
    synchronize: Work | None
    gpu: str | None


def _never_runs(what: str) -> BadTypeError:
    return BadTypeError(
        f"{what}, whose work runs only when it is awaited or iterated; pass a function that does "
        "so, such as `lambda: asyncio.run(f())` or `lambda: list(f())`"
    )


def require_function(work: object) -> None:
    if not callable(work):
        raise BadTypeError(
            f"a {type(work).__name__} cannot be called; pass `lambda: f(x)`, not `f(x)`"
        )
    lazy = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(is_lazy(work) for is_lazy in lazy):
        raise _never_runs(f"{label_of(work)} is a coroutine or generator function")


@functools.lru_cache  # asked at every call, of which some take microseconds
def _is_lazy(kind: type) -> bool:
    """Whether a call gives this when its work has yet to run."""
    lazy = (Awaitable, Future, GeneratorType, AsyncGeneratorType, map, filter, zip, enumerate)
    return issubclass(kind, lazy) or kind.__module__ == "itertools"


def require_done(result: object) -> None:
    kind: type = type(result)
    if _is_lazy(kind):
        if isinstance(result, CoroutineType):
            result.close()
        raise _never_runs(f"the function gave a {kind.__name__}")


class _Pending:
    """Work that has been started. JAX and TensorFlow may not have handed it to CUDA yet."""

    def __init__(self, synchronize: Work | None) -> None:
        if synchronize is not None:
            require_function(synchronize)
        self._synchronize = synchronize
        self._latest: object = None

    def follow(self, work: Work) -> Callable[[], None]:
        require_function(work)

        def call() -> None:
            self._latest = None  # frees its memory for this call
            self._latest = work()
            require_done(self._latest)

        return call

    def wait(self) -> None:
        if jax := sys.modules.get("jax"):
            jax.block_until_ready(self._latest)
        # Only for a result of TensorFlow's, since asking it starts it, and it then fills the GPU.
        tf = sys.modules.get("tensorflow")
        if tf and any(isinstance(each, tf.Tensor) for each in tf.nest.flatten(self._latest)):
            tf.test.experimental.sync_devices()
        if self._synchronize is not None:
            require_done(self._synchronize())


def stream_handle(stream: object) -> int | None:
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if handle is None:
        return None
    if not isinstance(handle, int):
        raise wrong_type(stream, "stream", "PyTorch's or CuPy's, or a handle")
    return whole(handle, "stream", 0, 2**64 - 1)


def label_of(work: object) -> str:
    return label_text(getattr(work, "__name__", type(work).__name__))


def counts_of(per: Counts | None) -> dict[str, float]:
    if per is None:
        return {}
    if not isinstance(per, Mapping):
        raise wrong_type(per, "per", 'a dict such as {"tokens": 512}')
    counts = {text(name, "a name in per"): real(per[name], f"per[{name!r}]") for name in per}
    for name, count in counts.items():
        if not 0 < count < math.inf:
            raise BadInputError(f"per[{name!r}] is {count}; give a count above 0")
    return {name: int(count) if count.is_integer() else count for name, count in counts.items()}


def valid_margin(margin: float) -> float:
    fraction = real(margin, "margin")
    if not 0 < fraction < 1:
        raise BadInputError(f"margin is {margin}; give a fraction between 0 and 1, such as 0.01")
    return fraction


def _falls_short(row: Json) -> bool:
    """Of the precision that was asked for."""
    wanted = row.get("protocol", {}).get("relative_precision")
    return wanted is not None and any(
        row[f"{cost}_interval"][1] / row[cost] - 1 > wanted for cost in ("seconds", "joules")
    )


def note_other_gpus(record: Json) -> None:
    """The meter reads one board, and a model may lie on another, or on several."""
    torch = sys.modules.get("torch")
    if not (torch and torch.cuda.is_initialized() and torch.cuda.device_count() > 1):
        return
    others = [
        str(device)
        for device in range(torch.cuda.device_count())
        if torch.cuda.memory_reserved(device)
        and str(torch.cuda.get_device_properties(device).uuid)
        not in record["environment"]["gpu_uuid"]
    ]
    if not others:
        return
    doubt = (
        f"PyTorch has memory on GPU {', '.join(others)}, whose energy is not counted; make the GPU "
        "that does the work current, or use `tensorjoule run`, which reads every board"
    )
    warn(doubt)
    for row in record["rows"]:
        row["warnings"].append(doubt)


def _parsed(native_text: str, counts: Sequence[Counts]) -> Json:
    record: Json = json.loads(native_text)
    record["environment"]["frameworks"] = framework_versions()
    note_other_gpus(record)
    for row, per in zip(record["rows"], counts, strict=True):
        if per:
            row["per"] = dict(per)
        if not row["trusted"]:
            warn(f"{row['label']}: {'; '.join(row['warnings'])}", UntrustedWarning)
        elif _falls_short(row):
            warn(f"{row['label']}: {'; '.join(row['warnings'])}")
    return record


def uuid_of(gpu: object) -> str | None:
    if gpu is None or isinstance(gpu, str):
        return gpu and text(gpu, "gpu")
    raise BadInputError(f"gpu is {gpu!r}; give a UUID, or make the CUDA device current instead")


class Bench:
    """The meter's options, checked. With `decide_within`, the standard protocol is decisive."""

    def __init__(self, options: MeterOptions, decide_within: float | None = None) -> None:
        if unknown := options.keys() - MeterOptions.__annotations__.keys():
            known = ", ".join(MeterOptions.__annotations__)
            raise BadTypeError(f"there is no option {min(unknown)}; the meter's are {known}")
        gpu, stream, trials = options.get("gpu"), options.get("stream"), options.get("trials")
        if gpu is not None and stream is not None:
            raise BadInputError("with gpu=, CUDA is left alone; pass synchronize= and not stream=")

        def number(name: str) -> float | None:
            return None if options.get(name) is None else real(options.get(name), name)

        self._protocol = _native.Protocol.of(
            text(options.get("protocol", "standard"), "protocol"),
            None if trials is None else whole(trials, "trials", 2, 1000),
            number("seconds"),
            decide_within,
            number("precision"),
            number("most_seconds"),
        )
        self._target = _native.Target(uuid_of(gpu), stream_handle(stream))
        self._pending = _Pending(options.get("synchronize"))

    def read_idle_after_each_round(self, seconds: float) -> None:
        self._protocol.rounds_per_idle, self._protocol.idle_seconds = 1, seconds

    def measure(
        self,
        contenders: Mapping[str, Work],
        counts: Sequence[Counts],
        margin: float = _native.DEFAULT_MARGIN,
    ) -> Json:
        calls = [(label, self._pending.follow(work)) for label, work in contenders.items()]
        wait = self._pending.wait
        return _parsed(_native.measure(self._target, calls, wait, self._protocol, margin), counts)


@public
def measure(
    work: Work, *, label: object = None, per: Counts | None = None, **options: Unpack[MeterOptions]
) -> Measurement:
    """Calls `work` over and over, and gives the time and energy of one call on the current GPU.

    `per` says how many of each thing a call does, such as {"tokens": 512}.
    """
    name = ("" if label is None else label_text(label)) or label_of(work)
    return Measurement(Bench(options).measure({name: work}, [counts_of(per)]))


def distinct(labels: Sequence[str]) -> list[str]:
    """Numbers those that repeat."""
    if len(set(labels)) == len(labels):
        return list(labels)
    return distinct(
        [
            label if labels.count(label) == 1 else f"{label} {number}"
            for number, label in enumerate(labels, 1)
        ]
    )


@public
def compare(
    contenders: Mapping[Any, Work] | Iterable[Work],
    *,
    margin: float = _native.DEFAULT_MARGIN,
    per: Counts | None = None,
    **options: Unpack[MeterOptions],
) -> Comparison:
    """Interleaves the contenders' trials, and judges each against the first.

    Costs within the fraction `margin` of each other count as the same.
    """
    if isinstance(contenders, Mapping):
        keys, works = list(contenders), list(contenders.values())
        labels = [label_text(key) for key in keys]
    elif isinstance(contenders, Iterable):
        with reading("contenders"):
            keys, works = [], list(contenders)
        labels = [label_of(work) for work in works]
    else:
        raise wrong_type(contenders, "contenders", "a dict or a list of functions")
    if len(works) < 2:
        raise BadInputError("compare needs two or more contenders; use measure for one")
    margin = valid_margin(margin)
    named = dict(zip(distinct(labels), works, strict=True))
    record = Bench(options, margin).measure(named, [counts_of(per)] * len(works), margin)
    return Comparison(record, keys)


class Region:
    """The context manager that `region` gives."""

    def __init__(
        self, label: object, synchronize: Work | None, gpu: str | None, per: Counts | None = None
    ) -> None:
        target = _native.Target(uuid_of(gpu), None)
        self._arguments = (target, label_text(label), _Pending(synchronize).wait)
        self._counts = counts_of(per)
        self._process = os.getpid()
        self._open: _native.Region | None = None
        self._result: RegionMeasurement | None = None

    @property
    def result(self) -> RegionMeasurement:
        if self._result is None:
            raise BadInputError("a region has a result only once its block has run to the end")
        return self._result

    def __repr__(self) -> str:
        return "a region with no result yet" if self._result is None else repr(self._result)

    def __enter__(self) -> Region:
        if self._open is not None:
            raise BadInputError("this region is open already; make another to nest them")
        self._result = None
        self._process = os.getpid()
        self._open = _native.Region(*self._arguments)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        native, self._open = self._open, None
        # A forked child only leaves the block: the measurement is its parent's.
        if kind is None and native is not None and self._process == os.getpid():
            self._result = RegionMeasurement(_parsed(native.finish(), [self._counts]))


@public
def region(
    label: object = "region",
    *,
    synchronize: Work | None = None,
    gpu: str | None = None,
    per: Counts | None = None,
) -> Region:
    """Measures one run of a `with` block, and shows it to profilers as an NVTX range."""
    if inspect.isfunction(label):
        raise BadTypeError("region is no decorator; write `with tj.region():`, or use tj.measure")
    return Region(label, synchronize, gpu, per)
