"""Measures the same products with Zeus and with tensorjoule, in long windows and in short ones.

Needs a GPU, PyTorch and zeus 0.16. Energy is gross, since Zeus takes no idle power off.
"""

import argparse
import os
import statistics
import time
import warnings

import pynvml
import torch
from findings import Findings, board
from track import Step, products, repeated, seconds_of, spanned
from zeus.monitor import ZeusMonitor

import tensorjoule as tj

SHORT_SECONDS = 0.02
LONG_STEPS = 200
SETTLING_STEPS = 40
WINDOWS = 50


def show_zeus_only(uuid: str) -> None:
    """Zeus takes CUDA's numbers for NVML's, which may be in another order, and knows no UUIDs."""
    pynvml.nvmlInit()
    handles = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
    uuids = [pynvml.nvmlDeviceGetUUID(handle) for handle in handles]
    torch.cuda.init()  # after which CUDA no longer reads the variable
    os.environ["CUDA_VISIBLE_DEVICES"] = str(uuids.index(uuid))


def windowed(monitor: ZeusMonitor, step: Step) -> float:
    monitor.begin_window("window")
    step()
    return float(monitor.end_window("window").total_energy)


def host_seconds(call: Step) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(WINDOWS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", metavar="FILE", help="the record")
    file, place = parser.parse_args().save, board()
    findings = Findings(file, ["torch", "zeus"], **place)
    warnings.filterwarnings("ignore", "The energy consumption .* was measured as zero")
    show_zeus_only(place["gpu_uuid"])
    zeus, guessing = (ZeusMonitor([0], [], approx_instant_energy=on) for on in (False, True))
    step = repeated(products(), SHORT_SECONDS)

    reference = tj.measure(step, protocol="quick", stream=torch.cuda.current_stream())
    findings.keep(reference.row)
    print(f"A step of {1e3 * reference.seconds:.1f} ms, by measure: {reference.joules:.2f} J")

    def show(label: str, joules: list[float]) -> None:
        mean, least, most = statistics.mean(joules), min(joules), max(joules)
        findings.add(label, joules=mean, joules_by_window=joules)
        print(f"{label}: {mean:.2f} J a step, in windows from {least:.2f} to {most:.2f}")

    with tj.track() as run:
        seconds_of(step, SETTLING_STEPS)
        long = spanned(run, lambda: [step() for _ in range(LONG_STEPS)], "long span")
        show("Zeus, long", [windowed(zeus, long) / LONG_STEPS])  # the very work of that span
        seconds_of(spanned(run, step, "short span"), WINDOWS)
        span_seconds = host_seconds(spanned(run, lambda: None, "empty"))
    for name, steps in (("long span", LONG_STEPS), ("short span", WINDOWS)):
        total = run.total(name)
        findings.keep({**total.row, "per": {"steps": steps / total.count}})
        assert total.joules is not None
        print(f"{name}: {total.joules / steps:.2f} J a step, {total.evidence}")

    for label, monitor in {"Zeus, short": zeus, "Zeus, short, by instant power": guessing}.items():
        seconds_of(step, SETTLING_STEPS)
        show(label, [windowed(monitor, step) for _ in range(WINDOWS)])

    window_seconds = host_seconds(lambda: windowed(zeus, lambda: None))
    for label, seconds in {
        "An empty window": window_seconds,
        "An empty span": span_seconds,
    }.items():
        findings.add(label, host_seconds=seconds)
        print(f"{label} takes the host {1e6 * seconds:,.0f} µs")


if __name__ == "__main__":
    main()
