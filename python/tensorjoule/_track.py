"""Following a run without pausing it."""

from __future__ import annotations

import json
import os
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from . import _native
from ._arguments import file_name, label_text, public, real, text, warn, wrong_type
from ._errors import BadInputError, UntrustedWarning
from ._meter import note_other_gpus, stream_handle, uuid_of
from ._results import (
    QUANTITIES,
    Interval,
    Json,
    Quantity,
    _Recorded,
    _Row,
    framework_versions,
    known_quantity,
)

_HIDDEN_STREAMS = (
    "JAX and TensorFlow hide their streams, so a span holds their work only if it waits for the "
    "result; end each with jax.block_until_ready or the like"
)


class Total(_Row):
    """The finished spans of one name, together. Its `row` has the costs of the mean span.

    Energy is None until the counter has passed the end of a span, and net energy until the GPU has
    been seen at rest.
    """

    @property
    def count(self) -> int:
        return int(self.row["calls"])

    @property
    def seconds(self) -> float:
        return self._sum("seconds") or 0.0

    @property
    def joules(self) -> float | None:
        return self._sum("joules")

    @property
    def net_joules(self) -> float | None:
        return self._sum("net_joules")

    @property
    def watts(self) -> float | None:
        return None if self.joules is None else self.joules / self.seconds

    @property
    def counts(self) -> dict[str, float]:
        # Whole counts stay whole, although the row holds their means.
        means = self.row.get("per", {})
        return {name: float(f"{mean * self.count:.15g}") for name, mean in means.items()}

    @property
    def evidence(self) -> str:
        """Either "measured", or "modelled" where the energy is only a share by time."""
        return str(self.row["evidence"])

    def per(self, name: str, quantity: Quantity = "joules") -> float | None:
        """The cost of each of the things that the spans counted under `name`."""
        return self._per(name).get(known_quantity(quantity))

    def interval(self, quantity: Quantity = "joules", per: str | None = None) -> Interval | None:
        """The 95% interval or, for a modelled figure, all that the readings allow."""
        costs, spans = (self.row, self.count) if per is None else (self._per(per), 1)
        bounds = costs.get(f"{known_quantity(quantity)}_interval")
        return None if bounds is None else (bounds[0] * spans, bounds[1] * spans)

    def to_dict(self) -> Json:
        """One flat row of scalars, for pandas or a logger."""
        flat: Json = {"label": self.label, "evidence": self.evidence, "count": self.count}
        for quantity in QUANTITIES:
            flat[quantity] = self._sum(quantity)
            if bounds := self.interval(quantity):
                flat[f"{quantity}_low"], flat[f"{quantity}_high"] = bounds
        for name, count in self.counts.items():
            flat.setdefault(name, count)
            flat[f"joules_per_{name}"] = self.per(name)
        flat.update(watts=self.watts, trusted=self.trusted, warnings="; ".join(self.warnings))
        return {key: value for key, value in flat.items() if value is not None}

    def _sum(self, quantity: Quantity) -> float | None:
        return float(self.row[quantity]) * self.count if quantity in self.row else None

    def _per(self, name: str) -> Json:
        name = text(name, "a count's name")
        if self.count > 0 and name not in self.counts:
            raise BadInputError(f"{name!r} was not counted; open the spans with {name}=count")
        return self._costs(name) if self.counts.get(name) else {}

    def _shown(self) -> str:
        return _summed(super()._shown())


def _summed(shown: str) -> str:
    """Each name's total goes before its mean span."""
    record = json.loads(shown)
    rows = []
    for row in record["rows"]:
        spans = int(row.get("calls", 1))
        if spans != 1:
            whole = {"label": f"{row['label']} × {spans:,}", "evidence": row["evidence"]}
            for key in QUANTITIES:
                if key in row:
                    whole[key] = row[key] * spans
                if bounds := row.get(f"{key}_interval"):
                    whole[f"{key}_interval"] = [bound * spans for bound in bounds]
            rows.append(whole)
        rows += [row] if spans else []
    return json.dumps({**record, "rows": rows})


def _record_in(json_text: str) -> Json:
    record: Json = json.loads(json_text)
    record["environment"]["frameworks"] = framework_versions()
    note_other_gpus(record)
    return record


class Totals(_Recorded):
    """The totals of a run or of a job: first the whole, then each name's."""

    def __iter__(self) -> Iterator[Total]:
        record = self.record
        place = {key: value for key, value in record["environment"].items() if key != "job"}
        return (Total({**record, "environment": place, "rows": [row]}) for row in record["rows"])

    def total(self, name: object = None) -> Total:
        """Of the spans with this name, or of the whole run."""
        totals = {total.label: total for total in self}
        if (label := _span_name(name)) not in totals:
            raise BadInputError(f"this run had no span named {label!r}; it has {list(totals)[:20]}")
        return totals[label]

    def to_dicts(self) -> list[Json]:
        """A flat row for each, as `pandas.DataFrame` takes them."""
        return [total.to_dict() for total in self]

    def _shown(self) -> str:
        return _summed(super()._shown())


def _span_name(name: object) -> str:
    if isinstance(name, str):  # by its characters, as the native span reads it
        return text(name, "a span's name")
    return _native.WHOLE_RUN if name is None else label_text(name)


