"""One profile, from its first step to its result."""

from __future__ import annotations

import importlib
import math
import time
from collections.abc import Callable, Generator
from typing import Any

import torch.distributed as dist

from ... import _native
from ..._errors import BadInputError
from ..._meter import Bench, MeterOptions, Work
from ..._results import Json, Measurement
from ...profile._progress import Progress
from ...profile._result import Profile
from .accounts import Accounts, is_at_cap
from .advice import Adviser
from .cache import mark_cold
from .calls import Call, Operator, operators_of
from .device import Device
from .floors import Floors
from .notes import notes_on
from .perfetto import trace_events
from .plan import gap_between_calls
from .recorder import Recorder
from .replay import Findings, Replays
from .timing import Timeline, assign_times, guess_times, take_replays_times

# A session does not call the step, since a script's loop cannot be called. It yields None to ask
# for one step, or a function that must be given the step to call, and is sent that one's result.
Request = Callable[[Work], Measurement] | None
Phases = Generator[Request, Any, Profile]

_WARM_UP_STEPS = 2  # compiled code that uses CUDA graphs records them in its second
_FAINT = 0.25  # net over gross
_AMPLE_SECONDS = 16  # for the first look, the trace and the replays of a faint step
_SWING_SECONDS = 1.1  # of the power controller
_MOST_TRACED_KERNELS = 40_000
_THROTTLING_SECONDS = 1.1
_LEAST_FOR_REPLAYS = 0.25  # of the budget, even if slow steps have used it up


def _collectives() -> int:
    """How many this rank has joined in, with all the others."""
    if not dist.is_available() or not dist.is_initialized() or dist.get_world_size() == 1:
        return 0
    world: Any = dist.group.WORLD
    return int(world._get_sequence_number_for_group())


def drive(phases: Phases, step: Work) -> Profile:
    collectives = _collectives()
    try:
        request = next(phases)
        while True:
            if request is None:
                step()
            elif _collectives() != collectives:
                raise BadInputError(
                    "the step waits for other ranks, which would not call it equally often; "
                    "use `torchrun -m tensorjoule.profile SCRIPT`, with a loop that outlasts it"
                )
            request = phases.send(request and request(step))
    except StopIteration as finished:
        result: Profile = finished.value
        return result
    finally:
        phases.close()


