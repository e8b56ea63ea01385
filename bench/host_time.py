"""Prints the host's time for an eager call of a small product, ours and PyTorch's."""

import argparse
import copy
import statistics
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F  # noqa: N812
from findings import Findings, board

import tensorjoule as tj
import tensorjoule.torch

CALLS = 100  # too few to fill the stream's queue, so that no call waits for the GPU
ROUNDS = 30


def host_seconds(call: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    return (time.perf_counter() - start) / CALLS


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", metavar="FILE", help="the record")
    findings = Findings(parser.parse_args().save, ["torch"], **board())
    layer = torch.nn.Linear(4096, 4096, device="cuda", dtype=torch.bfloat16)
    x = torch.randn(1, 16, 4096, device="cuda", dtype=torch.bfloat16)
    weight, bias, b = layer.weight, layer.bias, layer.weight.T
    w4a16, fp8 = tj.prepare(weight, "w4a16"), tj.prepare(weight, "fp8")
    converted = copy.deepcopy(layer)
    tj.torch.convert(converted, "w4a16")
    calls: dict[str, Callable[[], object]] = {
        "F.linear": lambda: F.linear(x, weight, bias),
        "tj.linear, w4a16": lambda: tj.linear(x, w4a16, bias),
        "tj.linear, fp8": lambda: tj.linear(x, fp8, bias),
        "torch.matmul": lambda: x @ b,
        "tj.gemm": lambda: tj.gemm(x, b),
        "tj.Gemm, bound": tj.Gemm(x, b),
        "nn.Linear": lambda: layer(x),
        "nn.Linear converted to w4a16": lambda: converted(x),
    }
    rounds = [[host_seconds(call) for call in calls.values()] for _ in range(ROUNDS)]
    for name, times in zip(calls, zip(*rounds, strict=True), strict=True):
        median = statistics.median(times)
        findings.add(name, shape="16x4096x4096", host_seconds=median)
        print(f"{1e6 * median:6.1f} µs  {name}")


if __name__ == "__main__":
    main()
