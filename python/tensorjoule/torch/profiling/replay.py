"""Finds what each operator costs at the full clock, by replaying it under the meter."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import torch

from ... import _native
from ..._arguments import first_line
from ..._errors import Error
from ..._meter import Work
from ..._results import Json, Measurement
from . import plan
from .calls import Cost, Operator
from .device import Device
from .pieces import Piece, prepare

_LEAD_SECONDS = 0.03
_LONGEST_WINDOW = 0.8
_COOLDOWN_SECONDS = 0.15
_IDLE_SECONDS = 0.4
_NEAR_CAP = 0.9


class Throttling(NamedTuple):
    """What the power cap did to one operator that ran flat out, as parts of its cost."""

    saved: float  # of its net joules
    slowed: float  # of its time
    full_mhz: float | None
    throttled_mhz: float | None


@dataclass
class Findings:
    """What the replays found beside the operators' costs."""

    launch_joules: float = 0  # of a launch by the host, beyond that of its kernel in a graph
    throttling: Throttling | None = None
    idle_watts: list[float] = field(default_factory=list)  # before the replays, and after
    readings: list[Json] = field(default_factory=list)


class _Replayed(NamedTuple):
    """A group whose joules wait for the idle power that follows."""

    reading: Json
    busy: float  # the seconds of a cycle that are not rests
    call_seconds: dict[Operator, float]


