"""The grid model of data movement: reading cell a costs ceil(sqrt(a)) steps of 1 fJ."""

import io
import math
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import IO, NamedTuple, SupportsIndex

from . import _native
from ._arguments import file_name, public, reading, real, text, whole, wrong_type
from ._errors import BadInputError

__all__ = [
    "Cost",
    "Optimized",
    "Plan",
    "Ring",
    "Score",
    "Verdict",
    "gemm",
    "mlp",
    "optimize",
    "score",
]

Shape = int | str | Sequence[int]
"""N, "MxNxK" or (M, N, K)."""

Program = str | bytes | os.PathLike[str] | IO[str] | IO[bytes]
"""A program's text, a pathlib.Path or an open file."""

_CHUNK = 1 << 18


@dataclass(frozen=True)
class Cost:
    steps: int
    reads: int
    joules: float
    cells: int


@dataclass(frozen=True)
class Plan(Cost):
    """A schedule's tiles and their exact cost."""

    tiles: str
    rows_at_a_time: int
    lower_bound_steps: int
    _plan: _native.GridPlan = field(repr=False, compare=False)

    def program(self) -> str:
        """The v0 program that has this cost."""
        return self._plan.program()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Streams that program to a file."""
        self._plan.save(file_name(path))


class Ring(NamedTuple):
    """The cells at one distance."""

    distance: int
    cells: int
    reads: int


@dataclass(frozen=True)
class Verdict:
    """True or false as `correct` is."""

    correct: bool
    proof: str
    error_probability: float
    problem: str

    def __bool__(self) -> bool:
        return self.correct


@dataclass(frozen=True)
class Score(Cost):
    instructions: int
    instruction_set: int
    by_distance: list[Ring] = field(repr=False)
    verdict: Verdict | None
    lower_bound_steps: int | None
    outputs: list[int] | None


@dataclass(frozen=True)
class Optimized(Cost):
    program: str = field(repr=False)
    before: Cost
    verdict: Verdict
    rounds: int


@public
def gemm(shape: Shape, schedule: str = "sa-cache", *, tiles: str | None = None) -> Plan:
    """Prices a matrix product under "sa-cache", "nested" or "naive". `tiles` skips the search."""
    sizes, schedule = _joined(shape, "x", "shape"), text(schedule, "schedule")
    workload = _native.GridWorkload.product(sizes)
    if tiles is None:
        return _plan(workload.plan(schedule), workload)
    return _plan(_native.grid_plan_with_tiles(sizes, schedule, text(tiles, "tiles")), workload)


@public
def mlp(
    layers: str | Sequence[int] | None = None,
    schedule: str = "sa-cache",
    *,
    examples: int = 60000,
    batch: int | None = None,
) -> Plan:
    """Prices a network's forward pass: by default the study's, with all the examples at once."""
    workload = _native.GridWorkload.network(
        _joined(_native.grid_study_layers() if layers is None else layers, "-", "layers"),
        _size(examples, "examples"),
        _size(examples if batch is None else batch, "batch"),
    )
    return _plan(workload.plan(text(schedule, "schedule")), workload)


@public
def score(
    program: Program,
    *,
    verify: Shape | None = None,
    inputs: Iterable[SupportsIndex] | None = None,
    cells: str = "unbounded",
) -> Score:
    """Prices a program. It can also verify a product, and run on "unbounded" or "int8" cells."""
    shape = None if verify is None else _joined(verify, "x", "verify")
    with reading("inputs"):
        values = None if inputs is None else [str(Decimal(operator.index(x))) for x in inputs]
    with _chunks(program) as (read, name):
        found = _native.grid_score(read, name, shape, values, text(cells, "cells"))
    return Score(
        *_cost(found.cost),
        instructions=found.instructions,
        instruction_set=found.instruction_set,
        by_distance=[Ring(ring.distance, ring.cells, ring.reads) for ring in found.rings],
        verdict=None if found.verdict is None else _verdict(found.verdict),
        lower_bound_steps=_native.GridWorkload.product(shape).lower_bound() if shape else None,
        # Decimal has no limit on digits, as int and str have.
        outputs=None if values is None else [int(Decimal(digits)) for digits in found.outputs],
    )


@public
def optimize(
    program: Program, *, seconds: float | None = None, rounds: int | None = None, seed: int = 1
) -> Optimized:
    """An equivalent program that costs no more. With neither limit, it searches for 10 seconds."""
    seed = whole(seed, "seed", 0, 2**64 - 1)
    if seconds is None:
        seconds = 10 if rounds is None else math.inf
    most_rounds = 2**64 - 1 if rounds is None else whole(rounds, "rounds", 0, 2**64 - 1)
    with _chunks(program) as (read, name):
        found = _native.grid_optimize(read, name, real(seconds, "seconds"), most_rounds, seed)
    return Optimized(
        *_cost(found.after),
        program=found.program,
        before=Cost(*_cost(found.before)),
        verdict=_verdict(found.verdict),
        rounds=found.rounds,
    )


def _size(size: object, name: str) -> str:
    return text(size, name) if isinstance(size, str) else str(whole(size, name))


def _joined(sizes: Shape, separator: str, name: str) -> str:
    if isinstance(sizes, bytes | bytearray | Mapping | Set):
        raise wrong_type(sizes, name, "a number, a str or a sequence of numbers")
    if isinstance(sizes, str) or not isinstance(sizes, Iterable) or getattr(sizes, "ndim", 1) == 0:
        return _size(sizes, name)
    return separator.join(_size(size, f"each size in {name}") for size in sizes)


def _cost(cost: _native.GridCost) -> tuple[int, int, float, int]:
    return cost.steps, cost.reads, cost.joules, cost.cells


def _plan(plan: _native.GridPlan, workload: _native.GridWorkload) -> Plan:
    return Plan(*_cost(plan.cost), plan.tiles, plan.rows, workload.lower_bound(), plan)


def _verdict(verdict: _native.GridVerdict) -> Verdict:
    return Verdict(verdict.correct, verdict.proof, verdict.error_probability, verdict.problem)


@contextmanager
def _chunks(program: Program) -> Iterator[tuple[Callable[[], bytes], str]]:
    """A function that reads on in the program, and what errors call it."""
    with ExitStack() as stack:
        file: IO[str] | IO[bytes]
        if isinstance(program, os.PathLike):
            with reading("program"):
                file = stack.enter_context(Path(file_name(program, "program")).open("rb"))
        elif isinstance(program, str):
            if not any(mark in program for mark in ";\r\n"):
                raise BadInputError("a str is a program's rows; for a file, pass a pathlib.Path")
            file = io.StringIO(program)
        elif isinstance(program, bytes):
            file = io.BytesIO(program)
        elif hasattr(program, "read"):
            file = program
        else:
            raise wrong_type(program, "program", "text, a Path or an open file")

        def read() -> bytes:
            chunk = file.read(_CHUNK)
            return chunk.encode(errors="replace") if isinstance(chunk, str) else bytes(chunk)

        yield read, str(getattr(file, "name", "program")).encode(errors="replace").decode()
