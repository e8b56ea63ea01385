"""tj.gemm's scales, batches, groups and epilogues."""

import threading

import pytest
from closeness import assert_near, exact
from odd_values import foreign_errors

import tensorjoule as tj
from tensorjoule._gemm import GemmOptions

torch = pytest.importorskip("torch")
F = torch.nn.functional
E4M3, E5M2, FP32 = torch.float8_e4m3fn, torch.float8_e5m2, torch.float32


@pytest.fixture(params=["call", "bound"])
def multiply(request):
    """Tensors go straight to the kernel; a bound Gemm goes as other libraries' arrays do."""
    return tj.gemm if request.param == "call" else lambda *a, **options: tj.Gemm(*a, **options)()


def spread(scales, rows, columns):
    scales = exact(scales)
    for axis, size in ((-2, rows), (-1, columns)):
        if scales.shape[axis] not in (1, size):
            scales = scales.repeat_interleave(128, axis).narrow(axis, 0, size)
    return scales


@pytest.mark.parametrize(
    ("lead", "m", "a_scale", "b_scale"),
    [
        ((), 70, (1, 1), (1, 1)),
        ((), 70, (70, 1), (1, 200)),
        ((), 1, (1, 1), (1, 200)),
        ((), 70, (70, 1), (1, 1)),
        ((), 70, (1, 1), (1, 200)),
        ((), 70, (70, 3), (3, 2)),
        ((2,), 70, (2, 70, 1), (2, 1, 200)),
        ((2,), 70, (2, 70, 3), (2, 3, 2)),
    ],
)
def test_scales_follow_their_shapes(multiply, drawn, lead, m, a_scale, b_scale):
    a, b = drawn(*lead, m, 272, dtype=E4M3), drawn(*lead, 200, 272, dtype=E4M3).mT
    sa, sb = drawn(*a_scale, dtype=FP32), drawn(*b_scale, dtype=FP32)
    wanted = (exact(a) * spread(sa, m, 272)) @ (exact(b) * spread(sb, 272, 200))
    assert_near(multiply(a, b, a_scale=sa, b_scale=sb), wanted)


def test_block_scales_may_be_transposed_views(drawn):
    a, b = drawn(70, 256, dtype=E4M3), drawn(256, 256, dtype=E4M3).T
    sa, sb = drawn(2, 70, dtype=FP32).T, drawn(2, 2, dtype=FP32).T
    wanted = (exact(a) * spread(sa, 70, 256)) @ (exact(b) * spread(sb, 256, 256))
    assert_near(tj.gemm(a, b, a_scale=sa, b_scale=sb), wanted)


@pytest.mark.parametrize(("left", "right"), [(E5M2, E4M3), (E4M3, E5M2)])
def test_the_two_fp8_formats_meet(drawn, left, right):
    a, b = drawn(40, 64, dtype=left), drawn(24, 64, dtype=right).T
    assert_near(tj.gemm(a, b, out_format=FP32), exact(a) @ exact(b), 2**-10)


@pytest.mark.parametrize(("format", "block"), [("int8", False), (E4M3, False), ("e4m3", True)])
def test_the_quantiser_feeds_the_product(drawn, format, block):
    x, w = drawn(3, 20, 256), drawn(128, 256)
    codes, scales = tj.quantize(x, format, block=block)
    if block:
        b, sb = w.to(E4M3), torch.ones(1, 2, device=x.device)
    else:
        b, sb = tj.quantize(w, format)
    found = tj.gemm(codes, b.T, a_scale=scales, b_scale=sb.T)
    assert found.dtype == torch.bfloat16
    assert_near(found, exact(x) @ exact(w).T, 0.06)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((3, 20, 32), (3, 32, 24)),
        ((2, 3, 20, 32), (2, 3, 32, 24)),
        ((3, 20, 32), (32, 24)),
        ((20, 32), (3, 32, 24)),
        ((0, 20, 32), (0, 32, 24)),
    ],
)
def test_batches(multiply, drawn, a, b):
    a, b = drawn(*a), drawn(*b)
    assert_near(multiply(a, b), exact(a) @ exact(b))


