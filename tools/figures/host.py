"""The tables that need no GPU: accuracy, the predictor's scores and the host's costs."""

import statistics

from .records import Results, Row
from .regions import Table, figure

WAYS = ("From FP32", "From FP64", "To FP32")
PREDICTED = {"Time": "seconds_error", "Joules": "joules_error", "Net joules": "net_joules_error"}


@figure
def perplexity(results: Results) -> Table:
    lines = []
    for row in results["cpu/perplexity"].rows("modelled"):
        own, peer = row["perplexity"], row.get("torchao_perplexity")
        if peer is None:
            lines.append(["Unconverted", f"{own:.2f}", "", ""])
        else:
            lines.append([f"`{row['label']}`", f"{own:.2f}", f"{peer:.2f}", f"{own / peer:.3f}"])
    return Table(["Recipe", "tensorjoule", "torchao", "Ratio"], lines)


@figure
def predictor(results: Results) -> Table:
    sets = {"held-out": "H100, held out", "fit": "H100, fitted", "h200": "H200, random"}
    lines = []
    for name, title in sets.items():
        rows = results[f"predictor/{name}-score"].rows("modelled")
        errors = ([abs(row[key]) for row in rows] for key in PREDICTED.values())
        cells = (f"{statistics.median(each):.1%} ({max(each):.0%})" for each in errors)
        lines.append([title, str(len(rows)), *cells])
    return Table(["Shapes", "Count", *PREDICTED], lines)


@figure
def formats_speed(results: Results) -> Table:
    def both(row: Row) -> str:
        return f"{1e9 * row['cpu_seconds']:.2f} / {1e9 * row['peer_cpu_seconds']:.2f}"

    record = results["cpu/formats-speed"]
    lines = [
        [f"`{name}`", *(both(record.row(label=way, format=name)) for way in WAYS)]
        for name in (row["format"] for row in record.rows(label=WAYS[0]))
    ]
    return Table(["Format", *WAYS], lines)


@figure
def scaling(results: Results) -> Table:
    record, lines = results["cpu/scaling"], []
    for usual in record.rows(scale=1):
        rows = usual, record.row(label=usual["label"], scale=10)
        seconds = [f"{row['cpu_seconds']:.2f}" for row in rows]
        lines.append([usual["label"], *seconds, *(f"{row['peak_mib']:.0f}" for row in rows)])
    return Table(["Usual input", "CPU s", "At 10×", "MiB", "At 10×"], lines)
