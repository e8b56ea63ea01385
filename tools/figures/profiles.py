"""The tables of how well profiles add up, and of how rightly they price one operator."""

from .cells import amount, cost, signed
from .records import Results, Row
from .regions import Table, figure

STEPS = {
    "prefill": "Prefill of four Llama-8B layers, 4,096 tokens",
    "decode": "Eager decoding of Llama-8B",
    "tiny_decode": "Eager decoding of TinyLlama",
    "resnet": "A ResNet-50 training step",
    "vit": "ViT-B/16 on 128 images",
    "compiled": "Two compiled TinyLlama layers, one sequence",
    "compiled_batch": "Two compiled TinyLlama layers, four sequences",
}


@figure
def profiles(results: Results) -> Table:
    lines = [
        [
            title,
            record.card,
            cost(row),
            signed(row["unexplained_share"]),
            f"{row['profile_seconds']:.0f} s",
        ]
        for label, title in STEPS.items()
        for record, row in results.rows_in("profile/*", workload="profile", label=label)
    ]
    return Table(["Step", "Card", "Its cost", "Unexplained", "The profile took"], lines, labels=2)


def added(plant: Row) -> str:
    """With the interval of the ratio of the step without it to the step with it."""
    both, without = plant["with_and_without"]
    width = without["versus_net_joules_ratio_high"] - without["versus_net_joules_ratio_low"]
    doubt = width / 2 * both["net_joules"] / plant["added_net_joules"]
    return f"{amount(plant['added_net_joules'], 'J')} ± {doubt:.0%}"


def error_by_busy_time(row: Row, plant: Row) -> float:
    """Of a share that gives the idle gaps no net joules."""
    gaps = sum(part["seconds"] for part in row["parts"] if part["kind"] == "idle")
    return float((1 + plant["error_by_time"]) / (1 - gaps / row["seconds"]) - 1)


@figure
def plants(results: Results) -> Table:
    lines = [
        [
            title,
            record.card,
            plant["name"],
            added(plant),
            signed(plant["error"]),
            signed(plant["error_by_time"]),
            signed(error_by_busy_time(row, plant)),
        ]
        for label, title in STEPS.items()
        for record, row in results.rows_in("profile/*", label=f"{label} with plants")
        for plant in row["plants"]
    ]
    headings = ["Step", "Card", "The plant is bound by", "It adds", "The profile"]
    return Table([*headings, "A share by time", "By busy time"], lines, labels=3)
