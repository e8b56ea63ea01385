#!/usr/bin/env python3
"""Measures our GEMMs where models spend their joules, and holds each figure to its target.

It measures the cases that are named, saves a record of each in FOLDER, and prints a table from all
the records there. The exit status is 1 if a target is missed, or a record is wrong or untrusted.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor

Row = dict[str, Any]

LARGE_LAYER, SMALL_LAYER = "28672x4096", "4096x4096"
BAD_INPUT = 2


def layers_at(*rows: int) -> str:
    return " ".join(f"{m}x{layer}" for m in rows for layer in (LARGE_LAYER, SMALL_LAYER))


# The arguments of `tensorjoule gemm`.
COMMAND_CASES = {
    "decode-bf16": "--layers {rows} --format bf16",
    "decode-fp16": "--layers {rows} --format fp16",
    "random-fp16": "--random 30 --format fp16",
    "random-int8": "--random 30 --format int8",
    "narrow": f"{layers_at(1, 16)} --recipe w4a16,mxfp4,mxfp6,w8a16",
    "narrow-rows": f"{layers_at(64, 256, 2048)} --recipe w4a16",
    "block-scales": "8192 4096x7168x2048 --scales block --impl own",
}
TORCH_CASES = ("grouped", "batched")
CASES = (*COMMAND_CASES, *TORCH_CASES)

# As the command and tj.compare both take them.
PROTOCOLS: dict[str, dict[str, Any]] = {
    "shortest": {"protocol": "quick", "trials": 2, "seconds": 0.2},
    "short": {"protocol": "quick", "trials": 2, "seconds": 1.1},  # a swing of the power cap
    "quick": {"protocol": "quick"},
    "standard": {},
}


@dataclass(frozen=True)
class Target:
    """A limit on the worst of a case's rows, or on their geometric mean."""

    case: str
    title: str
    must: float
    aim: float | None = None
    mean: bool = False
    recipe: str = "plain"
    takes: Callable[[str], bool] = lambda shape: True
    versus: str = "versus"
    unit: str = "×"  # of net joules; or µs, or gross mJ

    def rows_in(self, record: Row) -> list[Row]:
        return [
            row
            for row in record["rows"]
            if row.get("impl", row.get("label")) == "own"
            and row.get("recipe", "plain") == self.recipe
            and self.takes(row.get("shape", ""))
            and (self.versus == "versus" or "scales" in row)
        ]

    def figure(self, row: Row) -> float | None:
        if self.unit == "×":
            ratio: float | None = row.get(self.versus, {}).get("net_joules_ratio")
            return ratio
        key, scale = {"µs": ("seconds", 1e6), "mJ": ("joules", 1e3)}[self.unit]
        return row[key] * scale if key in row else None

    def text(self, value: float | None) -> str:
        if value is None:
            return ""
        return f"{value:.3f}×" if self.unit == "×" else f"{value:.3g} {self.unit}"


def mean_and_worst(case: str, title: str, mean: float, aim: float, worst: float) -> list[Target]:
    return [
        Target(case, f"{title}: mean", mean, aim, mean=True),
        Target(case, f"{title}: worst", worst),
    ]


def w4a16_on(layer: str, unit: str, must: float, aim: float | None = None) -> Target:
    title = f"`w4a16`, up to 16x{layer}"
    return Target(
        "narrow", title, must, aim, recipe="w4a16", takes=lambda s: s.endswith(layer), unit=unit
    )


def w4a16_at(title: str, must: float, aim: float, takes: Callable[[str], bool]) -> Target:
    return Target("narrow-rows", f"`w4a16`, {title}, to BF16", must, aim, False, "w4a16", takes)


TARGETS = [
    *mean_and_worst("decode-bf16", "BF16, few rows, cold", 1.00, 0.90, 1.05),
    *mean_and_worst("decode-fp16", "FP16, few rows, cold", 1.00, 0.90, 1.05),
    *mean_and_worst("random-fp16", "FP16, random shapes", 0.98, 0.93, 1.10),
    *mean_and_worst("random-int8", "INT8, random shapes", 0.98, 0.93, 1.10),
    w4a16_on(LARGE_LAYER, "µs", 26, 22),
    w4a16_on(LARGE_LAYER, "mJ", 17.5, 15),
    w4a16_on(SMALL_LAYER, "µs", 7.5, 5.5),
    w4a16_on(SMALL_LAYER, "mJ", 3.2),
    w4a16_at("64 rows", 0.75, 0.6, lambda shape: shape.startswith("64x")),
    w4a16_at("256 rows and more", 1.05, 0.95, lambda shape: not shape.startswith("64x")),
    Target("narrow", "`mxfp4`, up to 16 rows, to BF16", 0.52, 0.40, recipe="mxfp4"),
    Target("narrow", "`mxfp6`, up to 16 rows, to BF16", 0.62, 0.50, recipe="mxfp6"),
    Target("narrow", "`w8a16`, up to 16 rows, to BF16", 0.68, 0.55, recipe="w8a16"),
    Target("block-scales", "Block-scaled E4M3, to our unscaled", 1.02, 1.00, versus="versus_bare"),
    Target("grouped", "Grouped BF16, to `torch._grouped_mm`", 0.85, 0.75),
    Target("batched", "Batched BF16, to `torch.bmm`", 1.00, 0.90),
]


