"""One function, measured at every point of a grid of parameters."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, cast

from . import _native
from ._arguments import first_line, flag, label_text, public, reading, text, warn, wrong_type
from ._errors import BadInputError, BadTypeError, Error
from ._meter import (
    Bench,
    Counts,
    MeterOptions,
    Work,
    counts_of,
    distinct,
    require_done,
    require_function,
    valid_margin,
)
from ._results import Comparison, Json, Measurement, Quantity, known_quantity

MOST_POINTS = 256


class Sweep(Comparison):
    """The measurements at a grid's points, in order. `failed` holds those that could not run."""

    def __init__(
        self, record: Json, points: list[Json], failed: list[tuple[Json, str]], margin: float
    ) -> None:
        super().__init__(record)
        self._points = points
        self._margin = margin
        self.failed = failed

    def __iter__(self) -> Iterator[Measurement]:
        for row, point in zip(self.record["rows"], self._points, strict=True):
            yield Measurement({**self.record, "rows": [row]}, point)

    def best(self, quantity: Quantity = "joules", per: str | None = None) -> list[Measurement]:
        """The cheapest point, and after it those that are tied with it.

        A point is tied if it is within the margin, or within the 95% interval of the difference.
        """
        known_quantity(quantity)

        def cost(point: Measurement) -> tuple[float, float]:
            """The value, and half the width of its interval."""
            value = point.row[quantity] if per is None else point.per(per, quantity)
            _, high = point.interval(quantity, per) or (value, value)
            return value, high - value

        ranked = sorted(self, key=cost)
        least, doubt = cost(ranked[0])

        def is_tied(point: Measurement) -> bool:
            value, spread = cost(point)
            return value - least <= max(self._margin * abs(least), math.hypot(doubt, spread))

        return [point for point in ranked if is_tied(point)]

    def _notes(self) -> list[str]:
        notes = []
        shared = set.intersection(*(set(row.get("per", ())) for row in self.record["rows"]))
        costs: dict[str, Quantity] = {"time": "seconds", "energy": "joules"}
        for per, noun in itertools.product(sorted(shared) or [None], costs):
            best = [point.label for point in self.best(costs[noun], per)]
            what = f"least {noun}{f' / {per}' if per else ''}{', tied' if len(best) > 1 else ''}"
            notes.append(f"{what}: {'; '.join(best)}")
        failures = [f"{_label_at(point)}: failed: {reason}" for point, reason in self.failed]
        return [*notes, *failures, *super()._notes()]


def _label_at(point: Json) -> str:
    return ", ".join(f"{name}={_recorded(value)}" for name, value in point.items())


def _recorded(value: object) -> object:
    """As a record holds it. A function goes by its name, since its address changes."""
    if isinstance(value, int | float) and abs(value) < 2**63:
        return value
    return label_text(getattr(value, "__name__", value))


def _points_of(axes: Mapping[str, Any]) -> list[Json]:
    lists = {}
    for name, values in axes.items():
        if isinstance(values, str | bytes) or not isinstance(values, Iterable):
            raise wrong_type(values, name, "a list of values")
        with reading(f"the values of {name!r}"):
            lists[text(name, "a parameter's name")] = list(
                itertools.islice(values, MOST_POINTS + 1)
            )
    count = math.prod(map(len, lists.values()))
    if not lists or count == 0:
        raise BadInputError("a sweep needs values for each parameter, as in block=[64, 128]")
    if count > MOST_POINTS:
        raise BadInputError(f"the grid has more than {MOST_POINTS} points; give fewer values")
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


def _tried(function: Callable[..., object], point: Json, factory: bool) -> Work:
    """The work at a point, once a first call has shown that it runs there."""
    work = cast(Work, function(**point)) if factory else functools.partial(function, **point)
    require_function(work)
    result = work()
    require_done(result)
    if not factory and type(result) in (type(_tried), functools.partial):
        raise BadTypeError("the function gave a function; to measure that one, pass factory=True")
    return work


@public
def sweep(
    function: Callable[..., object],
    grid: Mapping[str, Iterable[Any]] | None = None,
    /,
    *,
    per: Counts | Callable[..., Counts] | None = None,
    factory: bool = False,
    margin: float = _native.DEFAULT_MARGIN,
    **axes_and_options: Any,
) -> Sweep:
    """Measures `function(**point)` at every combination of the keyword arguments' values.

    It takes the options of `measure`, with the quick protocol as the default; a parameter that has
    an option's name goes in `grid`. `per` may be a function of the point. With `factory`,
    `function(**point)` only prepares, and gives the function to measure.
    """
    require_function(function)
    if not isinstance(grid, Mapping | None):
        raise wrong_type(grid, "grid", "a dict of lists")
    axes, options = dict(grid or {}), {"protocol": "quick"}
    for name, value in axes_and_options.items():
        if name not in MeterOptions.__annotations__:
            axes[name] = value
        elif isinstance(value, list | tuple | range):
            raise BadInputError(f"{name} is an option of the meter; use sweep(f, {{{name!r}: …}})")
        else:
            options[name] = value
    bench = Bench(cast(MeterOptions, options))
    margin, factory = valid_margin(margin), flag(factory, "factory")

    points, works, counts = [], [], []
    failed: list[tuple[Json, str]] = []
    grid_points = _points_of(axes)
    for point in grid_points:
        counted = counts_of(per(**point) if callable(per) else per)
        try:
            works.append(_tried(function, point, factory))
        except Exception as error:
            never_ran = len(failed) + 1 == len(grid_points)
            if never_ran or (isinstance(error, Error) and isinstance(error, TypeError)):
                raise
            failed.append((point, f"{type(error).__name__}: {first_line(error)}"))
            continue
        points.append(point)
        counts.append(counted)
    skipped = [f"{_label_at(point)}: {reason}" for point, reason in failed]
    for line in skipped:
        warn(f"left out of the sweep: {line}")

    labels = distinct([_label_at(point) for point in points])
    record = bench.measure(dict(zip(labels, works, strict=True)), counts, margin)
    for row, point in zip(record["rows"], points, strict=True):
        row["parameters"] = {name: _recorded(value) for name, value in point.items()}
    if skipped:
        record["environment"]["skipped"] = skipped
    return Sweep(record, points, failed, margin)
