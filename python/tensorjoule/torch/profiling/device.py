"""All that the profiler asks of a GPU."""

from __future__ import annotations

import bisect
import contextlib
import os
import re
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch._C._autograd import DeviceType
from torch.profiler import ProfilerActivity

from ..._errors import CannotMeasureError
from ..._meter import MeterOptions, Work
from .calls import Kernel
from .snapshot import Room

OWN_WORK = -1  # the mark of what the profiler itself launches

_MARK = "tensorjoule#"
_NOISE = re.compile(r"^void |at::native::|at::|\(anonymous namespace\)::")
_SPIN_HERTZ = 1.8e9  # roughly: a rest need not be exact
_TRACE_MARGIN = 0.002  # the tracer drops kernels that its clocks place outside the trace


class Trace:
    """The kernels between `start` and the end of `Device.tracing`."""

    def __init__(self, start: Work) -> None:
        self.start = start
        self.kernels: list[Kernel] = []
        self.elsewhere = 0  # kernels on other GPUs


def _read_events(events: list[Any], index: int, trace: Trace) -> None:
    marks, launched_at, waits, on_gpu = [], {}, [], []
    for event in events:
        name = event.name()
        if event.device_type() != DeviceType.CPU:
            if not event.is_user_annotation():
                on_gpu.append(event)
        elif name.startswith(_MARK):
            marks.append((event.start_ns(), event.end_ns(), int(name.removeprefix(_MARK))))
        elif name.startswith("cu"):
            launched_at[event.correlation_id()] = event.start_ns()
            if "Synchronize" in name:
                waits.append(event.start_ns())
    marks.sort()

    def mark_at(moment: int) -> int | None:
        place = bisect.bisect_right(marks, moment, key=lambda mark: mark[0]) - 1
        return marks[place][2] if place >= 0 and moment <= marks[place][1] else None

    waiting = set(map(mark_at, waits))
    here = [event for event in on_gpu if event.device_index() == index]
    trace.elsewhere = len(on_gpu) - len(here)
    origin = min((event.start_ns() for event in here), default=0)
    names: dict[str, str] = {}
    for event in here:
        raw, launch = event.name(), event.correlation_id()
        if raw not in names:
            names[raw] = _NOISE.sub("", torch._C._demangle(raw))
        mark = mark_at(launched_at.get(launch, 0))
        start, end = (event.start_ns() - origin) / 1e9, (event.end_ns() - origin) / 1e9
        waited = mark in waiting or raw.startswith(("Memcpy HtoD", "Memcpy DtoH"))
        trace.kernels.append(Kernel(names[raw], start, end, mark, launch, waited))


def require_gpu() -> None:
    """Without starting CUDA, which a script may yet want to set up in its own way."""
    if not torch.cuda.device_count():
        raise CannotMeasureError("a profile needs an NVIDIA GPU, and PyTorch finds none")


class Device:
    """The current CUDA device."""

    def __init__(self) -> None:
        require_gpu()
        if torch._C._autograd._profiler_enabled():
            raise CannotMeasureError(
                "torch.profiler is running, and there can be only one; stop it"
            )
        self.place = torch.device("cuda", torch.cuda.current_device())
        self.l2_bytes: int = torch.cuda.get_device_properties(self.place).L2_cache_size
        self.meter_options = MeterOptions()
        self._side = torch.cuda.Stream(self.place)
        self._pool = torch.cuda.graph_pool_handle()

    def make_current(self) -> None:
        torch.cuda.set_device(self.place)

    def synchronize(self) -> None:
        torch.cuda.synchronize(self.place)

    def stream(self) -> int | None:
        return int(torch.cuda.current_stream(self.place).cuda_stream)

    def room(self) -> Room:
        """The step's own memory is in PyTorch's cache by now, and replays will need some too."""
        host = os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return Room(torch.cuda.mem_get_info(self.place)[0] / 2, host / 4)

    def mark(self, number: int) -> AbstractContextManager[object]:
        """Kernels that are launched inside it carry `number` in a marked trace."""
        return torch._C._profiler._RecordFunctionFast(f"{_MARK}{number}")

    @contextlib.contextmanager
    def tracing(self, *, marked: bool) -> Iterator[Trace]:
        """The slow part of starting comes at once, so that steps can warm the card after it."""
        activities = [ProfilerActivity.CUDA] + [ProfilerActivity.CPU] * marked
        profiler = torch.profiler.profile(activities=activities)
        started = False

        def start() -> None:
            nonlocal started
            self.synchronize()
            profiler.start_trace()
            started = True
            time.sleep(_TRACE_MARGIN)

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*clears events")
            profiler.prepare_trace()
        trace = Trace(start)
        try:
            yield trace
            self.synchronize()
            time.sleep(_TRACE_MARGIN)
        finally:
            if not started:
                profiler.start_trace()
            profiler.stop_trace()
        results: Any = profiler.profiler
        _read_events(results.kineto_results.events(), self.place.index, trace)

    @contextlib.contextmanager
    def replaying(self) -> Iterator[None]:
        """Apart from the user's stream, autocast and random state."""
        self.synchronize()
        with (
            torch.random.fork_rng([self.place]),
            torch.autocast("cuda", enabled=False),
            torch.cuda.stream(self._side),
            torch.inference_mode(),
        ):
            try:
                yield
            finally:
                self.synchronize()

    def as_in_backward(self, work: Work) -> None:
        """Runs `work` on autograd's thread, where cuDNN keeps the plans of the backward pass."""

        def hook(_gradient: torch.Tensor) -> None:
            with torch.cuda.stream(self._side), torch.inference_mode():
                work()

        with torch.inference_mode(False), torch.enable_grad():
            leaf = torch.zeros((), device=self.place, requires_grad=True)
            leaf.register_hook(hook)
            leaf.backward()

    def capture(self, work: Work) -> Work | None:
        """`work` as a CUDA graph, if it can be one."""
        try:
            return self._capture(work)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError:
            # A failed capture leaves the random generator expecting its end, which this supplies.
            self._pool = torch.cuda.graph_pool_handle()
            self._capture(lambda: self.rest(0))
            self._pool = torch.cuda.graph_pool_handle()
            return None

    def _capture(self, work: Work) -> Work:
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(self._pool, capture_error_mode="relaxed")
        try:
            work()
        finally:
            graph.capture_end()
        return graph.replay

    def release(self) -> None:
        """Frees the memory of the graphs that have been dropped."""
        self._pool = torch.cuda.graph_pool_handle()
        torch.cuda.empty_cache()

    def rest(self, seconds: float) -> None:
        """Holds the stream with one spinning thread, which draws no measurable power."""
        torch.cuda._sleep(int(seconds * _SPIN_HERTZ))

    def stopwatch(self, work: Work) -> Callable[[], float]:
        """Enqueues `work`. The function returned waits for it, and gives its seconds."""
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        self.rest(1e-4)  # so that the GPU does not wait for the launch
        start.record()
        work()
        end.record()

        def seconds() -> float:
            end.synchronize()
            return float(start.elapsed_time(end)) / 1e3

        return seconds