def test_a_batch_of_heads_is_read_and_written_in_place(drawn):
    q, k, w = drawn(20, 3, 32).transpose(0, 1), drawn(24, 3, 32).transpose(0, 1), drawn(32, 24)
    out = drawn(20, 3, 24).transpose(0, 1)
    assert_near(tj.gemm(q, k.mT, out), exact(q) @ exact(k).mT)
    assert_near(tj.gemm(q, w), exact(q) @ exact(w))


def test_groups_may_be_empty_or_ragged(multiply, drawn):
    a, b = drawn(150, 64, dtype=E4M3), drawn(4, 40, 64, dtype=E4M3).mT
    sa, sb = drawn(150, 1, dtype=FP32), drawn(4, 1, 40, dtype=FP32)
    ends = torch.tensor([7, 7, 140, 147], dtype=torch.int32, device=a.device)
    left, right = exact(a) * exact(sa), exact(b) * exact(sb)
    parts = [left[:7] @ right[0], left[7:140] @ right[2], left[140:147] @ right[3]]
    wanted = torch.cat([*parts, torch.zeros(3, 40)])
    assert_near(multiply(a, b, offsets=ends, a_scale=sa, b_scale=sb), wanted)


@pytest.mark.parametrize(
    ("activation", "function"),
    [
        ("relu", F.relu),
        ("gelu", F.gelu),
        ("gelu_tanh", lambda x: F.gelu(x, approximate="tanh")),
        ("silu", F.silu),
    ],
)
def test_epilogues(multiply, drawn, activation, function):
    a, b, bias, residual = drawn(70, 64, scale=0.2), drawn(40, 64).T, drawn(40), drawn(70, 48)
    found = multiply(a, b, bias=bias, residual=residual[:, 8:], activation=activation, alpha=0.5)
    wanted = exact(a) @ exact(b) / 2 + exact(bias) + exact(residual)[:, 8:]
    assert_near(found, function(wanted))


def test_what_cannot_be_taken_is_refused_with_the_reason(multiply, simulated):
    a, b = torch.zeros(8, 256).to(E4M3), torch.zeros(200, 256).to(E4M3).T
    stack, ones = torch.zeros(2, 256, 200).to(E4M3), torch.ones
    blocked = {"a_scale": ones(8, 2), "b_scale": ones(2, 2)}
    for operands, options, cause in [
        ((a, b), {"a_scale": ones(8), "b_scale": ones(200)}, r"must be one value or \[8, 1\]"),
        ((a, b), {"a_scale": ones(8, 2), "b_scale": ones(1, 200)}, r"\[8, 2\] and \[2, 2\]"),
        ((a, b), {"a_scale": ones(8, 1).half()}, "a_scale must be float32"),
        ((a, b), {"a_scale": ones(8, 2)[:, :1]}, "a_scale must be contiguous"),
        ((a, b), {"b_scale": ones(1, 200), "column_scale": ones(200)}, "both scale columns"),
        ((a, stack), {"a_scale": ones(8, 1)}, "its own a_scale"),
        ((a.to(E5M2), b), blocked, "both operands in e4m3"),
        ((a, b), {**blocked, "accumulation": "fast"}, "accurate accumulation"),
        ((a, stack), {"offsets": ones(2).long()}, r"offsets must be int32\[2\]"),
        ((a, b), {"offsets": ones(2).int()}, r"b \[groups, K, N\]"),
        ((a.expand(3, 8, 256), stack), {}, "batches must be equal"),
        ((a, b), {"residual": ones(8, 199)}, r"residual must be float32\[8, 200\]"),
        ((a, b), {"bias": ones(3)}, r"bias must be float32\[200\]"),
        ((a, b), {"bias": ones(200).double()}, "cannot add a bias in fp64"),
        ((a, b), {"bias": [1] * 200}, "bias is a list"),
        ((a, b), {"activation": "swish"}, "activation must be one of"),
        ((a, b), {"activation": "gelu", "relu": True}, "choose one"),
        ((a, b), {"out_format": 32}, "out_format must be a name"),
        ((a, b), {"alpha": "2"}, "alpha must be a number"),
        ((a, b), {"accumulation": []}, "accumulation must be a str"),
        ((a, b), {"a_hint": "small"}, "non-negative"),
        ((a, b), {"workspace_limit": -1}, "0 or more bytes"),
        ((ones(2, 2).double(),) * 2, {"alpha": 0.1}, "held in float32"),
        ((ones(2, 2).double(),) * 2, {"relu": True}, "takes alpha and beta"),
        ((a, b), {"scale": 2}, "no option scale"),
        ((a, None), {}, "b is None"),
        ((a, b.float().to_sparse()), {}, "cannot use b"),
    ]:
        with pytest.raises(tj.BadInputError, match=cause):
            multiply(*operands, **options)


