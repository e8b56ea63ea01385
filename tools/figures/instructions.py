"""The tables of the probe."""

from .cells import number, ranged, whole
from .records import Record, Results, Row
from .regions import Table, figure

RATE, PRICE = "macs_per_cycle_per_sm", "picojoules_per_mac"
QUESTION = "question/wgmma/int8/dense"


def metered(record: Record, **keys: object) -> Row | None:
    """The first ordinary case on random operands that has a price."""
    rows = record.rows(workload="probe", fill="random", question=None, **keys)
    return next((row for row in rows if PRICE in row), None)


@figure
def instructions(results: Results) -> Table:
    record, lines = results["h100"], []
    for name in ("fp64", "tf32", "fp16", "bf16", "e4m3", "e5m2", "int8", "int4", "b1"):
        wide = f"wgmma/{name}/{{}}/shared/n256/acc1/w8/random"
        dense, sparse = (record.find(name=wide.format(kind)) for kind in ("dense", "sparse"))
        line = [f"`{name}`", whole(dense, RATE), ranged(dense, PRICE), ranged(sparse, PRICE)]
        for api in ("mma.sync", "wmma"):
            row = metered(record, api=api, format=name, sparse=False)
            mark = "†" if row and row["emulated"] else ""
            line += [whole(row, RATE) + mark, ranged(row, PRICE)]
        lines.append(line)
    return Table(["Format", "`wgmma`", "pJ", "Sparse pJ", "`mma.sync`", "pJ", "WMMA", "pJ"], lines)


@figure
def zeros(results: Results) -> Table:
    loops = {
        "FP32 FMA, without tensor cores": "fma/fp32/acc32/w8",
        "FP16 `wgmma`": "wgmma/fp16/dense/shared/n256/acc1/w8",
        "INT8 `wgmma`": "wgmma/int8/dense/shared/n256/acc1/w8",
    }
    lines = [
        [
            title,
            *(
                ranged(results["h100"].find(name=f"{loop}/{fill}"), PRICE)
                for fill in ("random", "zeros")
            ),
        ]
        for title, loop in loops.items()
    ]
    return Table(["Loop", "pJ on random values", "pJ on zeros"], lines, cited=False)


@figure
def memory(results: Results) -> Table:
    record, lines = results["h100"], []
    for row in record.rows(api="memory", fill="random"):
        rule = record.find("literature", level=row["level"]) if row["direction"] == "read" else None
        lines.append(
            [
                f"`{row['level']}/{row['direction']}`",
                number(row["bytes_per_second"] / 1e12),
                ranged(row, "picojoules_per_byte"),
                number(1e12 * rule["joules"] / rule["bytes"]) if rule else "",
            ]
        )
    return Table(["Case", "TB/s", "Net pJ a byte", "Dally (literature)"], lines, cited=False)


def rates(results: Results, corner: str, down: dict[str, str], across: dict[str, str]) -> Table:
    """MACs a cycle, of the cases whose names `down` gives once `across` has filled them in."""
    lines = [
        [
            title,
            *(
                whole(results["h100"].find(name=name.format(part)), RATE)
                for part in across.values()
            ),
        ]
        for title, name in down.items()
    ]
    return Table([corner, *across], lines, cited=False)


@figure
def wgmma_widths(results: Results) -> Table:
    places = {"A in shared memory": "shared", "A in registers": "registers"}
    down = {title: f"wgmma/int8/dense/{at}/n{{}}/acc1/w8/random" for title, at in places.items()}
    return rates(results, "N", down, {str(2**power): str(2**power) for power in range(3, 9)})


@figure
def wgmma_waiting(results: Results) -> Table:
    waits = {
        "`wait_group 0` after each instruction": "each",
        "`wait_group 0` after a batch of four": "batch",
        "`wait_group 1` after each instruction": "behind",
        "Only at the end": "last",
    }
    name = f"{QUESTION}/shared/n128/acc1"
    down = {title: f"{name}/wait-{wait}/{{}}/random" for title, wait in waits.items()}
    return rates(results, "Waiting", down, {"One warpgroup": "w4", "Two": "w8", "Three": "w12"})


@figure
def wgmma_order(results: Results) -> Table:
    name = f"{QUESTION}/registers/n8/acc4"
    down = {
        "All 16 in one group": f"{name}/{{}}w4/random",
        "Each in its own group": f"{name}/wait-last/{{}}w4/random",
    }
    return rates(
        results, "Groups", down, {"Accumulators take turns": "", "In runs of four": "runs/"}
    )


@figure
def wgmma_sums(results: Results) -> Table:
    def cases(n: int, loop: str) -> list[Row | None]:
        names = (f"{QUESTION}/shared/n{n}/acc{count}/{loop}/random" for count in (1, 2))
        return [results["h100"].find(name=name) for name in names]

    def cycles(n: int, loop: str) -> list[str]:
        return [number(64 * n * 32 / row[RATE]) if row else "" for row in cases(n, f"{loop}/w12")]

    plain = cases(128, "wait-last/w8")
    lines = [
        ["MACs a cycle", *(whole(row, RATE) for row in plain)],
        ["Net pJ a MAC", *(ranged(row, PRICE) for row in plain)],
        *([f"Cycles with additions, N = {n}", *cycles(n, "adds1")] for n in (32, 64, 128)),
        ["The same, if each reads two registers", *cycles(128, "adds2")],
    ]
    return Table(["Figure", "One accumulator", "Two, in turn"], lines, cited=False)


@figure
def registers(results: Results) -> Table:
    loops = {
        "Neighbours share an operand, which the reuse cache holds": ("fma/fp32/acc32", 2),
        "Each reads three registers of its own": ("question/fma/fp32/acc16/unshared", 3),
    }
    lines = []
    for title, (name, reads) in loops.items():
        rate = results["h100"].row(name=f"{name}/w8/random")[RATE]
        lines.append([title, number(rate), number(reads * rate)])
    return Table(["Loop of FP32 FMAs", "FMAs a cycle", "Register reads"], lines, cited=False)


@figure
def toggles(results: Results) -> Table:
    lines = []
    plain: dict[tuple[str, bool], Row] = {}
    for row in results["toggles/h100"].rows():
        name, a, b = row["name"].split("/")[1:]
        # Each family of cases starts with its plain one.
        first = plain.setdefault((name, "int4" in a), row)
        share = "" if row is first else f"{row[PRICE] / first[PRICE]:.2f}×"
        values = (f"`{side.partition('-')[2]}`" for side in (a, b))
        lines.append([f"`{name}`", *values, ranged(row, PRICE), share])
    return Table(["Format", "A", "B", "Net pJ a MAC", "Over the plain case"], lines, labels=3)
