"""Ctrl-C soon ends native work that would take minutes."""

import signal
import time

import numpy as np
import pytest

import tensorjoule as tj
from tensorjoule import formats

SIGNALS = {signal.ITIMER_REAL: signal.SIGALRM, signal.ITIMER_VIRTUAL: signal.SIGVTALRM}


def seconds_until_interrupted(work, timer, delay):
    """Of the process's CPU time."""
    previous = signal.signal(SIGNALS[timer], signal.default_int_handler)
    start = time.process_time()
    signal.setitimer(timer, delay)
    try:
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        signal.setitimer(timer, 0)  # or work that ends early would leave it to stop pytest itself
        signal.signal(SIGNALS[timer], previous)
    return time.process_time() - start


def ones(*shape):
    return np.ones(shape, np.float16)


@pytest.mark.parametrize(
    "call",
    [
        lambda: formats.matmul(ones(4096, 256), ones(256, 4096), "fp16"),
        lambda: formats.gemm(ones(4096, 256), ones(256, 4096), "fp16"),
        lambda: formats.analyse(np.linspace(0, 1, 2**23), ["e4m3"] * 100),
        lambda: tj.Network.seeded([16, 1024, *[1024] * 4, 1], "fp16").reference(ones(2**21, 16)),
    ],
    ids=["matmul", "gemm", "analyse", "reference"],
)
def test_arithmetic_ends(call):
    assert seconds_until_interrupted(call, signal.ITIMER_VIRTUAL, 1) < 10


@pytest.mark.parametrize(
    "work",
    [
        lambda path: tj.grid.optimize(tj.grid.gemm(8, "naive").program(), seconds=60),
        lambda path: tj.grid.mlp([5040] * 64),
        lambda path: tj.grid.mlp([5040] * 64, "nested"),
        lambda path: tj.grid.gemm(160, "naive").save(path),
    ],
)
def test_the_grid_model_ends_and_leaves_no_file(work, tmp_path):
    path = tmp_path / "program.ir"
    assert seconds_until_interrupted(lambda: work(path), signal.ITIMER_REAL, 0.1) < 5
    assert not list(tmp_path.iterdir())
