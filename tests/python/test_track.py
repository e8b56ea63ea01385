"""The tracker, against the stand-in NVML and on a GPU."""

import enum
import json
import math
import os
import signal
import subprocess
import sys
import threading
import time
import types

import numpy as np
import pytest
from stand_in import BOARD, IDLE_WATTS

import tensorjoule as tj

SHARED = pytest.mark.filterwarnings("ignore::tensorjoule.UntrustedWarning")


@pytest.fixture
def run(load):
    """Thirty steps of 32 samples, at 200 W over idle."""
    with tj.track(gpu=BOARD) as tracked:
        load(200, 0.1)
        for _ in range(30):
            with tracked.span("step", samples=32) as span:
                load(200)
                span.add(tokens=np.int64(10))
    return tracked


def test_a_span_is_found_by_whatever_named_it(load):
    phase = enum.Enum("Phase", {"FORWARD": "forward"}, type=str).FORWARD
    names = [phase, 7, "étape", "caf\udce9", b"bytes"]
    with tj.track(gpu=BOARD) as run:
        for name in names:
            with run.span(name, samples=np.float32(2), tokens=True):
                load(100)
    for name in names:
        assert run.total(name).counts == {"samples": 2, "tokens": 1}


def test_steps_have_their_joules_their_counts_and_an_interval(run):
    steps = run.total("step")
    assert (steps.count, steps.counts) == (30, {"samples": 960, "tokens": 300})
    assert steps.joules == pytest.approx(30 * 4 + IDLE_WATTS * steps.seconds, rel=0.05)
    assert steps.net_joules == pytest.approx(30 * 4, rel=0.1)
    assert steps.per("samples") == pytest.approx(steps.joules / 960)
    low, high = steps.interval()
    assert low < steps.joules < high
    assert steps.interval(per="tokens") == pytest.approx((low / 300, high / 300))
    assert (steps.evidence, steps.trusted) == ("measured", True)
    assert run.total().net_joules == pytest.approx(20 + 30 * 4, rel=0.1)

    whole, flat = run.to_dicts()
    assert (whole["label"], flat["label"], flat["samples"]) == ("whole run", "step", 960)
    assert flat["joules_per_tokens"] == pytest.approx(steps.per("tokens"))
    assert "step × 30" in str(run)
    assert "step / samples" in run._repr_html_()


def test_a_run_is_saved_reported_and_gated(run, load, program, tmp_path):
    def check(new):
        return subprocess.run([program, "check", "old.json", new], cwd=tmp_path).returncode

    with tj.track(gpu=BOARD) as dearer:
        for _ in range(30):
            with dearer.span("step", samples=32, tokens=10):
                load(550)
    run.save(tmp_path / "old.json")
    dearer.save(tmp_path / "new.json")
    assert (check("old.json"), check("new.json")) == (0, 1)
    run.report(tmp_path / "run.html")
    assert "whole run" in (tmp_path / "run.html").read_text(encoding="utf-8")
    assert "python" in json.loads((tmp_path / "old.json").read_text())["environment"]["frameworks"]


def test_a_count_of_nothing_has_no_cost_for_each(load):
    with tj.track(gpu=BOARD) as run, run.span("request", tokens=0):
        load(200, 0.1)
    assert run.total("request").per("tokens") is None
    assert "/ tokens" not in repr(run) + run._repr_html_()


def test_latest_follows_the_run_and_has_no_energy_at_first(load):
    with tj.track(gpu=BOARD) as run:
        early = run.latest("step")
        assert (early.count, early.joules, early.per("samples"), early.interval()) == (
            0,
            *[None] * 3,
        )
        assert "step" in repr(early)
        for watts in [100] * 10 + [500] * 15:
            with run.span("step", samples=1):
                load(watts, 0.1)
        assert run.latest("step", 0.3).watts == pytest.approx(600, rel=0.1)
        assert run.total("step").watts < 500


