"""The profiler's reckoning, on calls whose times and costs are given."""

import pytest

import tensorjoule as tj

pytest.importorskip("torch")

from tensorjoule.torch.profiling.accounts import Accounts
from tensorjoule.torch.profiling.advice import Adviser
from tensorjoule.torch.profiling.cache import mark_cold
from tensorjoule.torch.profiling.calls import Call, Cost, Extent, Kernel, Operator, Product
from tensorjoule.torch.profiling.floors import Floors, uses_tensor_cores
from tensorjoule.torch.profiling.plan import gap_between_calls, groups_within, plan_groups
from tensorjoule.torch.profiling.replay import Findings, Throttling
from tensorjoule.torch.profiling.timing import Timeline, assign_times

H100 = "NVIDIA H100 80GB HBM3"
MEGABYTE = 10**6


def tensor(address, megabytes):
    return Extent(address, megabytes * MEGABYTE, address, megabytes * MEGABYTE)


def call(name, seconds, watts=400, reads=(), writes=(), kernel="kernel", **traits):
    operator = Operator(name, "", cost=Cost(seconds, watts * seconds, alone=True), **traits)
    made = Call(operator, "", list(reads), list(writes), kernels=[(kernel, seconds)])
    made.cold = {extent.address for extent in made.reads + made.writes}
    operator.calls.append(made)
    return made


def accounts_of(calls, seconds, net_watts, **findings):
    row = {"seconds": seconds, "joules": (100 + net_watts) * seconds}
    row |= {"net_joules": net_watts * seconds, "telemetry": {"sm_clock_mhz": 1800}}
    whole = tj.Measurement({"environment": {"power_limit_watts": 700}, "rows": [row]})
    return Accounts(whole, [each.operator for each in calls], Findings(**findings), len(calls))


def advice_on(*calls):
    accounts = accounts_of(calls, sum(each.seconds for each in calls), 400)
    adviser = Adviser(list(calls), Timeline([], len(calls)), accounts, Floors(H100))
    return adviser.advice(accounts.closing_parts([])[0])


def test_times_are_the_plain_steps_and_no_moment_counts_twice():
    first, second, view = (Call(Operator(name, ""), "") for name in ("a", "b", "view"))
    recorded = [Kernel("k", 0, 9, mark=0), Kernel("k", 20, 29, mark=1), Kernel("other", 30, 39)]
    step = [Kernel("k", 0, 1), Kernel("k", 1, 4), Kernel("other", 3, 6)]
    plain = step + [each._replace(start=each.start + 10, end=each.end + 10) for each in step]
    calls, _ = assign_times([first, second, view], recorded, plain, steps=2)
    times = [(each.operator.name, each.seconds) for each in calls]
    assert times == [("a", 1), ("b", 3), ("other", 2)]
    assert "no operator launched it" in calls[-1].operator.not_replayed


def test_a_call_that_only_some_steps_make_counts_in_proportion():
    rare = Call(Operator("rare", ""), "")
    assign_times([rare], [Kernel("k", 0, 8, mark=0)], [Kernel("k", 0, 8)], steps=4)
    assert (rare.share, rare.seconds) == (0.25, 2)


def test_the_cache_holds_what_was_lately_touched_and_fits():
    small, large = tensor(1, 4), tensor(2, 100)
    calls = [call("a", 1, writes=[small]), call("b", 1, reads=[small]), call("c", 1, reads=[large])]
    mark_cold(calls, 50 * MEGABYTE)
    assert [each.cold for each in calls] == [{1}, set(), {2}]


@pytest.mark.parametrize("most", [1, 2, 3, 9])
def test_every_operator_is_in_one_group_and_the_longest_stand_alone(most):
    times = {"mm": [50, 5, 4], "add": [3, 3], "neg": [0.01]}
    operators = [call(name, each).operator for name in times for each in times[name]]
    groups = plan_groups(operators, most)
    assert len(groups) <= most
    assert sorted(id(each) for group in groups for each in group) == sorted(map(id, operators))
    assert (groups[0] == operators[:1]) == (most > 2)


def test_fewer_groups_are_planned_where_gaps_or_long_calls_lengthen_their_replays():
    def operators(seconds, calls):
        made = [call(f"aten.op{name}", seconds) for name in range(10) for _ in range(48)]
        for each in made:
            each.operator.calls *= calls
        return [each.operator for each in made]

    brief = operators(2e-6, calls=300)
    assert len(groups_within(4.1, brief, gap=0)) == 8
    # With gaps, a name's 48 operators take 0.17 s a cycle, and so need a window of a second.
    assert len(groups_within(4.1, brief, gap=12e-6)) == 3
    assert len(groups_within(4.1, operators(0.1, calls=1), gap=0)) == 3


