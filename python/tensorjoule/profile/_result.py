"""What a profile gives."""

from __future__ import annotations

import html
import json
import os
from typing import Literal

from .. import _native
from .._arguments import file_name, public, text, whole
from .._errors import BadInputError
from .._results import Json, Measurement

_SHOWN_PARTS = 30
_ALL_LEVELS = 2**31


class Parts(list[Json]):
    """Flat rows that add up to the step. It prints as a table, and `pandas.DataFrame` takes it."""

    def to_dicts(self) -> list[Json]:
        return list(self)

    def __repr__(self) -> str:
        return _native.profile_table(json.dumps(self), _SHOWN_PARTS).rstrip()


class Profile(Measurement):
    """What one step costs, and where that goes. docs/reference/keys.md lists the parts' keys."""

    def __init__(self, record: Json, events: list[Json] | None = None) -> None:
        super().__init__(record)
        self._events = events

    @public
    def by(
        self, view: Literal["operator", "type", "module", "kernel"], *, depth: int | None = None
    ) -> Parts:
        """The parts, dearest first, and then the idle gaps and the unexplained remainder.

        An operator's shapes set it apart, and a type is all operators of one name. A module counts
        without its children, but for those more than `depth` levels below the model.
        """
        if depth is not None and view != "module":
            raise BadInputError('depth goes only with by("module")')
        levels = _ALL_LEVELS if depth is None else whole(depth, "depth", 0, _ALL_LEVELS)
        return Parts(
            json.loads(_native.profile_parts(json.dumps(self.row), text(view, "view"), levels))
        )

    def to_dicts(self) -> list[Json]:
        """A flat row for each operator, for the idle gaps and for the remainder."""
        return self.by("operator").to_dicts()

    @property
    def unexplained_share(self) -> float | None:
        """Of the net joules; negative if the parts exceed them. None if there are none."""
        return self.row.get("unexplained_share")

    @property
    def advice(self) -> list[Json]:
        """Up to three changes, each with its modelled `saved_joules` and `saved_seconds`."""
        return list(self.row["advice"])

    @property
    def notes(self) -> list[str]:
        """They name, among other things, all that could not be replayed or traced."""
        return list(self.row["notes"])

    @public
    def trace(self, path: str | os.PathLike[str]) -> None:
        """Writes one step's modules, operators, kernels and power, for ui.perfetto.dev."""
        if not self._events:
            raise BadInputError("this profile has no trace of kernels; its notes say why")
        _native.save_text(json.dumps({"traceEvents": self._events}), file_name(path))

    def __repr__(self) -> str:
        return _native.profile_text(json.dumps(self.row)).rstrip()

    def _repr_html_(self) -> str:
        """The page, in a frame that keeps its style and the notebook's apart."""
        page = html.escape(_native.report_page(json.dumps(self.record)))
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 40rem; border: 0"></iframe>'
