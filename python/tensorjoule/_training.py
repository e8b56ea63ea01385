"""What the trainers' callbacks share."""

import platform
from collections import Counter
from statistics import fmean
from typing import NamedTuple

from ._errors import BadInputError
from ._track import Run, Span, Total, from_every_rank, track

STEP = "step"


class _Reading(NamedTuple):
    """One rank's mean step, and its run so far."""

    board: tuple[str, str]
    seconds: float
    joules: float
    counts: dict[str, float]
    modelled: bool
    run_joules: float


class Training:
    """A tracked run in which each step lasts until the next, and so includes waiting for data."""

    def __init__(self, gpu: str | None, idle_watts: float | None) -> None:
        self._gpu, self._idle_watts = gpu, idle_watts
        self._run: Run | None = None
        self._span: Span | None = None
        self.active = False

    @property
    def run(self) -> Run:
        if self._run is None:
            raise BadInputError("there is a run only once the training has started")
        return self._run

    def start(self) -> None:
        self.stop()
        self._run = track(gpu=self._gpu, idle_watts=self._idle_watts)
        self.active = True

    def begin(self, name: str = STEP) -> None:
        self.pause()
        if self.active:
            self._span = self.run.span(name).__enter__()

    def count(self, **counts: float) -> None:
        if self._span is not None:
            self._span.add(**counts)

    def pause(self) -> None:
        span, self._span = self._span, None
        if span is not None:
            span.__exit__(None, None, None)

    def stop(self) -> None:
        self.pause()
        if self.active:
            self.active = False
            self.run.stop()

    def metrics(self) -> dict[str, float]:
        """Of the latest steps or, after the end, of all. Every rank must call it."""
        readings: list[_Reading | None] = from_every_rank(self._reading())
        ranks = [reading for reading in readings if reading is not None]
        if len(ranks) < len(readings):
            return {}
        # Ranks that share a board have all read the whole of it.
        boards = [[rank for rank in ranks if rank.board == b] for b in {r.board for r in ranks}]
        joules = sum(fmean(rank.joules for rank in board) for board in boards)
        counts: Counter[str] = Counter()
        for rank in ranks:
            counts.update(rank.counts)
        prefix = "energy/modelled_" if any(rank.modelled for rank in ranks) else "energy/"
        return {
            f"{prefix}joules_per_step": joules,
            **{
                f"{prefix}joules_per_{name.removesuffix('s')}": joules / count
                for name, count in counts.items()
                if count > 0
            },
            f"{prefix}watts": sum(fmean(r.joules / r.seconds for r in board) for board in boards),
            "energy/run_joules": sum(max(rank.run_joules for rank in board) for board in boards),
        }

    def _reading(self) -> _Reading | None:
        steps: Total | None
        if self.active:
            steps = self.run.latest(STEP)
        else:
            steps = next((total for total in self.run if total.label == STEP), None)
        whole = self.run.total().joules
        if steps is None or steps.joules is None or whole is None:
            return None
        return _Reading(
            (platform.node(), steps.record["environment"]["gpu_uuid"]),
            steps.seconds / steps.count,
            steps.joules / steps.count,
            steps.row.get("per", {}),
            steps.evidence == "modelled",
            whole,
        )
