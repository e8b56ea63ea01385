"""Typed views of the records that the meter returns."""

import json
import os
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, cast

from . import _native

Json = dict[str, Any]
Interval = tuple[float, float]


class Ratio(NamedTuple):
    """A cost over the baseline's: below 1 is cheaper."""

    value: float
    interval: Interval  # 95%
    verdict: Literal["cheaper", "dearer", "same", "inconclusive"]


def _flattened(fields: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        name = prefix + key
        if isinstance(value, dict):
            yield from _flattened(value, "" if key == "telemetry" else f"{name}_")
        elif key.endswith(("_interval", "_range")):
            stem = name.removesuffix("_interval").removesuffix("_range")
            yield from zip((f"{stem}_low", f"{stem}_high"), value, strict=True)
        elif key in ("warnings", "throttle_reasons"):
            yield name, "; ".join(value)
        elif not isinstance(value, list):
            yield name, value


class _Recorded:
    def __init__(self, record: Json) -> None:
        self.record = record

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the record, which `tensorjoule check` and `tensorjoule report --from` read."""
        _native.save_record(json.dumps(self.record), path)

    def __repr__(self) -> str:
        doubts = [
            f"{row['label']}: {text}" for row in self.record["rows"] for text in row["warnings"]
        ]
        return "\n".join([_native.cost_table(json.dumps(self.record)).rstrip(), *doubts])


class _Row(_Recorded):
    @property
    def row(self) -> Json:
        """Everything that was recorded, raw readings included; docs/records.md lists the keys."""
        return cast(Json, self.record["rows"][0])

    @property
    def label(self) -> str:
        return str(self.row["label"])

    @property
    def seconds(self) -> float:
        return float(self.row["seconds"])

    @property
    def trusted(self) -> bool:
        return bool(self.row["trusted"])

    @property
    def warnings(self) -> list[str]:
        """Each names a doubt and its remedy."""
        return list(self.row["warnings"])

    def interval(self, quantity: Literal["seconds", "joules", "net_joules"]) -> Interval | None:
        """The 95% interval, or None where there is none."""
        bounds = self.row.get(f"{quantity}_interval")
        return None if bounds is None else (bounds[0], bounds[1])

    def to_dict(self) -> Json:
        """One flat row of scalars, for pandas or a CSV writer."""
        return dict(_flattened(self.row), gpu=self.record["environment"].get("gpu"))


class Measurement(_Row):
    """What one call costs."""

    @property
    def joules(self) -> float:
        """What the board drew."""
        return float(self.row["joules"])

    @property
    def net_joules(self) -> float:
        """What the board drew, less idle."""
        return float(self.row["net_joules"])

    def ratio(self, quantity: Literal["seconds", "joules", "net_joules"]) -> Ratio | None:
        """Against a comparison's baseline. None without one, or for net joules too near idle."""
        versus = self.row.get("versus", {})
        if f"{quantity}_ratio" not in versus:
            return None
        low, high = versus[f"{quantity}_ratio_interval"]
        return Ratio(versus[f"{quantity}_ratio"], (low, high), versus[f"{quantity}_verdict"])


class RegionMeasurement(_Row):
    """What one stretch of a program cost. Energy is None if the stretch is too short to resolve."""

    @property
    def joules(self) -> float | None:
        return self.row.get("joules")

    @property
    def net_joules(self) -> float | None:
        return self.row.get("net_joules")


class Comparison(_Recorded):
    """The contenders' measurements, by position or by label. The first is the baseline."""

    def __iter__(self) -> Iterator[Measurement]:
        return (Measurement({**self.record, "rows": [row]}) for row in self.record["rows"])

    def __len__(self) -> int:
        return len(self.record["rows"])

    def __getitem__(self, key: int | str) -> Measurement:
        return {each.label: each for each in self}[key] if isinstance(key, str) else list(self)[key]

    def to_dicts(self) -> list[Json]:
        """A flat row for each contender, as `pandas.DataFrame` takes them."""
        return [each.to_dict() for each in self]
