"""The meter, against the stand-in NVML that the C++ tests build, and briefly against a GPU."""

import itertools
import json
import os
import platform
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pytest
from stand_in import BOARD, IDLE_WATTS, LIBRARY

import tensorjoule as tj

BRIEFLY = {"gpu": BOARD, "protocol": "quick"}

# A busy machine may make a timing doubtful, which only the test of that warning is about.
pytestmark = pytest.mark.filterwarnings("ignore::tensorjoule.UntrustedWarning")


def test_measure_finds_the_energy_of_a_call(load):
    def step():
        load(200)

    cost = tj.measure(step, **BRIEFLY)
    assert cost.net_joules == pytest.approx(200 * 0.02, rel=0.1)
    assert cost.joules == pytest.approx(cost.net_joules + IDLE_WATTS * cost.seconds, rel=0.05)
    assert cost.ratio("joules") is None

    row = cost.to_dict()
    assert all(isinstance(value, str | int | float) for value in row.values())
    assert (row["label"], row["gpu"], row["evidence"]) == ("step", "Stand-in GPU", "measured")
    assert (row["joules_low"], row["joules_high"]) == cost.interval("joules")
    assert row["idle_watts"] == pytest.approx(IDLE_WATTS, rel=0.1)


def test_compare_judges_against_the_first_and_saves_a_record(load, program, tmp_path):
    contest = tj.compare({"hungry": lambda: load(600), "frugal": lambda: load(100)}, **BRIEFLY)
    assert contest["frugal"].ratio("net_joules").value == pytest.approx(1 / 6, rel=0.2)
    assert contest[1].ratio("joules").verdict == "cheaper"
    assert [row.get("versus_label") for row in contest.to_dicts()] == [None, "hungry"]
    assert "cheaper" in str(contest)

    path = tmp_path / "contest.json"
    contest.save(path)
    assert json.loads(path.read_text()) == contest.record
    check = subprocess.run([program, "check", path, path], capture_output=True, text=True)
    assert "hungry" in check.stdout
    assert "frugal" in check.stdout


def test_a_region_measures_its_block(load):
    with tj.region("epoch", gpu=BOARD) as epoch:
        load(300, seconds=0.5)
    assert epoch.result.label == "epoch"
    assert epoch.result.net_joules == pytest.approx(150, rel=0.1)


def test_a_region_too_short_to_resolve_warns_and_has_no_energy(load):
    with pytest.warns(tj.UntrustedWarning) as caught, tj.region(gpu=BOARD) as blink:
        pass
    assert caught[0].filename == __file__
    assert (blink.result.joules, blink.result.trusted) == (None, False)


def test_exceptions_pass_through_and_stop_the_sampling(load):
    def threads():
        return len(list(Path("/proc/self/task").iterdir()))

    before = threads()
    with pytest.raises(ZeroDivisionError):
        tj.measure(lambda: 1 / 0, **BRIEFLY)
    with pytest.raises(ZeroDivisionError):
        tj.measure(lambda: None, synchronize=lambda: 1 / 0, **BRIEFLY)
    with pytest.raises(KeyError), tj.region(gpu=BOARD) as broken:
        raise KeyError
    with pytest.raises(tj.BadInputError, match="run to the end"):
        _ = broken.result
    deadline = time.monotonic() + 1  # Linux still lists a thread for a moment after it is joined
    while threads() > before and time.monotonic() < deadline:
        time.sleep(0.01)
    assert threads() == before


def test_ctrl_c_is_prompt_and_other_threads_run(load):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.monotonic()
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        tj.measure(lambda: load(1), gpu=BOARD, protocol="thorough")
    signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - start < 1.5


