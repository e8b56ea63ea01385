"""The records in results/, and the rows in them that a figure may show."""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from . import ROOT

RESULTS = ROOT / "results"

Row = dict[str, Any]


class FigureError(Exception):
    """A figure cannot be made. The text says what is missing."""


class Record:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.json: Row = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise FigureError(f"cannot read {path}: {error}") from error

    @property
    def card(self) -> str:
        """Such as H100."""
        return str(self.json["environment"]["gpu"].removeprefix("NVIDIA ").split()[0])

    def rows(self, evidence: str = "measured", /, **keys: object) -> list[Row]:
        """Those with these values, but for any that is wrong or untrusted."""
        return [
            row
            for row in self.json["rows"]
            if all(row.get(key) == value for key, value in {"evidence": evidence, **keys}.items())
            and False not in (row.get("verified"), row.get("trusted"))
        ]

    def find(self, evidence: str = "measured", /, **keys: Any) -> Row | None:
        rows = self.rows(evidence, **keys)
        if len(rows) > 1:
            raise FigureError(f"{self.path.name} has {len(rows)} rows with {keys}; name more keys")
        return rows[0] if rows else None

    def row(self, evidence: str = "measured", /, **keys: Any) -> Row:
        row = self.find(evidence, **keys)
        if row is None:
            raise FigureError(f"{self.path.name} has no sound {evidence} row with {keys}")
        return row

    def conditions(self) -> str:
        """The card and protocol, or else the processor, and the commit."""
        environment = self.json["environment"]
        commit = f"commit {environment['commit'][:7]}"
        if environment["commit"].endswith("-dirty"):
            commit += " with local edits"
        protocol = next((row["protocol"] for row in self.json["rows"] if "protocol" in row), None)
        if protocol is None:
            machine = environment.get("gpu", environment.get("cpu"))
            return f"{machine.removeprefix('NVIDIA ')}, {commit}" if machine else commit
        name = environment.get("protocol", protocol["name"])
        method = f"`{name}` protocol"
        if name == "custom":
            method = f"{protocol['trials']} trials of {protocol['trial_seconds']:g} s"
        return f"{environment['gpu'].removeprefix('NVIDIA ')}, {method}, {commit}"


def names_matching(pattern: str) -> list[str]:
    paths = sorted(RESULTS.glob(f"{pattern}.json"))
    return [str(path.relative_to(RESULTS).with_suffix("")) for path in paths]


class Results:
    """Opens records by their names in results/, and remembers them, so that a table cites them."""

    def __init__(self, program: Path) -> None:
        self._program = program
        self.opened: dict[str, Record] = {}

    def __getitem__(self, name: str) -> Record:
        if name not in self.opened:
            self.opened[name] = Record(RESULTS / f"{name}.json")
        return self.opened[name]

    def uncited(self, name: str) -> Record:
        """For rows that were not measured in it."""
        return self.opened.get(name) or Record(RESULTS / f"{name}.json")

    def matching(self, pattern: str) -> list[Record]:
        return [self[name] for name in names_matching(pattern)]

    def rows_in(self, pattern: str, /, **keys: object) -> list[tuple[Record, Row]]:
        """Each with its record. Records that have no such row are not cited."""
        names = names_matching(pattern)
        return [(self[name], row) for name in names for row in self.uncited(name).rows(**keys)]

    def reports(self) -> list[Record]:
        """The whole report of each card."""
        return self.matching("*")

    def reported(self, names: list[str], heading: str) -> list[dict[str, str]]:
        """The cells, by column, of the table that `report --from` puts under a heading.

        This is for what the library derives, such as a floor, which then has one definition.
        """
        with tempfile.TemporaryDirectory() as folder:
            paths = [str(self[name].path) for name in names]
            errors = self._run("report", "--from", *paths, "--out", folder).stderr
            page = Path(folder, "report.md")
            if not page.exists():
                raise FigureError(errors.strip())
            text = page.read_text(encoding="utf-8")
        found = re.search(
            rf"^#+ {re.escape(heading)}.*\n(?:[^#|\n].*\n|\n)*((?:\|.*\n)+)", text, re.M
        )
        if not found:
            raise FigureError(f"the report of {names[0]}.json has no table under {heading!r}")
        columns, _, *lines = (line[2:-2].split(" | ") for line in found[1].splitlines())
        return [dict(zip(columns, line, strict=True)) for line in lines]

    def scored(self, name: str) -> Row:
        """The exact cost of a program in results/grid."""
        result = self._run("grid", "score", str(RESULTS / "grid" / f"{name}.ir"), "--json")
        if result.returncode:
            raise FigureError(result.stderr.strip())
        row: Row = json.loads(result.stdout)["rows"][0]
        return row

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(self._program), *arguments]
        try:
            return subprocess.run(command, capture_output=True, encoding="utf-8")
        except OSError as error:
            raise FigureError(f"cannot run {self._program}; run `make` first") from error
