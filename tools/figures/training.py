"""The tables of training the network."""

import statistics

from .cells import amount, number, percent, ranged, whole
from .records import Results, Row
from .regions import Table, figure

ACCURACIES = ("test_accuracy", "int8_test_accuracy")


@figure
def training(results: Results) -> Table:
    def line(row: Row) -> list[str]:
        reached = "joules_to_target" in row
        return [
            f"`{row['precision']}`",
            amount(row["seconds"], "s"),
            ranged(row, "joules"),
            number(row["net_joules"]),
            percent(row["test_accuracy"]),
            percent(row["int8_test_accuracy"]),
            whole(row if reached else None, "epochs_to_target"),
            whole(row if reached else None, "joules_to_target"),
        ]

    headings = ["Precision", "Epoch", "Gross J", "Net J", "Accuracy", "In INT8"]
    rows = results["h200"].rows(workload="train")
    return Table([*headings, "Epochs to 98%", "Gross J to 98%"], map(line, rows))


@figure
def seeds(results: Results) -> Table:
    mnist, fashion = results["training/seeds"], results["training/fashion"]
    lines = []
    for precision in dict.fromkeys(row["precision"] for row in mnist.rows()):
        runs = mnist.rows(precision=precision)
        means = (percent(statistics.mean(run[key] for run in runs)) for key in ACCURACIES)
        epochs = ", ".join(whole(run, "epochs_to_target") for run in runs)
        harder = (percent(fashion.row(precision=precision)[key]) for key in ACCURACIES)
        lines.append([f"`{precision}`", *means, epochs, *harder])
    headings = ["Precision", "MNIST", "In INT8", "Epochs to 98%, by seed"]
    return Table([*headings, "Fashion-MNIST", "In INT8"], lines)


@figure
def seed_range(results: Results) -> str:
    accuracies = [row["test_accuracy"] for row in results["training/seeds"].rows()]
    return f"between {percent(min(accuracies))} and {percent(max(accuracies))}"


@figure
def training_batches(results: Results) -> Table:
    lines = [
        [
            whole(row, "batch"),
            f"`{row['precision']}`",
            amount(row["seconds"], "s"),
            ranged(row, "joules"),
            number(row["net_joules"]),
        ]
        for _, row in results.rows_in("training/batch-*")
    ]
    return Table(["Batch", "Precision", "Epoch", "Gross J", "Net J"], lines, labels=2)


@figure
def safeguards(results: Results) -> Table:
    cases = [
        ("Loss scaling", "", "seeds", "no-loss-scaling"),
        ("Master weights", "", "seeds", "no-master-weights"),
        ("Master weights", ", `--rate 0.001`", "low-rate", "low-rate-no-master-weights"),
    ]
    lines = []
    for safeguard, flags, on, off in cases:
        for without in results[f"training/{off}"].rows():
            pair = (results[f"training/{on}"].row(precision=without["precision"], seed=1), without)
            shares = [row["gradient_underflow"] for row in pair if safeguard == "Loss scaling"]
            underflows = [f"{share:.1%}" for share in shares] or ["", ""]
            accuracies = (percent(row["test_accuracy"]) for row in pair)
            lines.append([safeguard, f"`{without['precision']}`{flags}", *accuracies, *underflows])
    headings = ["Switched off", "Run", "Accuracy with", "Without", "Underflow with", "Without"]
    return Table(headings, lines, labels=2)