def test_no_other_librarys_error_gets_out(simulated):
    a = torch.ones(2, 2).half()
    product = dict.fromkeys(["out", *GemmOptions.__annotations__]) | {"a": a, "b": a}
    product |= {"alpha": 1, "beta": 0, "relu": False, "a_hint": "none", "b_hint": "none"}
    product |= {"bit_product": "and", "accumulation": "accurate"}
    layer = dict.fromkeys(["bias", "activation", "residual", "out_format"]) | {"x": a, "weight": a}
    assert foreign_errors(tj.gemm, product) == []
    assert foreign_errors(tj.Gemm, product) == []
    assert foreign_errors(tj.linear, layer) == []
    assert foreign_errors(tj.pack, {"matrix": a, "format": "int4"}) == []


def test_a_product_runs_as_a_threads_first_work(drawn):
    a, found = drawn(64, 64), []
    thread = threading.Thread(target=lambda: found.append(tj.gemm(a, a)))
    thread.start()
    thread.join()
    assert_near(found[0], exact(a) @ exact(a))


def test_a_gradient_that_cannot_flow_is_warned_of(drawn):
    a, w = drawn(8, 16), drawn(8, 16).requires_grad_()
    with pytest.warns(UserWarning, match="no gradient will reach b"):
        tj.Gemm(a, w.T)
    with pytest.warns(UserWarning, match="no gradient will reach b"):
        tj.gemm(a, w.T, drawn(8, 8))
    with pytest.warns(UserWarning, match="no gradient will reach a_scale"):
        tj.gemm(a, w.T, a_scale=drawn(1, dtype=FP32).requires_grad_())


@pytest.mark.filterwarnings("error")
def test_packing_unscaled_floats_names_the_scale(drawn):
    weight = drawn(8, 16, dtype=FP32).clamp(-0.7, 0.7).requires_grad_()
    with pytest.warns(UserWarning, match="the scale 0.1 "):
        tj.pack(weight, "int4")
    with pytest.warns(UserWarning, match="the scale 10 "):
        tj.pack(weight * 100, "int4")
    for sound in (weight * 10, weight.round()):
        assert tj.pack(sound, "int4").shape == (8, 8)


def test_a_dropped_gemm_keeps_its_memory_while_another_stream_runs_it(torch):
    a = torch.ones(128, 128, dtype=torch.float16, device="cuda")
    out, side = torch.zeros_like(a), torch.cuda.Stream()
    bound = tj.Gemm(a.clone(), a, out)
    bound()
    out.zero_()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.cuda._sleep(50_000_000)
        bound()
    del bound
    successors = [torch.zeros_like(a) for _ in range(8)]
    torch.cuda.synchronize()
    assert (out.cpu() == 128).all()
    assert not any(tensor.cpu().any() for tensor in successors)


def test_float64_products_have_gradients_and_take_the_planners_options(drawn):
    a, b = (drawn(*shape, dtype=FP32).double().requires_grad_() for shape in ((5, 7), (7, 3)))
    for options in ({}, {"workspace_limit": 0, "a_hint": "sparse", "alpha": -0.5}):
        ours = tj.gemm(a, b, **options)
        theirs = options.get("alpha", 1) * (a @ b)
        found, wanted = (
            [c, *torch.autograd.grad(c.square().sum(), (a, b))] for c in (ours, theirs)
        )
        torch.testing.assert_close(found, wanted, rtol=1e-13, atol=1e-13)
