"""Gives each recorded call the time that its kernels take in an ordinary step.

Recording slows the host, which lets the card cool and its clock rise. So the recorded step only
tells which call launched which kernel, and the times are from plain steps under steady load.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean

from .calls import ELSEWHERE, Call, Kernel, Operator, operators_of
from .device import OWN_WORK

_UNSEEN = "no operator launched it (an extension, another thread or PyTorch itself did)"


@dataclass
class Timeline:
    """One plain step, with the call behind each kernel."""

    spans: list[tuple[Kernel, Call | None]]
    launches: float  # by the host


def _without_overlap(kernels: list[Kernel]) -> list[Kernel]:
    """Time in which kernels overlap is the first one's, so that no moment counts twice."""
    result, busy_until = [], -float("inf")
    for kernel in sorted(kernels, key=lambda kernel: kernel.start):
        start = max(kernel.start, busy_until)
        busy_until = max(kernel.end, busy_until)
        result.append(kernel._replace(start=start, end=busy_until))
    return result


def _by_name(kernels: list[Kernel]) -> dict[str, list[Kernel]]:
    groups = defaultdict(list)
    for kernel in kernels:
        groups[kernel.name].append(kernel)
    return groups


def _stray(name: str, seconds: float, launches: float) -> Call:
    operator = Operator(name, "", not_replayed=_UNSEEN)
    operator.calls.append(Call(operator, "", kernels=[(name, seconds)], share=launches))
    return operator.calls[0]


def _launching(calls: list[Call]) -> list[Call]:
    for operator in operators_of(calls):
        operator.calls = [call for call in operator.calls if call.kernels]
        if not operator.calls:
            operator.snapshot = None
    return [call for call in calls if call.kernels]


def assign_times(
    calls: list[Call], recorded: list[Kernel], plain: list[Kernel], steps: int
) -> tuple[list[Call], Timeline]:
    """Gives the calls that launch something, and one more for each kernel that none launched.

    The nth kernel of a name in the recorded step is the nth of that name in a plain one.
    """
    plain = _without_overlap(plain)
    recorded = sorted((each for each in recorded if each.mark != OWN_WORK), key=lambda k: k.start)
    seen = _by_name(recorded)
    strays: dict[str, Call] = {}
    for name, launches in _by_name(plain).items():
        twins = seen.get(name, [])
        lengths = [kernel.end - kernel.start for kernel in launches]
        total, count = sum(lengths) / steps, len(launches) / steps
        if count == len(twins):
            times = [fmean(lengths[index :: len(twins)]) for index in range(len(twins))]
        else:  # steps differ, so all that is known is the kernel's total
            times = [kernel.end - kernel.start for kernel in twins]
            part = min(1, len(twins) / count) * total / (sum(times) or 1)
            times = [seconds * part for seconds in times]
        for twin, seconds in zip(twins, times, strict=True):
            if twin.mark is not None:
                call = calls[twin.mark]
                call.kernels.append((name, seconds))
                call.share = min(1, len(launches) / steps / len(twins))
                call.operator.waits |= twin.waited
                total, count = total - seconds, count - call.share
        if count > 1e-6:
            strays[name] = _stray(name, max(total, 0), count)

    return _launching(calls) + list(strays.values()), _timeline(calls, seen, strays, plain, steps)


def _timeline(
    calls: list[Call],
    seen: dict[str, list[Kernel]],
    strays: dict[str, Call],
    plain: list[Kernel],
    steps: int,
) -> Timeline:
    spans = []
    counts: Counter[str] = Counter()
    length = len(plain) // steps
    last = plain[len(plain) - length :]
    for kernel in last:
        twins, index = seen.get(kernel.name, []), counts[kernel.name]
        counts[kernel.name] += 1
        mark = twins[index].mark if index < len(twins) else None
        spans.append((kernel, strays.get(kernel.name) if mark is None else calls[mark]))
    return Timeline(spans, len({kernel.launch for kernel in plain}) / steps)


def guess_times(calls: list[Call]) -> list[Call]:
    """Without a trace: times that are good enough to plan the replays, which then replace them."""
    for call in calls:
        macs = call.operator.product.macs if call.operator.product else 0
        if call.size or call.operator.not_replayed not in ("", ELSEWHERE):
            call.kernels = [("(not traced)", max(2e-6, call.size / 2e12, macs / 2e14))]
    return _launching(calls)


def take_replays_times(operators: list[Operator]) -> None:
    for operator in operators:
        for call in operator.calls:
            if operator.cost is not None:
                call.kernels = [(name, operator.cost.seconds) for name, _ in call.kernels]
