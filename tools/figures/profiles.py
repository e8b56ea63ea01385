"""The table of how well profiles add up."""

from .cells import cost, signed
from .records import Results
from .regions import Table, figure

STEPS = {"decode": "Eager decoding of Llama-8B", "tiny_decode": "Eager decoding of TinyLlama"}


@figure
def profiles(results: Results) -> Table:
    lines = [
        [
            STEPS[row["label"]],
            cost(row),
            signed(row["unexplained_share"]),
            f"{row['profile_seconds']:.0f} s",
        ]
        for record in results.matching("profile/*")
        for row in record.rows(workload="profile")
    ]
    return Table(["Step", "Its cost", "Unexplained", "The profile took"], lines)
