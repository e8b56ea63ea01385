"""The tables of convolutions."""

from statistics import geometric_mean

from .cells import cost, ratio
from .records import Results
from .regions import Table, figure
from .workloads import baseline_of


@figure
def convolutions(results: Results) -> Table:
    halves, narrow = results["conv/h200-fp16"], results["conv/h200-8-bit"]
    lines, shares = [], []
    for own in halves.rows(impl="own"):
        others = (narrow.row(shape=own["shape"], format=name) for name in ("int8", "e4m3"))
        energies = [row["net_joules"] / own["net_joules"] for row in others]
        shares.append([own["versus"]["net_joules_ratio"], *energies])
        lines.append([own["shape"], cost(own), cost(baseline_of(halves, own))])
    shares.append([geometric_mean(column) for column in zip(*shares, strict=True)])
    lines.append(["Geometric mean", "", ""])
    return Table(
        ["Layer", "Ours, FP16", "cuDNN", "Over cuDNN", "INT8 over FP16", "E4M3 over FP16"],
        ([*line, *(f"{x:.3f}" for x in row)] for line, row in zip(lines, shares, strict=True)),
    )


@figure
def cudnn_agreement(results: Results) -> str:
    suite, pytorch = results["conv/h200-fp16"], results["conv/h200-pytorch"]
    shares = []
    for baseline in suite.rows(impl="cudnn"):
        theirs = pytorch.row(label=baseline["shape"])
        shares.append(baseline["net_joules"] * theirs["per"]["calls"] / theirs["net_joules"])
    return f"{min(shares):.3f} to {max(shares):.3f}"


@figure
def resnet(results: Results) -> Table:
    sides = {"compiled": "`torch.compile`", "converted": "Converted, and not compiled"}
    record = results["conv/h200-resnet50"]
    rows = {title: record.row(label=side) for side, title in sides.items()}
    lines = [[title, cost(row, "joules"), ratio(row, "joules")] for title, row in rows.items()]
    return Table(["ResNet-50", "Cost, gross", "Energy ratio"], lines)