def test_a_board_that_is_not_there_cannot_be_measured(load):
    with pytest.raises(tj.CannotMeasureError, match="GPU-none"):
        tj.measure(print, gpu="GPU-none")


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: tj.measure(print, protocol="slow"), "unknown protocol"),
        (lambda: tj.measure(print, trials=1), "trials"),
        (lambda: tj.measure(print, gpu=0), "UUID"),
        (lambda: tj.measure(print, gpu=BOARD, stream=0), "synchronize="),
        (lambda: tj.compare([print]), "two or more"),
        (lambda: tj.compare([print, print], margin=3), "margin"),
        (lambda: tj.measure(print, per={"tokens": 0}), "count above 0"),
        (lambda: tj.measure(print, per=512), "dict"),
        (lambda: tj.measure(print, precision=5), "fraction"),
        (lambda: tj.measure(print, trails=5), "no option trails"),
        (lambda: tj.sweep(print, end="ab"), "list of values"),
        (lambda: tj.sweep(print, end=[]), "needs values"),
        (lambda: tj.sweep(print, a=range(10**12)), "256 points"),
        (lambda: tj.sweep(print, precision=["fp16", "bf16"]), "option of the meter"),
    ],
)
def test_bad_options_are_refused_before_the_gpu_is_needed(attempt, cause):
    with pytest.raises(tj.BadInputError, match=cause):
        attempt()


async def awaited():
    pass


def generated():
    yield


@pytest.mark.parametrize(
    "work",
    [
        *(awaited, generated, lambda: awaited(), lambda: generated(), lambda: map(abs, [1])),
        *(Future, lambda: enumerate(generated()), lambda: itertools.islice(generated(), 1)),
    ],
)
def test_work_that_would_never_run_is_refused(load, work):
    for attempt in (
        lambda: tj.measure(work, **BRIEFLY),
        lambda: tj.compare([time.time, work], **BRIEFLY),
        lambda: tj.sweep(lambda n: work(), n=[1, 2], gpu=BOARD),
    ):
        with pytest.raises(TypeError, match="awaited or iterated"):
            attempt()


def test_costs_per_token_are_shown_saved_and_reported(load, tmp_path):
    cost = tj.measure(lambda: load(200), label="<b>", per={"tokens": 100}, precision=0.2, **BRIEFLY)
    assert cost.per("tokens") == pytest.approx(cost.joules / 100)
    assert cost.per("tokens", "net_joules") == pytest.approx(200 * 0.02 / 100, rel=0.1)
    assert cost.interval("joules", per="tokens")[1] < 1.2 * cost.per("tokens")
    assert cost.to_dict()["joules_per_tokens"] == cost.per("tokens")
    assert cost.watts == pytest.approx(cost.joules / cost.seconds)
    assert "<b> / tokens" in repr(cost)
    assert "<td>&lt;b&gt; / tokens</td>" in cost._repr_html_()
    assert cost.record["environment"]["frameworks"]["python"] == platform.python_version()
    assert cost.row["protocol"]["relative_precision"] == 0.2
    cost.report(tmp_path / "cost.html")
    assert "&lt;b&gt;" in (tmp_path / "cost.html").read_text()
    with pytest.raises(tj.BadInputError, match="not counted"):
        cost.per("samples")


def test_a_precision_out_of_reach_is_not_missed_in_silence(load):
    with pytest.warns(UserWarning, match="short of the"):
        tj.measure(lambda: load(200), precision=1e-9, most_seconds=0.1, **BRIEFLY)


def test_measurements_on_two_threads_at_once_are_untrusted(load):
    with ThreadPoolExecutor() as pool:
        for cost in pool.map(lambda watts: tj.measure(lambda: load(watts), **BRIEFLY), [90, 200]):
            assert not cost.trusted
            assert "at the same time" in " ".join(cost.warnings)


def test_anything_may_label_a_contender(load):
    contest = tj.compare({1: lambda: load(9), "caf\udce9": lambda: load(9)}, trials=2, **BRIEFLY)
    assert [each.label for each in contest] == ["1", "caf\\xe9"]
    assert contest[1].label == contest[0].label == "1"


