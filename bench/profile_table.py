"""Holds tj.profile to its targets on real models, and exits 1 if one is missed.

    python bench/profile_table.py [MODEL...] [--plant MODEL] [--save FILE]

With no model named, it profiles them all, and plants in all but tiny_decode. A planted operator's
joules in the profile are compared with what it adds to the step, which tj.compare measures, and
with the share that its time alone would give it.
"""

import argparse
import gc
import sys
from typing import Any

import torch
from profile_models import MODELS, Step

import tensorjoule as tj

MOST_UNEXPLAINED = 0.05
MOST_PLANT_ERROR = 0.10
MOST_SECONDS = 60
PLANTED = ["decode", "compiled", "compiled_batch", "vit", "resnet", "prefill"]
PLANT_BUDGET = 12  # seconds; the plants are long enough to be replayed alone
PLANT_SHARE = 0.2  # of the step's time, each; less would drown in the noise of a difference


class Plant(torch.nn.Module):
    """One operator, repeated to fill about `seconds`. A profile finds it by this class's name."""

    def __init__(self, work: Step, seconds: float) -> None:
        super().__init__()
        self.work = work
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        work()
        start.record()
        work()
        end.record()
        end.synchronize()
        self.count = max(round(1e3 * seconds / start.elapsed_time(end)), 1)

    def forward(self) -> None:
        for _ in range(self.count):
            self.work()


class Arithmetic(Plant):
    def __init__(self, seconds: float) -> None:
        a, b = torch.randn(2, 5120, 5120, dtype=torch.float16, device="cuda")
        super().__init__(lambda: a @ b, seconds)


class Memory(Plant):
    def __init__(self, seconds: float) -> None:
        x = torch.randn(150_000_000, dtype=torch.float16, device="cuda")
        super().__init__(lambda: x * 1.5, seconds)


def plant_row(name: str, step: Step, step_seconds: float) -> Any:
    """Takes each plant away from the step in turn, and then profiles it with both."""
    plants = {kind.__name__: kind(PLANT_SHARE * step_seconds) for kind in (Arithmetic, Memory)}

    def without(absent: str) -> Step:
        return lambda: [step(), *(plant() for key, plant in plants.items() if key != absent)]

    # A small difference of two steps needs long trials, after the power controller has settled.
    sides = {key: without(key) for key in ("both", *plants)}
    contest = tj.compare(sides, protocol="thorough", seconds=2.2)
    # The profile comes second, since its tracer may slow all later launches.
    where = tj.profile(sides["both"], label=f"{name} with plants", seconds=PLANT_BUDGET)
    parts = {part["name"]: part for part in where.by("module")}
    row: dict[str, Any] = where.row | {"plants": []}
    for key in plants:
        added = contest[0].net_joules - contest[key].net_joules
        by_time = where.net_joules * parts[key]["seconds"] / where.seconds
        row["plants"].append(
            {
                "name": key.lower(),
                "added_net_joules": added,
                "with_and_without": [contest[0].to_dict(), contest[key].to_dict()],
                "error": parts[key]["net_joules"] / added - 1,
                "error_by_time": by_time / added - 1,
            }
        )
    return row


def met_targets(rows: list[Any]) -> bool:
    """Prints the table."""
    verdicts = []

    def judged(text: str, met: bool) -> None:
        verdicts.append(met)
        print(text + ("" if met else "  MISSED"))

    print(f"\n{'step':22}{'ms':>8}{'W':>6}{'net J':>8}{'unexplained':>13}{'took':>8}")
    for row in rows:
        share, took = row["unexplained_share"], row["profile_seconds"]
        judged(
            f"{row['label']:22}{1e3 * row['seconds']:8.2f}{row['joules'] / row['seconds']:6.0f}"
            f"{row['net_joules']:8.3f}{share:+13.1%}{took:6.1f} s",
            abs(share) <= MOST_UNEXPLAINED and took <= MOST_SECONDS,
        )
    print(f"\n{'planted':34}{'adds net J':>11}{'profile':>9}{'by time':>9}")
    for row in rows:
        for plant in row.get("plants", []):
            error, by_time = plant["error"], plant["error_by_time"]
            judged(
                f"{row['label'] + ': ' + plant['name']:34}{plant['added_net_joules']:11.3f}"
                f"{error:+9.1%}{by_time:+9.1%}",
                abs(error) <= MOST_PLANT_ERROR and abs(error) < abs(by_time),
            )
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"of {', '.join(MODELS)}")
    parser.add_argument("--plant", action="append", choices=MODELS, help="plant in this model")
    parser.add_argument("--seconds", type=float, default=50, help="each profile's budget")
    parser.add_argument("--save", metavar="FILE", help="the record, written after each row")
    parser.add_argument("--verbose", action="store_true", help="print each profile")
    options = parser.parse_args()
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"unknown models: {', '.join(sorted(unknown))}")
    if not options.models and not options.plant:
        options.models, options.plant = list(MODELS), PLANTED

    rows: list[Any] = []

    def keep(row: Any, whole: tj.Measurement) -> None:
        rows.append(row)
        if options.save:
            tj.Comparison({**whole.record, "rows": rows}).save(options.save)

    for name in dict.fromkeys(options.models + (options.plant or [])):
        torch.manual_seed(0)
        torch.compiler.reset()  # or a second batch size would be compiled with dynamic shapes
        with torch.device("cuda"):
            step = MODELS[name]()
        step()  # which may compile
        if name in options.models:
            whole: tj.Measurement = tj.profile(step, label=name, seconds=options.seconds)
            keep(whole.row, whole)
        else:
            whole = tj.measure(step, protocol="quick")
        if options.verbose:
            print(whole, end="\n\n", flush=True)
        if name in (options.plant or []):
            keep(plant_row(name, step, whole.seconds), whole)
        del step
        gc.collect()
    return 0 if met_targets(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