class Replays:
    def __init__(
        self, device: Device, whole: Measurement, bursts: _native.Bursts, gap: float
    ) -> None:
        """A `gap` follows each replayed call."""
        self.findings = Findings()
        self._gap = gap
        self._device = device
        self._limit_watts = whole.record["environment"].get("power_limit_watts", float("inf"))
        self._bursts = bursts
        # One brief window can be out by watts, and that is all that the faintest kernels draw.
        earlier = [window["watts"] for window in whole.row["idle_windows"][-2:]]
        self.findings.idle_watts.append(bursts.idle_watts(0, _IDLE_SECONDS))
        self._idle_watts: float = median([*earlier, *self.findings.idle_watts])

    def measure_launches(self) -> None:
        one = torch.zeros(1, device=self._device.place)

        def launches() -> None:
            for _ in range(200):
                one.neg_()

        launches()
        if graph := self._device.capture(launches):
            by_host = self._net_joules("(launches)", launches, 1e-3, 3 * plan.SHORTEST_WINDOW)
            in_graph = self._net_joules("(launches in a graph)", graph, 1e-3, plan.SHORTEST_WINDOW)
            self.findings.launch_joules = max(by_host - in_graph, 0) / 200
            del graph
        self._device.release()

    def measure_operators(
        self, operators: list[Operator], deadline: float, report: Callable[[str], None]
    ) -> None:
        deadline -= _COOLDOWN_SECONDS + _IDLE_SECONDS
        groups = plan.groups_within(deadline - time.monotonic(), operators, self._gap)
        groups.sort(key=plan.is_faint, reverse=True)
        times = [sum(operator.seconds for operator in group) for group in groups]
        needs = [plan.least_seconds(group, self._gap) for group in groups]
        replayed = []
        for done, group in enumerate(groups):
            left = deadline - time.monotonic()
            if left < 0 and done > 0:
                for operator in group:
                    operator.give_up("the time budget ran out")
                continue
            report(f"replaying {done + 1} of {len(groups)}: {group[0].name}")
            spare = max(left - sum(needs[done:]), 0)
            window = plan.SHORTEST_WINDOW + spare * times[done] / (sum(times[done:]) or 1)
            replayed += self._measure_group(group, min(window, _LONGEST_WINDOW))
            self._device.release()
        self._set_costs(replayed)

    def _set_costs(self, replayed: list[_Replayed]) -> None:
        """Idle power rises as the replays warm the card, and so in step with their joules."""
        before = self._idle_watts
        self._idle_watts = self._bursts.idle_watts(_COOLDOWN_SECONDS, _IDLE_SECONDS)
        self.findings.idle_watts.append(self._idle_watts)
        readings = [each.reading for each in replayed]
        heats = [max(each["watts"] - before, 0) * each["window_seconds"] for each in readings]
        for index, (reading, busy, call_seconds) in enumerate(replayed):
            warmth = (sum(heats[:index]) + heats[index] / 2) / (sum(heats) or 1)
            reading["idle_watts"] = before + warmth * (self._idle_watts - before)
            watts = max(reading["watts"] - reading["idle_watts"], 0) * reading["seconds"] / busy
            for operator, seconds in call_seconds.items():
                operator.cost = Cost(seconds, watts * seconds, alone=len(call_seconds) == 1)

    def measure_throttling(self, operator: Operator) -> None:
        cost = operator.cost
        assert cost is not None
        for piece in self._pieces(plan.work_in_cycle([operator]), gap=0):
            burst = self._burst(f"{operator.name}, flat out", piece.launch, piece.seconds, 0.3, 0.6)
            seconds = burst.seconds * piece.call_seconds / piece.seconds
            joules = (burst.watts - self._idle_watts) * seconds
            saved, slowed = 1 - joules / cost.net_joules, seconds / cost.seconds - 1
            if saved > 0 and slowed > 0 and saved + slowed > 0.05:  # or else it is noise
                full_mhz = max(each.get("sm_clock_mhz", 0) for each in self.findings.readings)
                self.findings.throttling = Throttling(saved, slowed, full_mhz, burst.sm_clock_mhz)

    def _pieces(self, work: dict[Operator, float], gap: float) -> list[Piece]:
        pieces = []
        for operator, seconds in work.items():
            try:
                pieces.append(prepare(operator, seconds, self._device, gap))
            except Error:
                raise
            except Exception as error:
                operator.give_up(f"its replay failed: {first_line(error)[:200]}")
        return pieces

    def _measure_group(self, group: list[Operator], window: float) -> list[_Replayed]:
        pieces = self._pieces(plan.work_in_cycle(group), self._gap)
        if not pieces:
            for operator in group[plan.MOST_MEMBERS :]:
                operator.give_up("the replays of others like it failed")
            return []
        name = group[0].name + f" and {len(group) - 1} more" * (len(group) > 1)
        rest = plan.first_rest(group)
        launched = sum(piece.seconds for piece in pieces)
        busy = launched - sum(piece.gap_seconds for piece in pieces)
        lead = _LEAD_SECONDS
        for _ in range(3):
            cycle = self._cycle(pieces, rest)
            seconds = launched * (1 + rest)
            burst = self._burst(name, cycle, seconds, lead, max(window, plan.least_window(seconds)))
            if burst.watts < _NEAR_CAP * self._limit_watts:
                break
            rest, lead = 2 * rest + 1, 0.4  # the clock takes that long to come back
        call_seconds = {each: each.seconds / each.count for each in group[plan.MOST_MEMBERS :]}
        call_seconds |= {piece.operator: piece.call_seconds for piece in pieces}
        return [_Replayed(self.findings.readings[-1], busy, call_seconds)]

    def _cycle(self, pieces: list[Piece], rest: float) -> Work:
        def cycle() -> None:
            owed = 0.0
            for piece in pieces:
                piece.launch()
                owed += rest * piece.seconds
                if owed > rest * plan.PIECE_SECONDS / 2 or piece is pieces[-1]:
                    self._device.rest(owed)
                    owed = 0

        return cycle

    def _net_joules(self, name: str, work: Work, expected: float, window: float) -> float:
        burst = self._burst(name, work, expected, _LEAD_SECONDS, window)
        return (burst.watts - self._idle_watts) * burst.seconds

    def _burst(
        self, name: str, work: Work, expected: float, lead: float, window: float
    ) -> _native.Burst:
        burst = self._bursts.measure(work, self._device.stream(), expected, lead, window)
        reading = {"name": name, "seconds": burst.seconds, "watts": burst.watts}
        reading |= {"idle_watts": self._idle_watts, "window_seconds": window}
        if burst.sm_clock_mhz is not None:
            reading["sm_clock_mhz"] = burst.sm_clock_mhz
        self.findings.readings.append(reading)
        return burst