def test_a_sweep_names_the_best_and_those_tied_with_it(load):
    def kernel(watts, batch):
        if batch == 3:
            raise MemoryError("too large")
        load(watts)

    with pytest.warns(UserWarning, match="batch=3: MemoryError: too large"):
        swept = tj.sweep(
            kernel,
            watts=[500, 50],
            batch=[1, 2, 3],
            per=lambda watts, batch: {"samples": batch},
            margin=0.2,
            gpu=BOARD,
        )
    assert sorted(point.label for point in swept.best("joules")) == [
        "watts=50, batch=1",
        "watts=50, batch=2",
    ]
    (best,) = swept.best("joules", per="samples")
    assert best.parameters == best.row["parameters"] == {"watts": 50, "batch": 2}
    assert "least energy / samples: watts=50, batch=2" in str(swept)
    assert (len(swept), len(swept.failed)) == (4, 2)
    with pytest.raises(MemoryError):
        tj.sweep(kernel, watts=[1, 2], batch=[3], gpu=BOARD)


def test_an_outer_region_is_not_billed_for_an_inner_ones_pauses(load):
    with tj.region(gpu=BOARD, per={"steps": 2}) as outer, tj.region(gpu=BOARD) as inner:
        load(600, seconds=0.2)
    assert outer.result.seconds == pytest.approx(inner.result.seconds, abs=0.05)
    assert outer.result.per("steps") == pytest.approx(70, rel=0.15)


@pytest.mark.parametrize(
    "script",
    [
        "with tj.region(gpu=board):\n    child = os.fork()\nsys.exit(child and os.wait()[1])",
        "Thread(target=lambda: tj.measure(time.time, gpu=board), daemon=True).start()\n"
        "time.sleep(1.3)",
        "import numpy, tensorjoule.formats\nx = numpy.ones(1 << 14, 'f')\n"
        "def work():\n    while True: tj.formats.round(x, 'e4m3')\n"
        "Thread(target=work, daemon=True).start()\ntime.sleep(0.3)",
        "ctypes.pythonapi.Py_IncRef(ctypes.py_object(tj.region(gpu=board)))",
    ],
    ids=[
        "a forked child leaves a region",
        "a daemon thread is measuring at exit",
        "a daemon thread is rounding at exit",
        "a native object outlives the module",
    ],
)
def test_the_process_ends_cleanly(load, script):
    start = (
        "import ctypes, os, sys, time, tensorjoule as tj\nfrom threading import Thread\n"
        f"ctypes.CDLL({str(LIBRARY)!r})\nboard = {BOARD!r}\n"
    )
    command = [sys.executable, "-W", "ignore", "-c", start + script]
    ending = subprocess.run(command, capture_output=True, text=True, timeout=20)
    assert (ending.returncode, ending.stderr) == (0, "")


def test_a_result_in_place_of_a_function_is_refused():
    with pytest.raises(TypeError, match="lambda"):
        tj.measure(42)


def test_twice_the_work_costs_twice_as_much_on_a_gpu(torch, whole_gpu):
    a = torch.randn(4096, 4096, dtype=torch.float16, device="cuda")
    once = tj.Gemm(a, a.T)
    stream = torch.cuda.current_stream()
    contest = tj.compare([once, lambda: (once(), once())], protocol="quick", stream=stream)
    assert contest[1].ratio("seconds").value == pytest.approx(2, rel=0.2)
    assert contest[1].ratio("joules").value == pytest.approx(2, rel=0.3)


def test_a_burst_that_ends_a_slow_call_is_counted(torch, whole_gpu):
    source, target = torch.randn(2, 2**28, device="cuda")

    def burst():
        for _ in range(80):
            target.copy_(source)

    def step():
        time.sleep(0.6)
        burst()

    alone, late = tj.compare([burst, step], protocol="quick")
    assert late.net_joules == pytest.approx(alone.net_joules, rel=0.2)


def test_a_region_waits_for_the_gpu(torch, whole_gpu):
    with tj.region() as spin:
        torch.cuda._sleep(1_000_000_000)  # cycles
    assert spin.result.seconds > 0.4
    assert spin.result.joules > 20 * spin.result.seconds
