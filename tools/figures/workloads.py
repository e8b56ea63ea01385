"""The tables of models, products and networks."""

import gemm_targets

from .cells import amount, cost, number, ratio, whole
from .records import FigureError, Record, Results, Row
from .regions import Table, figure

SQUARE = "8192x8192x8192"
SPLIT = ("fp32", "fp64")
PUBLIC_GRID_STEPS = {4: 667, 16: 63_290}  # the leaderboard's best, in September 2026
LLAMA_STEPS = {
    "prefill": "Prefill of 4,096 tokens in `fp8`",
    "eager-prefill": "The same, with no side compiled",
    "training": "Forward and backward over 8,192 tokens in `fp8`",
    "decode-1": "Decoding at batch 1 in `w4a16`",
    "decode-16": "Decoding at batch 16 in `w4a16`",
}


def llama_step(results: Results, step: str) -> tuple[Record, Row, Row, Row]:
    """The record that has a step, and the step in BF16, under torchao and converted."""
    for record in results.matching("llama/*"):
        if ours := record.find(label=f"{step}, tensorjoule"):
            plain, peer = (record.row(label=f"{step}, {side}") for side in ("bf16", "torchao"))
            return record, plain, peer, ours
    raise FigureError(f"no record in results/llama has {step}")


def baseline_of(record: Record, row: Row) -> Row | None:
    if "versus" not in row:
        return None
    same_work = {key: row.get(key) for key in ("workload", "shape", "batch", "sparse")}
    return record.row(impl=row["versus"]["impl"], format=row["versus"]["format"], **same_work)


def in_study(results: Results, row: Row) -> Row | None:
    """What the A100 study measured for the same work, which every whole report quotes."""
    record = results.uncited("h100")
    same_work = {key: row.get(key) for key in ("workload", "shape", "batch")}
    stored = row["format"].removesuffix("-split")
    return record.find("literature", basis="measurement", format=stored, **same_work)


@figure
def llama(results: Results) -> Table:
    lines = []
    for step, title in LLAMA_STEPS.items():
        record, *sides = llama_step(results, step)
        costs = [cost(side, "joules") for side in sides]
        lines.append([title, record.card, *costs, ratio(sides[-1], "joules")])
    return Table(["Step", "Card", "BF16", "torchao", "Converted", "Energy ratio"], lines, labels=2)


@figure
def tokens(results: Results) -> Table:
    def line(row: Row) -> list[str]:
        each = amount(row["net_joules"] / row["per"]["tokens"], "J")
        return [row["label"].capitalize(), f"{row['joules'] / row['seconds']:.0f} W", each]

    rows = results["eager/h100-tokens"].rows()
    return Table(["Phase", "Power", "Net energy a token"], map(line, rows))


@figure
def emulation(results: Results) -> Table:
    lines = []
    for row in results["formats/h100-emulation"].rows():
        found = row["distances"]
        layer = f"{found['worst_layer']:.0e}".replace("e-0", "e-")
        others = (f"{found[key]:.4f}" for key in ("whole_model", "recipe_error"))
        lines.append([f"`{row['label']}`", layer, *others])
    return Table(["Recipe", "Worst layer", "Whole model", "The recipe's own error"], lines)


@figure
def square(results: Results) -> Table:
    lines = []
    for record in results.reports():
        for own in record.rows(workload="gemm", shape=SQUARE, impl="own", sparse=None):
            costs = [cost(own), cost(baseline_of(record, own))]
            ratios = [ratio(own, "seconds"), ratio(own)]
            lines.append([f"`{own['format']}`", record.card, *costs, *ratios])
    return Table(["Format", "Card", "Ours", "cuBLASLt", "Time ratio", "Energy ratio"], lines, 2)


@figure
def split_errors(results: Results) -> str:
    def error(name: str) -> str:
        value = results["h100"].row(workload="gemm", format=name)["relative_error"]
        return f"{value:.1e}".replace("e-0", "e-")

    return " and ".join(f"{error(f'{name}-split')} against {error(name)}" for name in SPLIT)


