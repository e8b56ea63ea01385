"""The tables of what tracking costs, and of how right its totals are."""

import statistics

from .cells import amount, percent, signed
from .records import Record, Results, Row
from .regions import Table, figure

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
def span_cost(results: Results) -> Table:
    records = results.matching("track/*")
    lines = [
        [title, *(amount(record.row(label=label)["host_seconds"], "s") for record in records)]
        for label, title in {"a span": "An empty span", "latest()": "`latest()`"}.items()
    ]
    hosts = (f"The {record.card}'s host" for record in records)
    return Table(["From Python", *hosts], lines, cited=False)


@figure
def slowdown(results: Results) -> Table:
    def median(row: Row) -> str:
        rounds = row["slowdowns"]
        spread = f"{percent(min(rounds))} to {percent(max(rounds))}"
        return f"{percent(statistics.median(rounds))} ({spread})"

    def added(row: Row) -> str:
        return f"{amount(row['added_seconds'], 's')} on {amount(row['seconds'], 's')}"

    records = results.matching("track/*")
    lines = [
        [title, *(median(record.row(label=label)) for record in records)]
        for label, title in LOOPS.items()
    ]
    title = "The host is the limit; spans alone, on every other step"
    lines.append([title, *(added(record.row(label="bound by the host")) for record in records)])
    return Table(["Loop of 1 ms steps", *(record.card for record in records)], lines, cited=False)


@figure
def tracked_totals(results: Results) -> Table:
    def error(record: Record, label: str) -> str:
        span, call = (record.row(label=label, workload=kind) for kind in ("span", "callable"))
        watts = span["joules"] / span["seconds"]
        return f"{signed(span['joules'] / call['joules'] - 1)} at {watts:.0f} W"

    records = results.matching("track/*")
    lines = [[title, *(error(each, label) for each in records)] for label, title in WORK.items()]
    return Table(["3 s of spans", *(record.card for record in records)], lines)
