"""Times bulk conversion against ml_dtypes (NumPy for FP16), on one thread and in one run.

    PYTHONPATH=build/python python bench/formats_speed.py [ELEMENTS] [--save FILE]

Both sides allocate their result. They take turns, and each is given its median CPU time.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
from findings import Findings

from tensorjoule import formats

ROUNDS = 15
DTYPES: dict[str, Any] = {
    "bf16": ml_dtypes.bfloat16,
    "fp16": np.float16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
    "e8m0": ml_dtypes.float8_e8m0fnu,
    "int4": ml_dtypes.int4,
}


def median_seconds(*contenders: Callable[[], object]) -> list[float]:
    trials: list[list[float]] = [[] for _ in contenders]
    for _ in range(ROUNDS):
        for seconds, contender in zip(trials, contenders, strict=True):
            start = time.thread_time()
            contender()
            seconds.append(time.thread_time() - start)
    return [statistics.median(seconds) for seconds in trials]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("elements", type=int, nargs="?", default=1 << 22)
    parser.add_argument("--save", metavar="FILE", help="the record")
    options = parser.parse_args()
    count = options.elements
    findings = Findings(options.save, ["numpy", "ml_dtypes"], elements=count, rounds=ROUNDS)
    normal = np.random.default_rng(1).standard_normal(count)
    print(f"{count:,} normal values; ns an element, ours / ml_dtypes {ml_dtypes.__version__}")
    for name, dtype in DTYPES.items():
        doubles = np.abs(normal) if name == "e8m0" else normal
        floats = doubles.astype(np.float32)
        codes = formats.encode(floats, name)
        pairs: list[tuple[Callable[[], object], ...]] = [
            (partial(formats.encode, floats, name), partial(floats.astype, dtype)),
            (partial(formats.encode, doubles, name), partial(doubles.astype, dtype)),
            (partial(formats.decode, codes, name), partial(codes.view(dtype).astype, np.float32)),
        ]
        for way, pair in zip(("From FP32", "From FP64", "To FP32"), pairs, strict=True):
            own, peer = (seconds / count for seconds in median_seconds(*pair))
            findings.add(way, format=name, cpu_seconds=own, peer_cpu_seconds=peer)
            print(f"{name} {way:9} {own * 1e9:5.2f} / {peer * 1e9:5.2f}")


if __name__ == "__main__":
    main()
