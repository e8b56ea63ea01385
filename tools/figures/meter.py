"""The table of how the counter behaves."""

from .records import Results
from .regions import Table, figure


@figure
def doctor(results: Results) -> Table:
    lines = [
        [row["check"].capitalize(), row["finding"]]
        for record in results.matching("meter/*-doctor")
        for row in record.rows()
        if row["check"] in ("counter period", "read time", "polling", "known load")
    ]
    return Table(["Check", "Finding"], lines, labels=2)
