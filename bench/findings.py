"""Records of what a script finds without the meter, such as an error or the host's time."""

import datetime
import importlib.metadata
import platform
import re
import subprocess
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tensorjoule as tj

Row = dict[str, Any]


def checkout() -> str:
    """Named as the build names a commit."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    try:
        return subprocess.check_output(
            command, cwd=Path(__file__).parent, stderr=subprocess.DEVNULL, text=True
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def processor() -> str:
    named = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return named[1] if named else platform.machine()


def board() -> Row:
    """The current GPU and this build, as the meter's records give them."""
    with warnings.catch_warnings(), tj.region() as nothing:
        warnings.simplefilter("ignore", tj.UntrustedWarning)  # of a region too short to resolve
    return dict(nothing.result.record["environment"])


def finding(label: str, evidence: str = "measured", **figures: Any) -> Row:
    return {"evidence": evidence, "workload": "bench", "label": label, **figures}


class Findings:
    """Saves after each row if there is a file. The conditions go into the environment."""

    def __init__(self, file: str | None, packages: Iterable[str] = (), **conditions: Any) -> None:
        self._file = file and Path(file).absolute()
        self._rows: list[Row] = []
        versions = {name: importlib.metadata.version(name) for name in packages}
        self._environment = {
            "version": tj.__version__,
            "commit": checkout(),
            "date": f"{datetime.datetime.now(datetime.timezone.utc):%Y-%m-%dT%H:%M:%SZ}",
            "cpu": processor(),
            **conditions,
            "frameworks": {"python": platform.python_version(), **versions},
        }
        self.keep()  # a file that cannot be written fails before the work

    def add(self, label: str, evidence: str = "measured", **figures: Any) -> None:
        self.keep(finding(label, evidence, **figures))

    def keep(self, *rows: Row) -> None:
        """For rows that are whole already, such as the meter's."""
        self._rows += rows
        if self._file:
            record = {"schema": 1, "environment": self._environment, "rows": self._rows}
            tj.Comparison(record).save(self._file)