@figure
def mma_sync(results: Results) -> Table:
    rows = results["mma-sync/h100"].rows(impl="own")
    return Table(["Format", "Cost"], [[f"`{row['format']}`", cost(row)] for row in rows])


@figure
def hints(results: Results) -> Table:
    record, lines = results["hints/h100"], []
    for hinted in (row for row in record.rows() if "versus" in row):
        label = hinted["label"].removesuffix(", with the hint")
        lines.append([label, cost(record.row(label=label)), cost(hinted), ratio(hinted)])
    return Table(["Product", "Without a hint", "With one", "Energy ratio"], lines)


@figure
def floors(results: Results) -> Table:
    columns = {
        "Format": "Format",
        "Instruction": "Instruction (Its floor, measured)",
        "Floor time": "Time (Its floor, measured)",
        "Floor net energy": "Net (Its floor, measured)",
        "Our energy over it": "Net (Kernel over floor, measured)",
    }
    lines = results.reported(["h100"], "Distance from the floor at 8192³")
    ours = (line for line in lines if line["Kernel"] == "own")
    return Table([*columns], ([line[name] for name in columns.values()] for line in ours), labels=2)


@figure
def targets(results: Results) -> Table:
    lines = []
    for target in gemm_targets.TARGETS:
        for record in results.matching(f"gemm-targets/*/{target.case}"):
            if target.rows_in(record.json):
                (value, where, time), verdict = gemm_targets.outcome(target, record.json)
                limit = target.text(target.must)
                verdict = verdict.replace(", and the aim", "").lower()
                lines.append([target.title, record.card, where, value, time, limit, verdict])
    return Table(["Case", "Card", "At", "Measured", "Time", "Target", "Verdict"], lines, labels=3)


@figure
def network(results: Results) -> Table:
    lines = []
    for record in results.reports():
        for own in record.rows(workload="mlp", impl="own"):
            graph = record.find(workload="mlp", impl="graph", batch=own["batch"])
            costs = [cost(own, "joules"), amount(own["net_joules"], "J"), cost(graph, "joules")]
            lines.append([whole(own, "batch"), record.card, *costs])
    return Table(["Batch", "Card", "Ours, gross", "Net", "Baseline, gross"], lines, labels=2)


@figure
def study(results: Results) -> Table:
    lines = []
    for own in results["h100"].rows(impl="own", sparse=None):
        if theirs := in_study(results, own):
            work = f"8192³, `{theirs['format']}`"
            if own["workload"] == "mlp":
                work = f"The network, batch {own['batch']:,}"
            share = own["net_joules"] / theirs["net_joules"]
            lines.append([work, theirs["kernel"], cost(theirs), f"{share:.2f}×"])
    return Table(["Work", "The study's kernel", "On its A100", "Our energy over it"], lines, 2)


@figure
def grid(results: Results) -> Table:
    record, lines = results["h100"], []
    for first in record.rows("modelled", schedule="sa-cache"):
        work = f"The network, batch {first['batch']:,}" if "batch" in first else "8192³"
        nested = record.row("modelled", schedule="nested", batch=first.get("batch"))
        steps = [whole(first, "steps"), whole(nested, "steps"), whole(first, "lower_bound_steps")]
        lines.append([work, *steps])
    return Table(["Work", "`sa-cache`", "`nested`", "Lower bound"], lines, cited=False)


@figure
def grid_programs(results: Results) -> Table:
    lines = [
        [f"{size}³", whole(results.scored(f"product-{size}"), "steps"), f"{public:,}"]
        for size, public in PUBLIC_GRID_STEPS.items()
    ]
    return Table(["Product", "Steps", "Public record, September 2026"], lines, cited=False)


@figure
def format_errors(results: Results) -> Table:
    record, lines = results["formats/matmul"], []
    for row in record.rows("modelled"):
        if row.get("scale_rule") != "nvidia":
            other = record.find("modelled", format=row["format"], scale_rule="nvidia")
            errors = [
                f"{number(100 * each['relative_error'])}%" if each else "" for each in (row, other)
            ]
            lines.append([f"`{row['format']}`", *errors])
    return Table(["Format", "Error", "With `nvidia` scales"], lines)