def test_threads_overlap_and_a_failed_span_loses_only_its_counts(load):
    together = threading.Barrier(4)

    def serve():
        with run.span("request", tokens=5):
            together.wait()
            load(100, 0.5)

    with tj.track(gpu=BOARD) as run:
        threads = [threading.Thread(target=serve) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        with pytest.raises(KeyError), run.span("request", tokens=1000):
            raise KeyError
    requests = run.total("request")
    assert (requests.count, requests.counts) == (5, {"tokens": 20})
    assert requests.joules == pytest.approx(200 + IDLE_WATTS * requests.seconds, rel=0.05)


def test_misuse_is_named(run):
    for misuse, reason in [
        (lambda: run.total("stpe"), "no span named"),
        (lambda: run.total("step").per("images"), "not counted"),
        (lambda: run.total("step").interval("watts"), "no cost"),
        (lambda: run.latest("step", math.nan), "above 0"),
        (lambda: run.span("step").__enter__(), "has stopped"),
        (lambda: run.span("step", samples="32"), "samples must be a number"),
        (lambda: run.span("step", samples=-1).__enter__(), "not negative"),
        (lambda: run.span("step", samples=types.SimpleNamespace(is_cuda=True)), "would wait"),
        (lambda: run.span("step").add(samples=1), "inside its `with`"),
        (lambda: run.span("step", stream=0), "leave stream= out"),
        (lambda: tj.track(gpu=0), "give a UUID"),
        (lambda: tj.track(gpu=BOARD, idle_watts=-5), "idle_watts"),
    ]:
        with pytest.raises(tj.BadInputError, match=reason):
            misuse()


def test_work_on_a_gpu_that_is_not_read_is_said(run, monkeypatch):
    cuda = types.SimpleNamespace(
        is_initialized=lambda: True,
        device_count=lambda: 3,
        memory_reserved=[2**20, 0, 2**20].__getitem__,
        get_device_properties=lambda i: types.SimpleNamespace(uuid=f"{i}{BOARD[5:]}"),
    )
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(cuda=cuda))
    with pytest.warns(UserWarning, match="memory on GPU 2, whose energy is not counted"):
        assert "GPU 2" in run.total("step").warnings[-1]
    with pytest.warns(UserWarning, match="memory on GPU 2"), tj.region(gpu=BOARD):
        time.sleep(0.1)


def test_a_lost_board_ends_the_tracking_and_not_the_work(load):
    with tj.track(gpu=BOARD) as run, run.span("step"):
        load(100, 0.3)
        load(-1, 0.1)
    with pytest.warns(tj.UntrustedWarning, match="GPU is lost"):
        assert not run.total().trusted


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_forked_loader_leaves_the_run_alone(load):
    with tj.track(gpu=BOARD) as run, run.span("step"):
        child = os.fork()
        if child:
            load(100, 0.2)
    if not child:
        signal.alarm(10)
        with pytest.raises(tj.CannotMeasureError, match="forked child"):
            run.total()
        del run
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    assert run.total("step").count == 1


def test_a_run_that_is_never_stopped_lets_python_exit(load):
    # A slow look for the stream leaves some thread inside a span's opening as Python exits.
    script = f"""
import threading, time, tensorjoule as tj
run = tj.track(gpu={BOARD!r})
run._current_stream = lambda: time.sleep(0.001) or 0
def serve():
    while True:
        with run.span("step"):
            run.latest("step")
for _ in range(4):
    threading.Thread(target=serve, daemon=True).start()
time.sleep(0.2)
"""
    command = [sys.executable, "-W", "ignore", "-c", script]
    ended = subprocess.run(command, capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, b"")


def spin(torch, seconds):
    torch.cuda._sleep(int(seconds * 1.5e9))


@SHARED
def test_spans_lie_on_the_gpus_timeline_and_nothing_waits(torch):
    side = torch.cuda.Stream()
    events = [torch.cuda.Event(enable_timing=True) for _ in range(2)]
    spin(torch, 0.001)
    torch.cuda.synchronize()
    with tj.track() as run, torch.cuda.stream(side):
        spin(torch, 0.3)
        with run.span("late"):
            events[0].record()
            spin(torch, 0.4)
            events[1].record()
        run.latest("late")
    assert not events[1].query()
    late = run.total("late")
    assert late.seconds == pytest.approx(events[0].elapsed_time(events[1]) / 1000, abs=0.02)
    assert run.total().seconds > 1.4 * late.seconds
    assert 30 < late.watts < 1000


@SHARED
def test_a_graph_is_captured_beside_the_tracker_and_its_replays_count(torch):
    x = torch.zeros(1024, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with tj.track() as run:
        with run.span("warm-up"):
            x += 1
        with torch.cuda.graph(graph), run.span("step"):
            x += 1
            time.sleep(0.3)
        for _ in range(5):
            with run.span("step"):
                graph.replay()
    assert (run.total("step").count, x[0].item()) == (5, 6)
    assert any("being captured" in warning for warning in run.total("step").warnings)


@SHARED
def test_spans_open_in_a_backward_pass_and_on_cupys_stream(torch, cupy):
    def hook(gradient):
        with run.span("backward"):
            spin(torch, 0.2)

    x = torch.ones(4, device="cuda", requires_grad=True)
    x.register_hook(hook)
    wait = cupy.RawKernel(
        'extern "C" __global__ void wait() {'
        "  for (long long start = clock64(); clock64() - start < 300000000;) {} }",
        "wait",
    )
    wait.compile()
    with tj.track() as run:
        x.sum().backward()
        with cupy.cuda.Stream(non_blocking=True), run.span("cupy"):
            wait((1,), (1,), ())
    assert min(run.total("backward").seconds, run.total("cupy").seconds) > 0.1


def test_with_jax_the_totals_say_what_a_span_needs(gpu):
    script = """
import jax.numpy, tensorjoule as tj
with tj.track() as run, run.span("step"):
    jax.numpy.ones(8).block_until_ready()
print(run.total("step").warnings)
"""
    assert "block_until_ready" in subprocess.check_output([sys.executable, "-c", script], text=True)