def _plain_counts(counts: dict[str, Any]) -> dict[str, float]:
    for name, count in counts.items():
        if type(count) is not float and not (type(count) is int and count.bit_length() < 64):
            if getattr(count, "is_cuda", False) or hasattr(count, "__cuda_array_interface__"):
                raise wrong_type(
                    type(count), name, "a number on the host, or reading it would wait for the GPU"
                )
            counts[name] = real(count, name)
    return counts if all(map(str.isascii, counts)) else {label_text(k): counts[k] for k in counts}


class Span(_native.Span):
    """The context manager that `Run.span` gives."""

    __slots__ = ()

    def add(self, /, **counts: float) -> None:
        """Counts what is known only once the work is under way, such as the tokens generated."""
        for name, count in _plain_counts(counts).items():
            _native.count_in_span(self, name, count)


class Run(Totals):
    """What `track` gives. Any thread may open spans and read totals."""

    def __init__(self, gpu: str | None, idle_watts: float | None) -> None:
        watts = None if idle_watts is None else real(idle_watts, "idle_watts")
        self._tracker = _native.Tracker(uuid_of(gpu), watts)
        self._device = _native.usable_device(None) if gpu is None else None
        self._stopped = False
        self._warned = False
        self._known: tuple[int, dict[tuple[str, float | None], Total]] = (-1, {})
        # Its threads have to end before CUDA and the driver are unloaded.
        weakref.finalize(self, self._tracker.abandon)

    def __enter__(self) -> Run:
        if self._stopped:
            raise BadInputError("this run has stopped; call track() for another")
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def span(self, name: Any, /, *, stream: object = None, **counts: float) -> Span:
        """Marks a `with` block on the current stream, or on `stream`, and counts what it does."""
        find_stream = self._current_stream if stream is None else self._finder_of(stream)
        try:
            # It takes only text and Python's own numbers, which spares most steps the checks.
            return Span(self._tracker, name, counts, find_stream)
        except TypeError:
            pass
        return Span(self._tracker, _span_name(name), _plain_counts(counts), find_stream)

    def stop(self) -> None:
        """Ends the run once the GPU gets this far, without waiting for that."""
        self._stopped = True
        self._tracker.stop(self._current_stream())

    def total(self, name: object = None) -> Total:
        """Of the spans with this name, or of the whole run.

        During the run it trails the GPU a little. Afterwards it waits for the last readings.
        """
        return self._total(_span_name(name), None)

    def latest(self, name: object = None, seconds: float = 5.0) -> Total:
        """The same, for the spans of the last few seconds. It is cheap enough for every step."""
        length = seconds if type(seconds) is float else real(seconds, "seconds")
        return self._total(_span_name(name), length)

    @property
    def record(self) -> Json:  # type: ignore[override]
        self._tracker.wait()
        return self._doubted(_record_in(self._tracker.record()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the record. Under a launcher, "run.json" becomes "run.rank0.json" and so on."""
        super().save(_native.path_of_this_rank(file_name(path)))

    def gather(self) -> Totals:
        """The totals of a torch.distributed job, with each board once. Every rank must call it."""
        merged = _native.merge_tracked(from_every_rank(json.dumps(self.record)))
        return Totals(self._doubted(json.loads(merged)))

    def _total(self, name: str, seconds: float | None) -> Total:
        if self._stopped:
            self._tracker.wait()
        if (revision := self._tracker.revision()) != self._known[0]:
            self._known = (revision, {})
        known = self._known[1]
        if (name, seconds) not in known:
            record = _record_in(self._tracker.total(name, seconds))
            known[name, seconds] = Total(self._doubted(record))
        return known[name, seconds]

    def _doubted(self, record: Json) -> Json:
        for each in record["rows"]:
            if each["workload"] == "span" and self._hides_streams:
                each["warnings"].append(_HIDDEN_STREAMS)
        row = record["rows"][0]
        if not row["trusted"] and not self._warned:
            self._warned = True
            warn(f"{row['label']}: {'; '.join(row['warnings'])}", UntrustedWarning)
        return record

    @property
    def _hides_streams(self) -> bool:
        """Libraries import JAX in passing, so it is taken for the user's only without PyTorch."""
        torch = sys.modules.get("torch")
        if self._device is None or (torch and torch.cuda.is_initialized()):
            return False
        return "jax" in sys.modules or "tensorflow" in sys.modules

    def _finder_of(self, stream: object) -> Callable[[], int]:
        if self._device is None:
            raise BadInputError("with gpu=, CUDA is left alone; leave stream= out")
        handle = stream_handle(stream)
        return self._current_stream if handle is None else lambda: handle

    def _current_stream(self) -> int:
        if self._device is None:
            return 0
        stream = 0
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            # As Triton's launcher does: making a torch.cuda.Stream would take microseconds.
            stream = torch._C._cuda_getCurrentRawStream(self._device)
        if not stream and (cupy := sys.modules.get("cupy")):
            stream = cupy.cuda.get_current_stream(self._device).ptr
        return stream


def from_every_rank(value: Any) -> list[Any]:
    """Without a torch.distributed group, this process is the only rank."""
    distributed = sys.modules.get("torch.distributed")
    if not (distributed and distributed.is_available() and distributed.is_initialized()):
        return [value]
    values = [None] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values


@public
def track(*, gpu: str | None = None, idle_watts: float | None = None) -> Run:
    """Follows the current GPU's energy from now on, and never pauses or synchronises.

    `gpu` is a board's UUID; CUDA is then left alone, and spans are placed by the host's clock.
    """
    return Run(gpu, idle_watts)
