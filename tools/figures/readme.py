"""The README's headlines."""

import gemm_targets

from .cells import amount, cost
from .records import Record, Results, Row
from .regions import Table, figure
from .workloads import SQUARE, baseline_of, in_study, llama_step

STEPS = {
    "decode-1": "decoding in `w4a16`",
    "prefill": "prefill in `fp8`",
    "training": "training in `fp8`",
}
FORMATS = {
    "fp64-split": "FP64",
    "fp32-split": "FP32",
    "fp16": "FP16",
    "e4m3": "FP8",
    "int8": "INT8",
    "b1": "1-bit",
}


@figure
def saving(results: Results) -> str:
    record = results["eager/h200-cheaper-model"]
    plain, ours = (record.row(label=side) for side in ("bf16", "fp8"))
    before, after = (amount(row["joules"], "J") for row in (plain, ours))
    saved = 1 - ours["versus"]["joules_ratio"]
    return f"from {before} to {after} on an {record.card}, which is **{saved:.0%} less**"


def line(results: Results, work: str, record: Record, own: Row, baseline: Row | None) -> list[str]:
    share = f"{own['versus']['net_joules_ratio']:.2f}×" if baseline else ""
    theirs = in_study(results, own) if "format" in own and not own.get("sparse") else None
    return [work, record.card, cost(own), cost(baseline), share, cost(theirs)]


def worst_of(results: Results, case: str, title: str) -> list[str]:
    """The shape at which we do worst on any card, but for those whose trials were too short."""
    pairs = results.rows_in(f"gemm-targets/*/{case}", impl="own")
    pairs = [(record, row) for record, row in pairs if not gemm_targets.is_rough(row)]
    record, own = max(pairs, key=lambda pair: pair[1]["versus"]["net_joules_ratio"])
    verdict = "**We lose:** " if own["versus"]["net_joules_ratio"] > 1 else ""
    return line(
        results, f"{verdict}{title} ({own['shape']})", record, own, baseline_of(record, own)
    )


@figure
def headline(results: Results) -> Table:
    lines = []
    for step, title in STEPS.items():
        record, plain, _, own = llama_step(results, step)
        lines.append(line(results, f"Llama-8B layers, {title}", record, own, plain))

    record = results["conv/h200-resnet50"]
    own, compiled = (record.row(label=side) for side in ("converted", "compiled"))
    lines.append(line(results, "ResNet-50 inference in FP16", record, own, compiled))

    record = results["h100"]
    for name, title in FORMATS.items():
        own = record.row(workload="gemm", shape=SQUARE, format=name, impl="own", sparse=None)
        lines.append(line(results, f"8192³, {title}", record, own, baseline_of(record, own)))
    own = record.row(workload="gemm", format="fp16", impl="own", sparse=True)
    lines.append(
        line(results, "8192³, FP16 with 2:4 weights", record, own, baseline_of(record, own))
    )
    for batch, title in {60000: "one batch", 16: "batches of 16"}.items():
        own = record.row(workload="mlp", batch=batch, impl="own")
        lines.append(
            line(results, f"INT8 MNIST pass, {title}", record, own, baseline_of(record, own))
        )

    lines.append(worst_of(results, "random-fp16", "the worst random FP16 shape"))
    lines.append(worst_of(results, "narrow-rows", "`w4a16` on many rows"))
    record = results["gemm-targets/h200/batched"]
    own, bmm = (record.row(label=side) for side in ("own", "torch.bmm"))
    lines.append(line(results, "**We lose:** a batch of products with a K of 64", record, own, bmm))
    headings = ["Work", "Card", "tensorjoule", "Baseline", "Energy ratio", "A100 study"]
    return Table(headings, lines, labels=2, cited=False)
