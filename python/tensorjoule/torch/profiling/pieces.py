"""An operator made ready to be replayed: many calls in a row, which meet L2 as the step's do."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import torch

from ..._meter import Work
from .calls import Operator
from .device import Device

_MOST_CALLS = 256
_CACHES_BETWEEN_USES = 2.5  # this many times L2's size passes before a cold copy's next turn
_CALLS_PER_RESTORE = 6


@dataclass
class Piece:
    operator: Operator
    launch: Work
    count: int  # of the calls in a launch
    call_seconds: float
    seconds: float  # of a launch
    in_graph: bool
    gap_seconds: float = 0  # the part of a launch that lies between its calls


def _usually_cold(operator: Operator, side: str) -> dict[int, int]:
    """The first call's addresses, with their sizes, whose counterparts are cold in most calls."""
    calls = operator.calls
    cold = {}
    for index, extent in enumerate(getattr(calls[0], side)):
        votes = sum(
            extents[index].address in call.cold
            for call in calls
            if index < len(extents := getattr(call, side))
        )
        if 2 * votes > len(calls):
            cold[extent.address] = extent.size
    return cold


class _Rotation:
    """Cold tensors have copies that take turns, and warm ones are the same in every call."""

    def __init__(self, operator: Operator, count: int, l2_bytes: int) -> None:
        assert operator.snapshot is not None
        assert operator.run is not None
        snapshot, self._run = operator.snapshot, operator.run
        originals = snapshot.fetched()
        written = _usually_cold(operator, "writes")
        cold = _usually_cold(operator, "reads") | written
        cold_bytes = sum(cold.values())
        cold_blocks = {i for i, address in enumerate(snapshot.addresses) if address in cold}
        # A slice has its whole span copied, which may be far more than the call touches.
        copied = max(cold_bytes, sum(len(originals[i]) for i in cold_blocks) // 8, 1)
        turns = math.ceil(_CACHES_BETWEEN_USES * l2_bytes / copied)
        if min(turns, count) * cold_bytes < l2_bytes / 2:
            turns = 1  # so few bytes stay in L2 whatever is done
        turns = min(turns, count)

        overwritten = snapshot.blocks_of(operator.overwrites)
        self.count = turns * math.ceil(max(count, _CALLS_PER_RESTORE * bool(overwritten)) / turns)
        self._held_results = turns - 1 if written else 0
        self._restores: list[tuple[torch.Tensor, torch.Tensor]] = []
        self._arguments = []
        blocks = list(originals)
        for turn in range(turns):
            for index in cold_blocks if turn else overwritten:
                blocks[index] = originals[index].clone()
                if index in overwritten:
                    self._restores.append((blocks[index], originals[index]))
            self._arguments.append(snapshot.arguments(blocks))

    def call(self, count: int, after_each: Work = lambda: None) -> None:
        held: deque[object] = deque(maxlen=self._held_results)  # so that results take turns too
        for index in range(count):
            args, kwargs = self._arguments[index % len(self._arguments)]
            held.append(self._run(*args, **kwargs))
            after_each()

    def restore(self) -> None:
        """Values that are fed back for ever become zeros or infinities, which are cheap."""
        for block, original in self._restores:
            block.copy_(original)


def _planned(operator: Operator, seconds: float) -> tuple[int, float]:
    """How many calls make about `seconds` of work, and how long each took in the trace."""
    traced = max(operator.seconds / operator.count, 1e-7)
    return min(max(round(seconds / traced), 1), _MOST_CALLS), traced


def expected_seconds(operator: Operator, seconds: float, gap: float) -> float:
    """Of a launch of the piece that `prepare` would make."""
    count, traced = _planned(operator, seconds)
    return count * (traced + gap)


def prepare(operator: Operator, seconds: float, device: Device, gap: float = 0) -> Piece:
    """Makes a piece with about `seconds` of work, and times it. A `gap` follows each call."""
    wanted, traced = _planned(operator, seconds)
    rotation = _Rotation(operator, wanted, device.l2_bytes)
    graphs: list[Work | None] = []

    def calls() -> None:
        rotation.call(rotation.count)

    def spaced_calls() -> None:
        rotation.call(rotation.count, lambda: device.rest(gap))

    def capture() -> None:
        # Libraries choose kernels and allocate at a first call, and not in a graph.
        rotation.call(1)
        graphs.append(None if operator.waits else device.capture(spaced_calls if gap else calls))

    run: Callable[[Work], object] = device.as_in_backward if operator.backward else lambda f: f()
    run(capture)
    graph = graphs[0]

    def launch() -> None:
        rotation.restore()
        (graph or calls)()

    if graph is None:
        return Piece(operator, launch, rotation.count, traced, traced * rotation.count, False)
    launch()
    whole, bare = device.stopwatch(launch), device.stopwatch(graph)
    least = min(whole(), bare())
    seconds = whole() if operator.overwrites else least
    busy = min(traced * rotation.count, least) if gap else least
    call_seconds = busy / rotation.count
    return Piece(operator, launch, rotation.count, call_seconds, seconds, True, least - busy)
