"""The stand-in NVML that the C++ tests build; tests/meter/stand_in/stand_in.hpp describes it."""

import ctypes
import os
import time
from pathlib import Path

import pytest

import tensorjoule as tj

BUILD = Path(tj.__file__).parents[2]
LIBRARY = BUILD / "tests" / "stand_in" / "libnvidia-ml.so.1"
BOARD = "GPU-0abc0000-0000-0000-0000-000000000000"
IDLE_WATTS = 100


def plug_in(patch, folder):
    """Lets the meter find the board, here and in child processes, or else skips the test."""
    if not LIBRARY.exists() or tj.gpu_available():
        pytest.skip("needs the stand-in NVML of a build tree, and no real one")
    ctypes.CDLL(str(LIBRARY))
    patch.setenv("LD_LIBRARY_PATH", str(LIBRARY.parent), prepend=os.pathsep)
    patch.setenv("STAND_IN_NVML", "period=0.02")
    patch.setenv("STAND_IN_LOADS", str(folder / "loads"))


def draw(watts, seconds):
    """Makes the board draw `watts` over idle for a time that starts now, and gives that start."""
    start = time.monotonic()
    with Path(os.environ["STAND_IN_LOADS"]).open("a") as loads:
        loads.write(f"0 {start} {start + seconds} {watts}\n")
    return start
