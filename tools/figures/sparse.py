"""The tables of products and networks with 2:4 weights."""

from .cells import cost, percent, ratio
from .records import Results
from .regions import Table, figure
from .workloads import baseline_of


@figure
def sparse_products(results: Results) -> Table:
    lines = []
    for record in [*results.reports(), *results.matching("sparse/*-layer")]:
        for own in record.rows(workload="gemm", sparse=True, impl="own"):
            costs = [cost(own), cost(baseline_of(record, own))]
            ratios = [ratio(own, "seconds"), ratio(own)]
            lines.append([own["shape"], f"`{own['format']}`", record.card, *costs, *ratios])
    headings = ["Shape", "Format", "Card", "Ours", "cuSPARSELt", "Time ratio", "Energy ratio"]
    return Table(headings, lines, labels=3)


@figure
def sparse_network(results: Results) -> Table:
    passes = results["sparse/h100-network"]
    sparse, dense = (passes.row(impl=impl) for impl in ("own", "dense"))
    training = results["sparse/h200-training"].row(workload="train")
    return Table(
        ["The network", "Test accuracy in INT8", "A pass in one batch", "Energy ratio"],
        [
            ["Dense", percent(training["dense_int8_test_accuracy"]), cost(dense), ""],
            ["Sparse", percent(training["int8_test_accuracy"]), cost(sparse), ratio(sparse)],
        ],
    )