class Session:
    def __init__(self, device: Device, label: str, progress: Progress) -> None:
        self.notes: list[str] = []
        self._device = device
        self._label = label
        self._budget = progress.budget
        self._progress = progress
        self._steps = 0

    def phases(self) -> Phases:
        try:
            with self._progress.off_the_clock("warming up"):  # which may compile
                # A dispatch mode would import it at its first call, which takes seconds.
                importlib.import_module("torch._dynamo")
                yield from self._run(_WARM_UP_STEPS)
                self._device.synchronize()
            start = self._progress.started

            # First, since a tracer that has once been attached can slow launches for good.
            self._progress.show("measuring the whole step")
            whole: Measurement = yield self._measure_whole
            # It learns the counter's beat while the step is traced.
            bursts = _native.Bursts.of(whole.record["environment"]["gpu_uuid"])
            self._progress.show("tracing")
            calls, timeline = yield from self._trace(whole)

            operators = operators_of(calls)
            least = time.monotonic() + _LEAST_FOR_REPLAYS * self._budget
            with self._device.replaying():
                deadline = max(start + 0.97 * self._budget, least)
                findings = self._replay(whole, operators, timeline, bursts, deadline)
            if not timeline.spans:
                take_replays_times(operators)
            return self._result(whole, calls, timeline, findings, time.monotonic() - start)
        finally:
            self._progress.finish()

    def _run(self, steps: int) -> Generator[None, None, None]:
        for _ in range(steps):
            self._steps += 1
            yield None

    def _measure_whole(self, step: Work) -> Measurement:
        def counted() -> None:
            self._steps += 1
            step()
            self._progress.show()

        def measured(options: MeterOptions, idle_seconds: float = 0) -> Measurement:
            bench = Bench(options | self._device.meter_options)
            if idle_seconds:
                bench.read_idle_after_each_round(idle_seconds)
            return Measurement(bench.measure({self._label: counted}, [{}]))

        self._device.make_current()
        whole = measured({"protocol": "quick"})
        if whole.net_joules >= _FAINT * whole.joules:
            return measured({"protocol": "standard"}) if self._budget >= 40 else whole
        # A second of spiky load reads a few watts off, which is much of so little net power. So the
        # step gets all the time that the replays can spare, with idle power read after each trial.
        spare = max(0.45 * self._budget, self._budget - _AMPLE_SECONDS)
        rounds = min(int(spare / (2.5 + 3 * whole.seconds)), 20)
        if rounds < 2:
            return whole
        options = MeterOptions(protocol="quick", trials=rounds, seconds=1.7)
        return measured(options, idle_seconds=0.4)

    def _trace(self, whole: Measurement) -> Generator[None, None, tuple[list[Call], Timeline]]:
        recorder = Recorder(self._device)
        with self._device.tracing(marked=True) as recorded:
            recorded.start()
            with recorder.recording():
                yield from self._run(1)
        mark_cold(recorder.calls, self._device.l2_bytes)

        # At the cap the clock swings, so times are means over a swing, after the clock has fallen.
        seconds = min(_SWING_SECONDS if is_at_cap(whole) else 0.2, self._budget / 15)
        most = _MOST_TRACED_KERNELS // max(len(recorded.kernels), 1)
        steps = max(min(round(seconds / whole.seconds), most), 1)
        with self._device.tracing(marked=False) as plain:
            yield from self._run(math.floor(0.7 * seconds / whole.seconds))
            plain.start()
            yield from self._run(steps)

        if plain.elsewhere:
            self.notes.append(
                f"{plain.elsewhere / steps:,.0f} kernels of a step run on other GPUs, and are not "
                f"counted; this is a profile of {self._device.place}."
            )
        if plain.kernels and recorded.kernels:
            return assign_times(recorder.calls, recorded.kernels, plain.kernels, steps)
        if not (calls := guess_times(recorder.calls)):
            raise BadInputError(
                f"the step ran nothing on {self._device.place}; move the model and its inputs "
                "there, or make their device current"
            )
        self.notes.append(
            "The trace holds no kernels, as when another tool holds CUPTI. Times are the replays', "
            "and kernels that no operator launched are part of the idle gaps and the remainder."
        )
        return calls, Timeline([], len(calls))

    def _replay(
        self,
        whole: Measurement,
        operators: list[Operator],
        timeline: Timeline,
        bursts: _native.Bursts,
        deadline: float,
    ) -> Findings:
        self._progress.show("replaying")
        busy = sum(operator.seconds for operator in operators)
        replays = Replays(self._device, whole, bursts, gap_between_calls(whole, busy, timeline))
        # In a busier step, launches are lost in the rest.
        if busy < 0.7 * whole.seconds and self._budget >= 8:
            replays.measure_launches()
        capped = is_at_cap(whole)
        runnable = [operator for operator in operators if operator.run is not None]
        replays.measure_operators(
            runnable, deadline - capped * _THROTTLING_SECONDS, self._progress.show
        )
        if capped:
            net_watts = whole.net_joules / whole.seconds
            excess = {
                each: (each.cost.net_joules - net_watts * each.cost.seconds) * each.count
                for each in runnable
                if each.cost is not None and each.cost.net_joules > 0
            }
            if excess:
                replays.measure_throttling(max(excess, key=excess.__getitem__))
        for operator in operators:
            operator.snapshot = None
        self._device.release()
        return replays.findings

    def _result(
        self,
        whole: Measurement,
        calls: list[Call],
        timeline: Timeline,
        findings: Findings,
        seconds: float,
    ) -> Profile:
        operators = operators_of(calls)
        accounts = Accounts(whole, operators, findings, timeline.launches)
        floors = Floors(whole.record["environment"].get("gpu", ""))
        parts = [
            accounts.part(each) | floors.keys(each, accounts.net_joules(each)) for each in operators
        ]
        idle, rest = accounts.closing_parts(parts)
        unexplained = rest["net_joules"] / whole.net_joules if whole.net_joules > 0 else None
        notes = [*self.notes, *notes_on(operators, accounts, floors, unexplained)]
        if seconds > 1.1 * self._budget:
            notes.append(f"It took {seconds:.0f} s; this step needs more than {self._budget:g} s.")

        row: Json = whole.row | {"workload": "profile", "steps_run": self._steps}
        row["profile_seconds"] = seconds
        if unexplained is not None:
            row["unexplained_share"] = unexplained
        if accounts.cap is not None:
            row["cap"] = {"kept": accounts.cap.kept, "relief": accounts.cap.relief}
        row["notes"] = notes
        row["advice"] = Adviser(calls, timeline, accounts, floors).advice(idle)
        row["parts"] = [*parts, idle, rest]
        row["replays_idle_watts"] = findings.idle_watts
        row["replays"] = findings.readings
        return Profile({**whole.record, "rows": [row]}, trace_events(timeline, accounts))