@pytest.mark.parametrize(("busy", "launches", "gap"), [(6, 9, 0), (2, 10**6, 8e-6), (2, 9, 12e-6)])
def test_replays_have_gaps_only_where_the_step_mostly_waits(busy, launches, gap):
    timeline = Timeline([(Kernel("k", 0, 1), None)], launches)
    assert gap_between_calls(accounts_of([], 10, 0).whole, busy, timeline) == pytest.approx(gap)


def test_at_the_cap_an_operator_is_charged_with_what_it_adds():
    hot, cool = call("hot", 1, watts=800), call("cool", 1, watts=400)
    below = accounts_of([hot, cool], 4, 300)
    assert [below.net_joules(each.operator) for each in (hot, cool)] == [800, 400]

    # Flat out the hot one saves 25% and takes 50% longer, and the step's clock falls 40% as far.
    throttling = Throttling(saved=0.25, slowed=0.5, full_mhz=2000, throttled_mhz=1500)
    for net_watts in (580, 600):  # the whole's joules have no say
        capped = accounts_of([hot, cool], 2, net_watts, throttling=throttling)
        assert (capped.cap.kept, capped.cap.relief) == pytest.approx((0.9, 0.5))
        added = [capped.net_joules(each.operator) for each in (hot, cool)]
        assert added == pytest.approx([(720 + 591.6) / 2, (360 + 591.6) / 2])
    part = capped.part(hot.operator)
    assert (part["evidence"], part["alone_net_joules"]) == ("modelled", 800)


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        ("nvjet_tst_256x128_64x4_1x2_h_bz_coopA_TNT", True),
        ("sm90_xmma_fprop_implicit_gemm_bf16bf16_bf16f32_f32_nhwckrsc_nhwc", True),
        ("cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_256x128_nn_align1>", True),
        ("sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize128x128x8_stage3_ffma_aligna4", False),
        ("cutlass::Kernel2<cutlass_80_simt_sgemm_256x128_8x4_nn_align1>", False),
        ("gemv2T_kernel_val<int, int, __half>", False),
        ("something_new", None),
    ],
)
def test_a_kernels_name_tells_of_tensor_cores(kernel, expected):
    assert uses_tensor_cores(call("aten.mm", 1, kernel=kernel).operator) is expected


def product(seconds, macs, megabytes, format="bf16", ragged=()):
    work = Product("matmul", macs, format, ragged)
    return call("aten.mm", seconds, reads=[tensor(9, megabytes)], product=work)


def test_floors_are_of_arithmetic_or_of_bytes():
    floors = Floors(H100)
    large = floors.keys(product(1.5e-3, 8192**3, 400).operator, 0.8)
    assert (large["bound"], large["macs"]) == ("arithmetic", 8192**3)
    assert large["floor_seconds"] == pytest.approx(2 * 8192**3 / 989e12, rel=0.01)
    assert large["over_floor"] == pytest.approx(0.8 / large["floor_net_joules"])
    assert 1 < large["over_floor"] < 3
    copy = floors.keys(call("aten.clone", 1e-3, reads=[tensor(1, 1000)]).operator, 0.2)
    assert (copy["bound"], copy["floor_seconds"]) == ("memory", pytest.approx(1 / 3350, rel=0.01))
    gather = call("triton_poi_fused_embedding", 1e-5, reads=[tensor(1, 1000)])
    assert "over_floor" not in floors.keys(gather.operator, 0.002)
    assert "over_floor" not in Floors("Unknown GPU").keys(product(1, 1, 1).operator, 1)


@pytest.mark.parametrize(
    ("made", "change"),
    [
        (product(1.5e-3, 8192**3, 400), "FP8"),
        (product(20e-3, 8192**3, 800, "fp32"), "16 bits"),
        (product(50e-6, 8192**2, 134), "4 bits"),
        (product(9e-3, 8191**3, 400, ragged=(8191,)), "Pad sizes"),
    ],
)
def test_the_first_advice_fits_the_product(made, change):
    best = advice_on(made)[0]
    assert change in best["change"]
    assert 0.2 < best["saved_seconds"] / made.seconds < 1


def test_fusion_saves_the_bytes_that_stay_inside_a_run():
    x, inner, y = (tensor(address, 100) for address in (1, 2, 3))
    first = call("aten.mul", 1, reads=[x], writes=[inner], fusible=True)
    second = call("aten.add", 1, reads=[inner], writes=[y], fusible=True)
    (fusion,) = advice_on(first, second)
    assert (fusion["kind"], fusion["saved_seconds"]) == ("fusion", 1)
    (fusion,) = advice_on(first, second, call("aten.sort", 1, reads=[inner]))
    assert fusion["saved_seconds"] == 0.5
