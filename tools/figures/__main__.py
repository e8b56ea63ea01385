"""Rewrites the manual's figures from the records. With --check, exits 1 if any is stale."""

import argparse
import difflib
import sys
from pathlib import Path

from . import (  # noqa: F401 - they register their figures
    ROOT,
    conv,
    host,
    instructions,
    meter,
    peers,
    profiles,
    readme,
    sparse,
    tracker,
    training,
    workloads,
)
from .records import FigureError
from .regions import FIGURES, REGION, filled


def pages_after(program: Path) -> dict[Path, tuple[str, str]]:
    """Each page as it is, and as it should be."""
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    texts = {page: page.read_text(encoding="utf-8") for page in pages}
    shown = {region["name"] for text in texts.values() for region in REGION.finditer(text)}
    if unused := FIGURES.keys() - shown:
        raise FigureError(f"no page has a region for {', '.join(sorted(unused))}")
    return {page: (text, filled(text, page, program)) for page, text in texts.items()}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.figures", description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "tensorjoule")
    options = parser.parse_args()
    try:
        pages = pages_after(options.program)
    except FigureError as error:
        print(error, file=sys.stderr)
        return 2

    stale = {page: (old, new) for page, (old, new) in pages.items() if old != new}
    for page, (old, new) in stale.items():
        name = page.relative_to(ROOT)
        if options.check:
            print(
                *difflib.unified_diff(old.split("\n"), new.split("\n"), n=0, lineterm=""), sep="\n"
            )
            print(f"{name} differs from the records; run `make figures`")
        else:
            page.write_text(new, encoding="utf-8")
            print(f"Rewrote {name}.")
    if not stale:
        print("The figures follow the records.")
    return int(options.check and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