def measure_command(case: str, options: argparse.Namespace, path: Path) -> None:
    settings = PROTOCOLS[options.protocol]
    flags = [f"--{v}" if name == "protocol" else f"--{name}={v}" for name, v in settings.items()]
    arguments = COMMAND_CASES[case].format(rows=options.rows).split()
    command = [options.program, "gemm", *arguments, *flags, f"--seed={options.seed}", "--json"]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    # A wrong or untrusted row fails the command too, and belongs in the table.
    if not result.stdout:
        sys.exit(result.returncode or BAD_INPUT)
    path.write_text(result.stdout, encoding="utf-8")


def measure_beside_torch(case: str, options: argparse.Namespace, path: Path) -> None:
    import torch

    import tensorjoule as tj

    torch.manual_seed(options.seed)

    def drawn(*sizes: int) -> Tensor:
        return torch.randn(sizes, dtype=torch.bfloat16, device="cuda")

    contenders: dict[str, Callable[[], Tensor]]
    if case == "grouped":
        a, b = drawn(16384, 2048), drawn(64, 1536, 2048).mT
        cuts = sorted(torch.randint(len(a) + 1, (len(b) - 1,)).tolist())
        ends = torch.tensor([*cuts, len(a)], dtype=torch.int32, device=a.device)
        pairs = zip(a.tensor_split(cuts), b, strict=True)
        exact = torch.cat([rows.double() @ weights.double() for rows, weights in pairs])
        contenders = {
            "torch._grouped_mm": lambda: torch._grouped_mm(a, b, offs=ends),
            "own": lambda: tj.gemm(a, b, offsets=ends),
        }
    else:
        a, b = drawn(512, 1024, 64), drawn(512, 1024, 64).mT
        exact = a.double() @ b.double()
        contenders = {"torch.bmm": lambda: torch.bmm(a, b), "own": lambda: tj.gemm(a, b)}

    # Half a unit in BF16's last place, and what FP32 sums of this length lose near zero.
    for call in contenders.values():
        torch.testing.assert_close(call().double(), exact, rtol=2**-8, atol=0.01)
    settings = PROTOCOLS[options.protocol]
    tj.compare(contenders, stream=torch.cuda.current_stream(), **settings).save(path)


def is_rough(row: Row) -> bool:
    return any("at the power cap" in text for text in row.get("warnings", []))


def outcome(target: Target, record: Row) -> tuple[list[str], str]:
    """The cells that show what was measured, and the verdict."""
    rows = target.rows_in(record)
    figures = [figure for row in rows if (figure := target.figure(row)) is not None and figure > 0]
    if any(row.get("verified") is False for row in record["rows"]):
        return ["", "", ""], "WRONG"
    if record["environment"].get("incomplete") or not rows or len(figures) < len(rows):
        return ["", "", ""], "INCOMPLETE"

    summary = geometric_mean if target.mean else max
    value = summary(figures)
    where = f"{len(rows)} shapes" if target.mean else rows[figures.index(value)].get("shape", "")
    time = ""
    if target.unit == "×":
        time = target.text(summary([row[target.versus]["seconds_ratio"] for row in rows]))
    verdict = "MISSED" if value > target.must else "met"
    if target.aim is not None and value <= target.aim:
        verdict = "met, and the aim"
    if any(map(is_rough, rows)):
        verdict += " (rough)"
    if not all(row["trusted"] for row in record["rows"]):
        verdict = "UNTRUSTED"
    return [target.text(value), where, time], verdict


def table(records: dict[str, Row]) -> Iterator[tuple[list[str], str]]:
    for target in TARGETS:
        record = records.get(target.case)
        cells, verdict = outcome(target, record) if record else (["", "", ""], "not measured")
        yield [target.title, target.text(target.must), target.text(target.aim), *cells], verdict


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"all, or of {' '.join(CASES)}")
    parser.add_argument("--program", default="build/tensorjoule")
    parser.add_argument("--protocol", choices=PROTOCOLS, default="quick")
    parser.add_argument("--rows", default="1,16,32", help="of the decode cases")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.cases) - {"all", *CASES}:
        parser.error(f"no case is named {min(unknown)}; use all, or of {' '.join(CASES)}")
    return options


def main() -> int:
    options = parse_options()
    paths = {case: options.folder / f"{case}.json" for case in CASES}
    # In this order, since the command would find PyTorch's context on the card and distrust it.
    for case in (case for case in CASES if {case, "all"} & set(options.cases)):
        options.folder.mkdir(parents=True, exist_ok=True)
        (measure_beside_torch if case in TORCH_CASES else measure_command)(
            case, options, paths[case]
        )
    records = {case: json.loads(path.read_bytes()) for case, path in paths.items() if path.exists()}
    if not records:
        print(f"{options.folder} has no records; name the cases to measure", file=sys.stderr)
        return BAD_INPUT

    lines = list(table(records))
    print("| Case | Must reach | Aim for | Measured | At | Time | Verdict |")
    print("|---|--:|--:|--:|---|--:|---|")
    for cells, verdict in lines:
        print("|", " | ".join([*cells, verdict]), "|")
    cards = sorted({record["environment"]["gpu"] for record in records.values()})
    print(f"\nMeasured on {' and '.join(cards)}. Ratios are of net joules; millijoules are gross.")
    return int(any(verdict[0].isupper() for _, verdict in lines))


if __name__ == "__main__":
    sys.exit(main())
