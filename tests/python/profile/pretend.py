"""A GPU played by the CPU, whose kernels sleep and draw known power from the stand-in NVML."""

import contextlib
import time
from unittest import mock

import torch
from stand_in import BOARD, draw
from torch.utils._python_dispatch import TorchDispatchMode

from tensorjoule.torch.profiling import device
from tensorjoule.torch.profiling.cache import mark_cold
from tensorjoule.torch.profiling.calls import Kernel
from tensorjoule.torch.profiling.device import Trace
from tensorjoule.torch.profiling.recorder import Recorder
from tensorjoule.torch.profiling.snapshot import Room
from tensorjoule.torch.profiling.timing import guess_times


def burn(watts, seconds, name=None, *, traced=True):
    """One kernel."""
    start = draw(watts, seconds)
    if traced:
        PretendDevice.launched(name or f"burn_{watts}", start, start + seconds)
    time.sleep(seconds)


library = torch.library.Library("pretend", "DEF")
library.define("burn(Tensor x, int watts, int milliseconds) -> Tensor")
library.impl("burn", lambda x, watts, ms: (burn(watts, ms / 1000), x.clone())[1], "CPU")
torch.library.register_autograd("pretend::burn", lambda _, grad: (grad, None, None), lib=library)


class Burner(torch.nn.Module):
    def __init__(self, watts, milliseconds):
        super().__init__()
        self.cost = watts, milliseconds

    def forward(self, x):
        return torch.ops.pretend.burn(x, *self.cost)


class AtenAsKernels(TorchDispatchMode):
    """Makes each of ATen's calls look like a kernel of a microsecond."""

    @classmethod
    def ignore_compile_internals(cls):
        return True

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func.namespace == "aten" and not func.is_view and "empty" not in func.name():
            now = time.monotonic()
            PretendDevice.launched(f"{func.overloadpacket.__name__}_kernel", now, now + 1e-6)
        return func(*args, **(kwargs or {}))


class PretendDevice:
    place = torch.device("cpu")
    l2_bytes = 1 << 16
    trace = None
    current_mark = None

    def __init__(self, *, aten=True, traces=True, room=1e9):
        self.meter_options = {"gpu": BOARD, "trials": 2, "seconds": 0.2}
        self._aten, self._traces, self._room = aten, traces, room

    @classmethod
    def launched(cls, name, start, end):
        if cls.trace is not None:
            kernels = cls.trace.kernels
            kernels.append(Kernel(name, start, end, cls.current_mark, len(kernels)))

    @contextlib.contextmanager
    def mark(self, number):
        PretendDevice.current_mark = number
        try:
            yield
        finally:
            PretendDevice.current_mark = None

    @contextlib.contextmanager
    def tracing(self, *, marked):
        trace = Trace(lambda: setattr(PretendDevice, "trace", trace if self._traces else None))
        try:
            with AtenAsKernels() if self._aten else contextlib.nullcontext():
                yield trace
        finally:
            PretendDevice.trace = None

    @contextlib.contextmanager
    def replaying(self):
        with torch.random.fork_rng([]), torch.inference_mode():
            yield

    def room(self):
        return Room(self._room, self._room)

    def as_in_backward(self, work):
        work()

    def rest(self, seconds):
        time.sleep(seconds)

    def capture(self, work):
        return work

    def stopwatch(self, work):
        start = time.monotonic()
        work()
        seconds = time.monotonic() - start
        return lambda: seconds

    def stream(self):
        return None

    def make_current(self):
        pass

    synchronize = release = make_current


def pretending(**options):
    """While this is open, profiles are of a `PretendDevice`."""
    return mock.patch.multiple(
        device, Device=lambda: PretendDevice(**options), require_gpu=lambda: None
    )


def recorded(step, **options):
    """The calls of one step, with guessed times."""
    recorder = Recorder(PretendDevice(**options))
    with recorder.recording():
        step()
    mark_cold(recorder.calls, PretendDevice.l2_bytes)
    return guess_times(recorder.calls)
