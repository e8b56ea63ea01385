"""Typed views of the records that the meter returns."""

import html
import json
import os
import platform
import sys
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, cast, get_args

from . import _native
from ._arguments import file_name, public
from ._errors import BadInputError

Json = dict[str, Any]
Interval = tuple[float, float]
Quantity = Literal["seconds", "joules", "net_joules"]

QUANTITIES: tuple[Quantity, ...] = get_args(Quantity)
_FRAMEWORKS = (
    *("torch", "triton", "transformers", "lightning", "vllm"),
    *("jax", "tensorflow", "keras", "cupy", "numba"),
)


def framework_versions() -> dict[str, str]:
    """Of Python, and of the frameworks that the program has imported."""
    versions = {"python": platform.python_version()}
    for name in _FRAMEWORKS:
        if version := getattr(sys.modules.get(name), "__version__", None):
            versions[name] = str(version)
    return versions


def known_quantity(quantity: object) -> Quantity:
    if not isinstance(quantity, str) or quantity not in QUANTITIES:
        raise BadInputError(f"there is no cost {quantity!r}; use one of: {', '.join(QUANTITIES)}")
    return quantity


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
        elif key.endswith(("_interval", "_range")) and isinstance(value, list):
            stem = name.removesuffix("_interval").removesuffix("_range")
            yield from zip((f"{stem}_low", f"{stem}_high"), value, strict=True)
        elif key in ("warnings", "throttle_reasons") and isinstance(value, list):
            yield name, "; ".join(value)
        elif not isinstance(value, list):
            yield name, value


def _per_unit(row: Json, name: str) -> Json:
    """The row's costs for each of the things that it counts under `name`."""
    counts = row.get("per", {})
    if not isinstance(name, str) or name not in counts:
        raise BadInputError(f"{name!r} was not counted; measure with per={{{name!r}: count}}")
    costs: Json = {"label": f"{row['label']} / {name}", "evidence": row["evidence"]}
    for quantity in QUANTITIES:
        if quantity in row:
            costs[quantity] = row[quantity] / counts[name]
        if bounds := row.get(f"{quantity}_interval"):
            costs[f"{quantity}_interval"] = [bound / counts[name] for bound in bounds]
    return costs


class _Recorded:
    def __init__(self, record: Json) -> None:
        self.record = record

    @public
    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the record, which `tensorjoule check` and `tensorjoule report --from` read."""
        _native.save_record(json.dumps(self.record), file_name(path))

    @public
    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes one HTML page, which needs no other file."""
        _native.save_text(_native.report_page(json.dumps(self.record)), file_name(path))

    def _shown(self) -> str:
        rows = []
        for row in self.record["rows"]:
            counted = [name for name, count in row.get("per", {}).items() if count > 0]
            rows += [row, *(_per_unit(row, name) for name in counted)]
        return json.dumps({**self.record, "rows": rows})

    def _notes(self) -> list[str]:
        return [
            f"{row['label']}{'' if row['trusted'] else ' (untrusted)'}: {text}"
            for row in self.record["rows"]
            for text in row["warnings"]
        ]

    def __repr__(self) -> str:
        return "\n".join([_native.cost_table(self._shown()).rstrip(), *self._notes()])

    def _repr_html_(self) -> str:
        def each(tag: str, texts: Sequence[str]) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        headings, *lines = zip(*_native.cost_cells(self._shown()), strict=True)
        body = "".join(f"<tr>{each('td', line)}</tr>" for line in lines)
        # The classes keep a notebook from reading a label's dollar signs as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore"><table>'
            f"{each('caption', [self.record['environment'].get('gpu', '')])}"
            f"<thead><tr>{each('th', headings)}</tr></thead><tbody>{body}</tbody></table>"
            f"<ul>{each('li', self._notes())}</ul></div>"
        )


class _Row(_Recorded):
    @property
    def row(self) -> Json:
        """Everything that was recorded, raw readings included; see docs/reference/keys.md."""
        return cast(Json, self.record["rows"][0])

    @property
    def label(self) -> str:
        return str(self.row["label"])

    @property
    def seconds(self) -> float:
        return float(self.row["seconds"])

    @property
    def watts(self) -> float | None:
        """The board's mean power."""
        return cast(float | None, self.row.get("telemetry", {}).get("power_watts"))

    @property
    def trusted(self) -> bool:
        return bool(self.row["trusted"])

    @property
    def warnings(self) -> list[str]:
        """Each names a doubt and its remedy."""
        return list(self.row["warnings"])

    def _costs(self, per: str | None) -> Json:
        return self.row if per is None else _per_unit(self.row, per)

    def interval(self, quantity: Quantity = "joules", per: str | None = None) -> Interval | None:
        """The 95% interval, or None where there is none."""
        bounds = self._costs(per).get(f"{known_quantity(quantity)}_interval")
        return None if bounds is None else (bounds[0], bounds[1])

    def to_dict(self) -> Json:
        """One flat row of scalars, for pandas or a CSV writer."""
        flat = dict(_flattened(self.row), gpu=self.record["environment"].get("gpu"))
        for name in self.row.get("per", ()):
            costs = self._costs(name)
            flat.update({f"{key}_per_{name}": costs[key] for key in QUANTITIES if key in costs})
        return flat


class Measurement(_Row):
    """What one call costs."""

    def __init__(self, record: Json, parameters: Json | None = None) -> None:
        super().__init__(record)
        self._parameters = parameters or {}

    @property
    def joules(self) -> float:
        """What the board drew."""
        return float(self.row["joules"])

    @property
    def net_joules(self) -> float:
        """What the board drew, less idle."""
        return float(self.row["net_joules"])

    @property
    def parameters(self) -> Json:
        """The point of a sweep's grid at which this was measured."""
        return dict(self._parameters)

    def per(self, name: str, quantity: Quantity = "joules") -> float:
        """The cost of each of the things that `per=` counted under `name`."""
        return float(self._costs(name)[known_quantity(quantity)])

    def ratio(self, quantity: Quantity) -> Ratio | None:
        """Against a comparison's baseline. None without one, or for net joules too near idle."""
        versus = self.row.get("versus", {})
        if f"{known_quantity(quantity)}_ratio" not in versus:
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

    def per(self, name: str, quantity: Quantity = "joules") -> float | None:
        """The cost of each of the things that `per=` counted under `name`."""
        return self._costs(name).get(known_quantity(quantity))


class Comparison(_Recorded):
    """The contenders' measurements, by label or by position. The first is the baseline."""

    def __init__(self, record: Json, keys: Sequence[Hashable] = ()) -> None:
        super().__init__(record)
        self._keys = list(keys)

    def __iter__(self) -> Iterator[Measurement]:
        return (Measurement({**self.record, "rows": [row]}) for row in self.record["rows"])

    def __len__(self) -> int:
        return len(self.record["rows"])

    def __getitem__(self, key: Hashable) -> Measurement:
        measurements = list(self)
        known: dict[Hashable, Measurement] = {each.label: each for each in measurements}
        known.update(zip(self._keys, measurements, strict=False))
        return measurements[key] if isinstance(key, int) and key not in known else known[key]

    def to_dicts(self) -> list[Json]:
        """A flat row for each contender, as `pandas.DataFrame` takes them."""
        return [each.to_dict() for each in self]
