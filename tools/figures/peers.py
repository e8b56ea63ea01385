"""The tables that set other tools beside ours."""

from .cells import amount, number, whole
from .records import Results, Row
from .regions import Table, figure

COSTS = ("seconds", "joules", "net_joules")
HOST_PAIRS = {
    "`tj.linear`, `w4a16`": ("tj.linear, w4a16", "F.linear"),
    "`tj.linear`, `fp8`": ("tj.linear, fp8", "F.linear"),
    "A layer converted to `w4a16`": ("nn.Linear converted to w4a16", "nn.Linear"),
    "`tj.gemm`": ("tj.gemm", "torch.matmul"),
    "A bound `tj.Gemm`": ("tj.Gemm, bound", "torch.matmul"),
}
ZEUS_WINDOWS = {
    "Zeus, one window around 200 steps": "Zeus, long",
    "Zeus, a window for each of 50 steps": "Zeus, short",
    "The same, with `approx_instant_energy`": "Zeus, short, by instant power",
}
SPANS = {
    "`tj.track`, one span around the same 200 steps": "long span",
    "`tj.track`, a span for each of 50 steps": "short span",
}


def costs(row: Row) -> list[str]:
    return [amount(row[key], unit) for key, unit in zip(COSTS, "sJJ", strict=True)]


@figure
def triton(results: Results) -> Table:
    rows = results["peers/h100-triton"].rows()
    return Table(
        ["Batch", "Time", "Gross", "Net"], [[whole(row, "batch"), *costs(row)] for row in rows]
    )


@figure
def pytorch_training(results: Results) -> Table:
    record = results["peers/h100-pytorch-training"]
    ours, theirs = (record.row(label=side) for side in ("tensorjoule", "PyTorch"))
    lines = [[row["label"], *costs(row)] for row in (ours, theirs)]
    lines.append(["Ratio", *(f"{ours[key] / theirs[key]:.2f}×" for key in COSTS)])
    return Table(["Side", "Time", "Gross", "Net"], lines)


@figure
def host_time(results: Results) -> Table:
    def microseconds(label: str) -> str:
        return number(1e6 * results["eager/h100-host-time"].row(label=label)["host_seconds"])

    lines = [
        [title, f"`{theirs}`", microseconds(ours), microseconds(theirs)]
        for title, (ours, theirs) in HOST_PAIRS.items()
    ]
    return Table(["Our call", "PyTorch's, in BF16", "Ours, µs", "PyTorch's, µs"], lines, labels=2)


@figure
def zeus(results: Results) -> Table:
    record = results["peers/h100-zeus"]
    lines = [["`tj.measure`", number(record.row(label="step")["joules"]), ""]]
    for title, label in SPANS.items():
        row = record.row(label=label)
        lines.append([title, number(row["joules"] / row["per"]["steps"]), ""])
    for title, label in ZEUS_WINDOWS.items():
        row = record.row(label=label)
        each = row["joules_by_window"]
        spread = f"{min(each):.1f} to {max(each):.1f}" if len(each) > 1 else ""
        lines.append([title, number(row["joules"]), spread])
    return Table(["Method", "Mean joules a step", "Single windows"], lines)


@figure
def zeus_host_time(results: Results) -> str:
    window, span = (
        amount(results["peers/h100-zeus"].row(label=f"An empty {kind}")["host_seconds"], "s")
        for kind in ("window", "span")
    )
    return f"An empty window of Zeus's takes the host {window}, and an empty span {span}"
