"""What a recorded step is made of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .snapshot import Snapshot


ELSEWHERE = "none of its arguments is on this GPU"


class Kernel(NamedTuple):
    """A kernel, copy or fill in a trace. Times are in seconds, from any origin."""

    name: str
    start: float
    end: float
    mark: int | None = None  # the number of the call that launched it
    launch: int = 0  # the same for all the kernels of one CUDA graph
    waited: bool = False  # its call made the host wait for the GPU


class Extent(NamedTuple):
    """The memory behind a tensor."""

    address: int
    size: int
    storage: int
    storage_size: int


@dataclass
class Product:
    """The arithmetic of a matrix product, a convolution or attention."""

    kind: str  # "matmul", "convolution" or "attention"
    macs: float
    format: str
    ragged: tuple[int, ...] = ()  # sizes that leave rows off the 16-byte grid


class Cost(NamedTuple):
    """What the replays found for one call, at the full clock."""

    seconds: float
    net_joules: float
    alone: bool  # or else it is a share by time of a group's joules


@dataclass(eq=False)
class Operator:
    """The calls of one function that differ only in the values of their tensors."""

    name: str
    shapes: str
    backward: bool = False
    fusible: bool = False
    product: Product | None = None
    calls: list[Call] = field(default_factory=list, repr=False)

    run: Callable[..., object] | None = None
    snapshot: Snapshot | None = None
    overwrites: tuple[int, ...] = ()  # which of its tensors it replaces with a function of them
    waits: bool = False  # for the GPU, which keeps it out of a CUDA graph
    not_replayed: str = ""  # the reason
    cost: Cost | None = None

    @property
    def seconds(self) -> float:
        return sum(call.seconds for call in self.calls)

    @property
    def count(self) -> float:
        return sum(call.share for call in self.calls)

    def give_up(self, reason: str) -> None:
        self.not_replayed, self.run, self.snapshot = reason, None, None


@dataclass(eq=False)
class Call:
    operator: Operator
    module: str
    reads: list[Extent] = field(default_factory=list)
    writes: list[Extent] = field(default_factory=list)
    cold: set[int] = field(default_factory=set)  # the addresses among those that L2 does not hold
    kernels: list[tuple[str, float]] = field(default_factory=list)  # seconds in an ordinary step
    share: float = 1  # how often a step makes it, if steps differ

    @property
    def seconds(self) -> float:
        return sum(seconds for _, seconds in self.kernels)

    @property
    def size(self) -> int:
        return sum(extent.size for extent in self.reads + self.writes)

    @property
    def cold_size(self) -> int:
        return sum(each.size for each in self.reads + self.writes if each.address in self.cold)


def operators_of(calls: list[Call]) -> list[Operator]:
    return list(dict.fromkeys(call.operator for call in calls))
