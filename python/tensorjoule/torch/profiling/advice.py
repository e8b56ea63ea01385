"""The changes that would save most. Every estimate is modelled, and is for that change alone."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from ..._results import Json
from .accounts import Accounts
from .calls import Call, Operator, operators_of
from .floors import Floors, uses_tensor_cores
from .timing import Timeline

_MOST_CHANGES = 3
_LEAST_SAVING = 0.001  # of the step
_GAP_IN_GRAPH = 1e-6  # seconds between two kernels
_GOOD_OVER_FLOOR = 1.6  # on the data sheet's time, for a well-shaped product
_LAYOUT_KERNELS = re.compile("nchwToNhwc|nhwcToNchw")
_HALF = ("fp16", "bf16")

Savings = dict[Operator, float]  # the part of each operator's joules that would go


def _counted(count: float, noun: str) -> str:
    return f"{round(count):,} {noun}{'s' * (round(count) != 1)}"


def _convert(recipe: str) -> str:
    return f'Use tj.torch.convert(model, "{recipe}"), and check the accuracy.'


def _fusible_runs(calls: list[Call]) -> Iterator[list[Call]]:
    for (fusible, _), run in itertools.groupby(
        calls, lambda call: (call.operator.fusible, call.operator.backward)
    ):
        if fusible and len(members := list(run)) > 1:
            yield members


def _bytes_saved_by_fusion(calls: list[Call]) -> dict[Call, int]:
    """Within a run of elementwise calls, a tensor is read once, and written only for others."""
    run_of = {call: index for index, run in enumerate(_fusible_runs(calls)) for call in run}
    saved = dict.fromkeys(run_of, 0)
    touched: dict[int, int | None] = {}  # the run that last read or wrote each address
    writer: dict[int, Call] = {}
    readers: dict[tuple[Call, int], set[int | None]] = {}
    for call in calls:
        run = run_of.get(call)
        for extent in call.reads:
            if run is not None and touched.get(extent.address) == run:
                saved[call] += extent.size
            if extent.storage in writer:
                readers.setdefault((writer[extent.storage], extent.storage), set()).add(run)
        touched |= {extent.address: run for extent in call.reads + call.writes}
        writer |= {extent.storage: call for extent in call.writes}
    for call, run in run_of.items():
        saved[call] += sum(e.size for e in call.writes if readers.get((call, e.storage)) == {run})
    return saved


class Adviser:
    def __init__(
        self, calls: list[Call], timeline: Timeline, accounts: Accounts, floors: Floors
    ) -> None:
        self._calls = calls
        self._operators = operators_of(calls)
        self._products = [each for each in self._operators if each.product is not None]
        self._timeline = timeline
        self._accounts = accounts
        self._floors = floors

    def advice(self, idle: Json) -> list[Json]:
        changes = [self._graph(idle), self._fusion(), self._alignment(), self._layout()]
        changes += [self._half_precision(), self._fp8(), self._narrow_weights()]
        least = _LEAST_SAVING * self._accounts.whole.joules
        found = [change for change in changes if change["saved_joules"] > least]
        return sorted(found, key=lambda change: -change["saved_joules"])[:_MOST_CHANGES]

    def _change(self, kind: str, change: str, how: str, savings: Savings) -> Json:
        savings = {each: min(part, 1) for each, part in savings.items() if part > 0}
        joules = {each: part * self._accounts.joules(each) for each, part in savings.items()}
        if joules:
            best = max(joules, key=joules.__getitem__)
            how += f" Most is in {best.name} {best.shapes}".rstrip(" …") + "."
        return {
            "evidence": "modelled",
            "kind": kind,
            "change": change,
            "how": how,
            "saved_joules": sum(joules.values()),
            "saved_seconds": sum(part * each.seconds for each, part in savings.items()),
        }

    def _graph(self, idle: Json) -> Json:
        launches = self._timeline.launches
        how = (
            f"The GPU waits for {idle['seconds'] / self._accounts.whole.seconds:.0%} of the step, "
            f"in which the host launches {_counted(launches, 'kernel')}. Use "
            'torch.compile(mode="reduce-overhead") or torch.cuda.graph. Other work of the host, '
            "such as loading data, must overlap the step."
        )
        if waits := sorted({each.name for each in self._operators if each.waits}):
            how += f" First remove the calls that wait for the GPU: {', '.join(waits[:4])}."
        change = self._change("graph", "Capture the step in a CUDA graph", how, {})
        kernels = len(self._timeline.spans)
        seconds = idle["seconds"] - _GAP_IN_GRAPH * kernels
        if seconds > 0 and launches > kernels / 2:
            joules = idle["joules"] * seconds / idle["seconds"]
            change |= {"saved_joules": joules, "saved_seconds": seconds}
        return change

    def _fusion(self) -> Json:
        saved = _bytes_saved_by_fusion(self._calls)
        savings = {
            each: sum(saved.get(call, 0) for call in each.calls) / size
            for each in self._operators
            if (size := sum(call.size for call in each.calls))
        }
        count = _counted(sum(size > 0 for size in saved.values()), "call")
        how = f"{count} pass tensors to their neighbours through memory. Use torch.compile."
        return self._change("fusion", "Fuse the elementwise operators", how, savings)

    def _narrowed(self, operator: Operator, format: str, bytes_part: float) -> float:
        """The part of the operator's floor that would go, if `bytes_part` of its bytes stayed."""
        floors, unit = self._floors, int(self._floors.in_joules)
        memory = floors.memory(operator)[unit]
        now = floors.arithmetic(operator, floors.format_of(operator))[unit]
        then = floors.arithmetic(operator, format)[unit]
        if not then:
            return 0
        return 1 - max(then, bytes_part * memory) / max(now, memory)

    def _half_precision(self) -> Json:
        wide = [each for each in self._products if each.product and each.product.format == "fp32"]
        format = "bf16" if wide and self._floors.arithmetic(wide[0], "bf16")[0] else "fp16"
        # A card without a data sheet is credited only with halving the bytes.
        savings = {each: self._narrowed(each, format, 0.5) or 0.5 for each in wide}
        how = "Use torch.autocast, or convert the model."
        if any(uses_tensor_cores(each) is False for each in wide):
            how += " FP32 runs without tensor cores here; allowing TF32 is the smaller step."
        return self._change("format", "Run the FP32 products in 16 bits", how, savings)

    def _half_matmuls(self, bound: str) -> Iterator[Operator]:
        for each in self._products:
            assert each.product is not None
            is_half = each.product.kind == "matmul" and each.product.format in _HALF
            if is_half and self._floors.bound(each) == bound:
                yield each

    def _fp8(self) -> Json:
        savings = {}
        for each in self._half_matmuls("arithmetic"):
            # The activations must be quantised first, which moves about half its bytes again.
            quantising = self._floors.memory(each)[0] / 2 / (each.seconds or 1)
            savings[each] = self._narrowed(each, "e4m3", 0.75) - quantising
        how = f"The large products are bound by arithmetic. {_convert('fp8')}"
        return self._change("format", "Run the linear layers in FP8", how, savings)

    def _narrow_weights(self) -> Json:
        savings = {}
        for each in self._half_matmuls("memory"):
            call = each.calls[0]
            weights = max((e.size for e in call.reads if e.address in call.cold), default=0)
            if not each.backward and weights > 0.8 * call.size and "bmm" not in each.name:
                kept = 1 - 0.73 * weights / call.size  # 4 bits, a scale and a zero in place of 16
                format = self._floors.format_of(each)
                # Launching and waiting for the first bytes take as long as before.
                streaming = min(self._floors.memory(each)[0] / (each.seconds or 1) * 1.2, 1)
                savings[each] = self._narrowed(each, format, kept) * streaming
        how = f"These products are bound by reading their weights. {_convert('w4a16')}"
        return self._change("format", "Keep the weights in 4 bits (w4a16)", how, savings)

    def _alignment(self) -> Json:
        savings: Savings = {}
        sizes: set[int] = set()
        for each in self._products:
            assert each.product is not None
            arithmetic = self._floors.arithmetic(each, self._floors.format_of(each))[0]
            floor = max(arithmetic, self._floors.memory(each)[0])
            good = _GOOD_OVER_FLOOR * floor + 3e-6 * each.count  # and a kernel's least time
            if each.product.ragged and floor and good < each.seconds:
                # Padding a convolution's few input channels buys less than a good shape would.
                part = 0.5 if each.product.kind == "convolution" else 1
                savings[each] = part * (1 - good / each.seconds)
                sizes.update(each.product.ragged)
        listed = ", ".join(map(str, sorted(sizes)[:6]))
        how = f"Sizes of {listed} leave rows off 16-byte lines, which the fast kernels need."
        return self._change("alignment", "Pad sizes to multiples of 16 bytes", how, savings)

    def _layout(self) -> Json:
        savings = {
            each: sum(
                s for c in each.calls for name, s in c.kernels if _LAYOUT_KERNELS.search(name)
            )
            / each.seconds
            for each in self._products
            if each.seconds
        }
        how = "cuDNN transposes around its kernels. Use .to(memory_format=torch.channels_last)."
        return self._change("layout", "Keep images channels-last", how, savings)
