"""The marked regions of a page, and the functions that fill them."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .records import FigureError, Record, Results

# A mark straight after a backtick is only being quoted.
OPENING = re.compile(r"(?<!`)<!-- figure: (?P<name>[\w-]+) -->")
REGION = re.compile(rf"{OPENING.pattern}(?:(?!<!-- figure:).)*?<!-- end -->", re.DOTALL)


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    lines: Iterable[Sequence[str]]
    labels: int = 1  # the first columns, which are set to the left
    cited: bool = True

    def markdown(self) -> str:
        lines = [*self.lines]
        if not lines or any(len(line) != len(self.headings) for line in lines):
            raise FigureError("a table needs lines, each with a cell for every heading")
        rule = "|" + "---|" * self.labels + "--:|" * (len(self.headings) - self.labels)
        first, *rest = (f"| {' | '.join(line)} |" for line in [self.headings, *lines])
        return "\n".join([first, rule, *rest])


Figure = Callable[[Results], Table | str]
FIGURES: dict[str, Figure] = {}


def figure(function: Figure) -> Figure:
    """Makes the function fill the region of its name. Text, unlike a table, stays in its line."""
    FIGURES[function.__name__.replace("_", "-")] = function
    return function


def citation(records: Iterable[Record], page: Path) -> str:
    links = defaultdict(list)
    for record in records:
        path = os.path.relpath(record.path, page.parent)
        links[record.conditions()].append(f"[{record.path.name}]({path})")
    sources = (f"{', '.join(names)} ({conditions})" for conditions, names in links.items())
    return f"From {'; '.join(sources)}."


def contents(name: str, page: Path, program: Path) -> str:
    if name not in FIGURES:
        raise FigureError("no function in tools/figures has that name")
    results = Results(program)
    made = FIGURES[name](results)
    if isinstance(made, str):
        return made
    table = made.markdown()
    source = f"{citation(results.opened.values(), page)}\n\n" if made.cited else ""
    return f"\n\n{table}\n\n{source}"


def filled(text: str, page: Path, program: Path) -> str:
    if len(OPENING.findall(text)) != len(REGION.findall(text)):
        raise FigureError(f"{page.name}: a figure lacks its <!-- end -->")

    def region(found: re.Match[str]) -> str:
        name = found["name"]
        try:
            return f"<!-- figure: {name} -->{contents(name, page, program)}<!-- end -->"
        except FigureError as error:
            raise FigureError(f"{page.name}: {name}: {error}") from error
        except KeyError as error:
            raise FigureError(f"{page.name}: {name}: a row lacks {error}") from error

    return REGION.sub(region, text)
