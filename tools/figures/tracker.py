"""The tables of what tracking costs, and of how right its totals are."""

import statistics

from .cells import amount, signed
from .records import Results
from .regions import Table, figure

RECORD = "track/h100"
LOOPS = {
    "queued ahead": "Steps are queued ahead of the GPU",
    "waited for in the span": "The host waits for each step, inside its span",
    "waited for after the span": "The host waits for each step, after its span",
}
WORK = {
    "copies": "1 ms of copies",
    "products": "1 ms of products",
    "ResNet-18 training": "ResNet-18 training steps",
}


@figure
def span_cost(results: Results) -> str:
    span, latest = (
        amount(results[RECORD].row(label=label)["host_seconds"], "s")
        for label in ("a span", "latest()")
    )
    return f"From Python, an empty span takes {span} and `latest()` {latest}"


@figure
def slowdown(results: Results) -> Table:
    record, lines = results[RECORD], []
    for label, title in LOOPS.items():
        rounds = record.row(label=label)["slowdowns"]
        spread = f"{min(rounds):.2%} to {max(rounds):.2%}"
        lines.append([title, f"{statistics.median(rounds):.2%}", spread])
    row = record.row(label="bound by the host")
    title = "The host is the limit; spans alone, on every other step"
    lines.append([title, f"{row['added_seconds'] / row['seconds']:.2%}", ""])
    return Table(["Loop of 1 ms steps", "Median slowdown", "Rounds"], lines, cited=False)


@figure
def tracked_totals(results: Results) -> Table:
    lines = []
    for label, title in WORK.items():
        span, call = (
            results[RECORD].row(label=label, workload=kind) for kind in ("span", "callable")
        )
        watts = span["joules"] / span["seconds"]
        lines.append([title, f"{watts:.0f} W", signed(span["joules"] / call["joules"] - 1)])
    return Table(["3 s of spans", "Power", "Joules, against `measure`"], lines)
