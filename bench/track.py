"""What tracking costs, and how near its totals come to `measure`'s. Needs PyTorch and torchvision.

PYTHONPATH=build/python python3 bench/track.py [PART...] [--save FILE]
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator

import torch
from findings import Findings, Row, board, finding

import tensorjoule as tj

Step = Callable[[], object]
STEP_SECONDS = 1e-3


def seconds_of(step: Step, calls: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def repeated(call: Step, seconds: float = STEP_SECONDS) -> Step:
    """As many calls as take about that long."""
    seconds_of(call, 20)
    calls = max(1, round(seconds / seconds_of(call, 100)))

    def step() -> None:
        for _ in range(calls):
            call()

    return step


def products() -> Step:
    a, b, c = torch.randn(3, 4096, 4096, device="cuda", dtype=torch.bfloat16)
    return lambda: torch.mm(a, b, out=c)


def copies(elements: int = 2**27) -> Step:
    a, b = torch.randn(2, elements, device="cuda", dtype=torch.bfloat16)
    return lambda: b.copy_(a)


def resnet_training() -> Step:
    from torchvision.models import resnet18

    model = resnet18().cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-4)
    images = torch.randn(64, 3, 224, 224, device="cuda")
    labels = torch.randint(1000, (64,), device="cuda")

    def step() -> None:
        optimiser.zero_grad()
        torch.autograd.backward(torch.nn.functional.cross_entropy(model(images), labels))
        optimiser.step()

    return step


def spanned(run: tj.Run, step: Step, name: str = "step") -> Step:
    def spanned_step() -> None:
        with run.span(name, samples=32):
            step()

    return spanned_step


def then(first: Step, second: Step) -> Step:
    return lambda: (first(), second())


def span_cost(_: argparse.Namespace) -> Iterator[Row]:
    with tj.track() as run:
        empty = spanned(run, lambda: None)
        seconds_of(empty, 2000)
        calls = {"a span": (empty, 30_000), "latest()": (lambda: run.latest("step"), 100_000)}
        for name, (call, count) in calls.items():
            seconds = seconds_of(call, count)
            print(f"{name}: {1e6 * seconds:.1f} µs")
            yield finding(name, host_seconds=seconds)


def slowdown(options: argparse.Namespace) -> Iterator[Row]:
    busy, wait = repeated(copies()), torch.cuda.synchronize
    # Each makes a step of the work, given what puts a span around some of it.
    loops: dict[str, Callable[[Callable[[Step], Step]], Step]] = {
        "queued ahead": lambda span: span(busy),
        "waited for in the span": lambda span: span(then(busy, wait)),
        "waited for after the span": lambda span: then(span(busy), wait),
    }

    def untracked() -> list[float]:
        return [seconds_of(loop(lambda step: step), options.steps) for loop in loops.values()]

    def tracked() -> list[float]:
        # With idle power given, the tracker does not stay on to look for it.
        with tj.track(idle_watts=100) as run:
            steps = [loop(lambda step: spanned(run, step)) for loop in loops.values()]
            seconds = [seconds_of(step, options.steps) for step in steps]
        run.total()
        return seconds

    rounds = [untracked()]
    for _ in range(options.rounds):
        rounds += [tracked(), untracked()]
    for name, times in zip(loops, zip(*rounds, strict=True), strict=True):
        slower = [2 * times[i] / (times[i - 1] + times[i + 1]) - 1 for i in range(1, len(times), 2)]
        print(
            f"{1e3 * times[0]:.2f} ms steps, {name}: {statistics.median(slower):+.2%} "
            f"(rounds from {min(slower):+.2%} to {max(slower):+.2%})"
        )
        yield finding(name, seconds=times[0], slowdowns=slower)


def slowdown_of_the_host(options: argparse.Namespace) -> Iterator[Row]:
    """A host's pace wanders too much for whole rounds, so single steps take turns."""
    step = repeated(copies(16))
    with tj.track() as run:
        turns = (step, spanned(run, step))
        pairs = [[seconds_of(turn, 1) for turn in turns] for _ in range(2 * options.steps)]
    plain = statistics.median(without for without, _ in pairs)
    added = statistics.median(within - without for without, within in pairs)
    print(f"{1e3 * plain:.2f} ms steps, bound by the host: {1e6 * added:+.1f} µs for the span")
    yield finding("bound by the host", seconds=plain, added_seconds=added)


def print_against(total: tj.Total, cost: tj.Measurement, calls: int = 1) -> None:
    """Each of the total's spans held that many of the measured calls."""
    assert total.joules is not None
    expected = total.count * calls
    low, high = (bound / (expected * cost.joules) - 1 for bound in total.interval() or (0, 0))
    own_low, own_high = cost.interval() or (0, 0)
    print(
        f"{total.label}: {total.count} spans, {total.evidence}, {total.watts:.0f} W; "
        f"against measure (±{(own_high - own_low) / 2 / cost.joules:.1%}): "
        f"joules {total.joules / (expected * cost.joules) - 1:+.2%} [{low:+.1%}, {high:+.1%}], "
        f"time {total.seconds / (expected * cost.seconds) - 1:+.2%}",
        *total.warnings,
        sep="\n  ",
    )


def totals(name: str, step: Step, options: argparse.Namespace) -> Iterator[Row]:
    seconds_of(step, 30)
    # Given the stream, the meter keeps the queue as full as the tracked loop does.
    stream = torch.cuda.current_stream()
    cost = tj.measure(step, label=name, protocol=options.protocol, stream=stream)
    with tj.track() as run:
        seconds_of(step, round(1 / cost.seconds))  # measure, too, lets the load settle
        seconds_of(spanned(run, step, name), round(options.seconds / cost.seconds))
    print_against(run.total(name), cost)
    yield from (cost.row, run.total(name).row)


def placement(options: argparse.Namespace) -> Iterator[Row]:
    """A dear and a cheap step take turns, while the host runs far ahead of the GPU."""
    spin: Callable[[int], None] = torch.cuda._sleep
    steps: dict[str, Step] = {"dear": repeated(copies()), "cheap": lambda: spin(2_000_000)}
    costs = tj.compare(steps, protocol=options.protocol)
    yield from (cost.row for cost in costs)
    for calls in (170, 80, 37, 1):
        with tj.track() as run:
            for _ in range(round(options.seconds / (2 * calls * STEP_SECONDS))):
                for name, step in steps.items():
                    with run.span(f"{name} × {calls}"):
                        for _ in range(calls):
                            step()
        for name in steps:
            total = run.total(f"{name} × {calls}")
            print_against(total, costs[name], calls)
            yield total.row


def main() -> None:
    parts: dict[str, Callable[[argparse.Namespace], Iterator[Row]]] = {
        "span": span_cost,
        "slowdown": slowdown,
        "host": slowdown_of_the_host,
        "copies": lambda options: totals("copies", repeated(copies()), options),
        "products": lambda options: totals("products", repeated(products()), options),
        "resnet": lambda options: totals("ResNet-18 training", resnet_training(), options),
        "placement": placement,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--seconds", type=float, default=10, help="of each tracked run")
    parser.add_argument("--protocol", default="standard", help="that of `measure`")
    parser.add_argument("--steps", type=int, default=1000, help="in a round of the slowdown")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--save", metavar="FILE", help="the record")
    options = parser.parse_args()
    findings = Findings(options.save, ["torch"], **board())
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    for part in options.parts:
        findings.keep(*parts[part](options))


if __name__ == "__main__":
    main()
