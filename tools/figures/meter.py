"""The tables of how right the meter is, and of how the counter behaves."""

import re

from .cells import amount, signed
from .records import Results
from .regions import Table, figure

TARGETS = {
    "range": "Calls of a few microseconds and of 1 s are each measured in 15 s",
    "overhead": "Metering slows a launch-bound loop by under 1%",
    "repeat": "Ten repeats at 8192³ have an SD under 1%",
    "quick": "At the power cap, `quick` gives ±2% in 4 s, and 90% of its intervals cover a "
    "measurement of 8 s",
    "verdicts": "Of 20 comparisons with itself, at most one differs and two are inconclusive; 3% "
    "of extra work is found in 9 of 10",
}


@figure
def meter_error(results: Results) -> Table:
    lines = []
    for _, row in results.rows_in("meter/*-error", label="error"):
        plain = row["plain_percent_off"]
        errors = (signed(percent / 100) for percent in (row["percent_off"], min(plain), max(plain)))
        lines.append([amount(row["seconds"], "s"), *errors, str(len(plain))])
    headings = ["Work", "The meter", "Reading before and after: least", "Most", "Tries"]
    return Table(headings, lines, labels=0)


@figure
def meter_targets(results: Results) -> Table:
    lines = []
    for name, rule in TARGETS.items():
        for _, row in results.rows_in("meter/*-targets", label=name):
            # A finding repeats the rule's limits in brackets.
            found = re.sub(r" \(.*?\)", "", row["finding"]).replace(" -", " −")
            lines.append([f"`{name}`", rule, found, "met" if row["met"] else "missed"])
    return Table(["Target", "What must hold", "Measured", "Verdict"], lines, labels=4)


@figure
def doctor(results: Results) -> Table:
    lines = [
        [row["check"].capitalize(), row["finding"]]
        for _, row in results.rows_in("meter/*-doctor")
        if row["check"] in ("counter period", "read time", "polling", "known load")
    ]
    return Table(["Check", "Finding"], lines, labels=2)
