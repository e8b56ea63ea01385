"""tj.prepare, tj.linear and tj.quantize."""

import pickle

import numpy as np
import pytest
from closeness import assert_near, exact

import tensorjoule as tj

torch = pytest.importorskip("torch")

# The root-mean-square error of normal weights that each recipe may leave.
ERRORS = {
    "plain": 0,
    "w4a16": 0.11,
    "w8a16": 0.01,
    "mxfp4": 0.13,
    "mxfp6": 0.06,
    "w8a8": 0.01,
    "fp8": 0.03,
    "fp8-block": 0.03,
}
ACTIVATIONS = {"w8a8": ("int8", False), "fp8": ("e4m3", False), "fp8-block": ("e4m3", True)}


def as_multiplied(x, recipe):
    if recipe not in ACTIVATIONS:
        return exact(x)
    format, block = ACTIVATIONS[recipe]
    codes, scales = map(exact, tj.quantize(x, format, block=block))
    return codes * (scales.repeat_interleave(128, -1)[..., : x.shape[-1]] if block else scales)


@pytest.mark.parametrize("recipe", ERRORS)
def test_numpy_weights_are_prepared_on_the_host(recipe):
    weight = np.random.default_rng(1).standard_normal((200, 136), np.float32).T
    prepared = pickle.loads(pickle.dumps(tj.prepare(weight, recipe)))
    values = prepared.dequantize()
    assert (prepared.shape, values.dtype) == ((136, 200), np.float32)
    assert np.linalg.norm(values - weight) <= ERRORS[recipe] * np.linalg.norm(weight)
    np.testing.assert_array_equal(prepared.to("cpu").dequantize().numpy(), values)


@pytest.mark.parametrize("recipe", ERRORS)
def test_a_layer_multiplies_by_its_dequantised_weights(drawn, recipe):
    weight, bias = drawn(136, 272, scale=0.05).requires_grad_(), drawn(136)
    prepared = tj.prepare(weight, recipe)
    values = exact(prepared.dequantize())
    assert torch.equal(exact(tj.prepare(weight.cpu(), recipe).to(bias.device).dequantize()), values)
    for lead in [(), (2, 3), (150,), (0,)]:
        x, residual = drawn(*lead, 272), drawn(*lead, 136)
        found = tj.linear(x, prepared, bias, activation="silu", residual=residual)
        sums = as_multiplied(x, recipe) @ values.T + exact(bias) + exact(residual)
        assert found.dtype == torch.bfloat16
        assert_near(found, torch.nn.functional.silu(sums))


@pytest.mark.parametrize("recipe", ERRORS)
def test_the_host_emulates_a_layer(recipe):
    x, prepared = torch.randn(5, 2, 272).bfloat16().transpose(0, 1), torch.randn(40, 272).bfloat16()
    prepared = tj.prepare(prepared, recipe)
    found = tj.linear(x, prepared, out_format=torch.float32)
    assert_near(found, as_multiplied(x, recipe) @ exact(prepared.dequantize()).T, 1e-5)


def test_a_bare_matrix_is_plain_weights(drawn):
    x, weight = drawn(3, 5, 64, dtype=torch.float16), drawn(24, 64, dtype=torch.float16)
    assert_near(tj.linear(x.transpose(0, 1), weight), exact(x).transpose(0, 1) @ exact(weight).T)


def test_quantised_weights_keep_their_values(drawn, device):
    codes = torch.arange(24 * 128, device=device).reshape(24, 128) * 7 % 16
    zeros, scales = codes[:, :4] + 1, drawn(24, 4, dtype=torch.float16)
    prepared = tj.prepare(codes, "w4a16", scales=scales, zeros=zeros, group=32)
    steps = codes - zeros.repeat_interleave(32, 1)
    assert prepared.format == "fp16"
    assert torch.equal(prepared.dequantize(), (steps * scales.repeat_interleave(32, 1)).float())

    for recipe, format in [("w8a16", "int8"), ("w8a8", "int8"), ("fp8", "e4m3")]:
        codes, scales = tj.quantize(drawn(24, 128), format)
        prepared = tj.prepare(codes, recipe, scales=scales)
        assert torch.equal(prepared.dequantize(), codes.float() * scales)


def test_mx_codes_are_their_elements_bits():
    codes = np.tile(np.arange(16, dtype=np.uint8), (1, 2))
    values = tj.prepare(codes, "mxfp4", scales=np.array([[0.25]])).dequantize()
    magnitudes = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6]) / 4
    np.testing.assert_array_equal(values[0], np.tile([*magnitudes, *-magnitudes], 2))


CODES, SCALES, WEIGHT = np.zeros((4, 256), "uint8"), np.ones((4, 2), "float32"), np.ones((4, 256))


@pytest.mark.parametrize(
    ("weight", "recipe", "options", "cause"),
    [
        (WEIGHT, "int3", {}, "w4a16"),
        (WEIGHT[0], "fp8", {}, "must be a matrix"),
        (WEIGHT * np.nan, "fp8", {}, "infinity or a NaN"),
        (WEIGHT * 1e7, "w4a16", {"format": "fp16"}, "too large for fp16"),
        (SCALES * 1e7, "plain", {"format": "fp16"}, "too large for fp16"),
        (WEIGHT, "w4a16", {"group": 48}, "32, 64 or 128"),
        (SCALES, "plain", {"group": 64}, "no groups"),
        (WEIGHT, "w4a16", {"group": 1.5}, "group must be a whole number"),
        (WEIGHT, "mxfp4", {"format": np.float16}, "does not take fp16"),
        (WEIGHT, "w4a16", {"scales": SCALES}, "must be integers"),
        (CODES, "w4a16", {}, "pass its scales"),
        (CODES, "w4a16", {"zeros": SCALES}, "pass scales too"),
        (CODES + 16, "w4a16", {"scales": SCALES}, "from 0 to 15"),
        (CODES.astype("int8") - 8, "w4a16", {"scales": SCALES}, "from 0 to 15"),
        (CODES + 200, "w8a16", {"scales": SCALES[:, 0]}, "from -128 to 127"),
        (CODES, "w4a16", {"scales": SCALES.T}, r"shape \[4, 2\], not \[2, 4\]"),
        (CODES, "w4a16", {"scales": SCALES * np.inf}, "must be finite"),
        (CODES, "w4a16", {"scales": SCALES * 1e5, "format": "fp16"}, "too large for fp16"),
        (CODES, "w4a16", {"scales": SCALES, "zeros": SCALES * 17}, "from 0 to 16"),
        (CODES, "w4a16", {"scales": SCALES, "zeros": SCALES / 2}, "whole numbers"),
        (CODES, "fp8", {"scales": SCALES[:, 0], "zeros": SCALES[:, 0]}, "takes no zeros"),
        (CODES, "mxfp4", {"scales": np.full((4, 8), 3.0)}, "powers of two"),
        (CODES, "mxfp4", {"scales": CODES[:, :8]}, "E8M0"),
        ([[1.0]], "fp8", {}, "weight is a list"),
    ],
)
def test_unsound_weights_are_refused(weight, recipe, options, cause):
    with pytest.raises(tj.BadInputError, match=cause):
        tj.prepare(weight, recipe, **options)


def test_codes_and_scales_may_come_from_different_libraries():
    wanted = tj.prepare(CODES, "w4a16", scales=SCALES).dequantize()
    found = tj.prepare(torch.from_numpy(CODES), "w4a16", scales=SCALES).dequantize()
    assert np.array_equal(found, wanted)
    with pytest.raises(tj.BadInputError, match="cannot use scales"):
        tj.prepare(CODES, "w4a16", scales=torch.from_numpy(SCALES).bfloat16())


def test_the_host_refuses_what_the_kernels_would():
    x = torch.ones(2, 128)
    with pytest.raises(tj.BadInputError, match="float64"):
        tj.linear(x.double(), x.double())
    for call in (tj.quantize, lambda x: tj.linear(x, x.to_dense()), lambda w: tj.linear(x, w)):
        with pytest.raises(tj.BadInputError, match="sparse"):
            call(x.to_sparse())


def test_a_negated_view_is_never_read_with_the_wrong_sign(drawn):
    x, weight = drawn(4, 128), drawn(16, 128)
    negated = torch._neg_view(x)
    for call in (
        lambda: tj.prepare(negated, "w4a16"),
        lambda: tj.quantize(negated),
        lambda: tj.linear(negated, weight),
        lambda: tj.gemm(weight, negated.T),
    ):
        with pytest.raises(tj.BadInputError, match="resolve_neg"):
            call()
    assert_near(tj.linear(negated.resolve_neg(), weight), -exact(x) @ exact(weight).T)


def test_a_layer_refuses_what_its_weights_do_not_take(drawn):
    prepared = tj.prepare(drawn(16, 128), "w4a16")
    for x, weight, cause in [
        (drawn(2, 64), prepared, r"take \[..., 128\]"),
        (drawn(2, 128).half(), prepared, "prepared for bfloat16"),
        (drawn(2, 128), tj.Weights(prepared.data[:-16], prepared.form), "are a contiguous uint8"),
        (drawn(2, 128), "w4a16", "must come from prepare"),
    ]:
        with pytest.raises(tj.BadInputError, match=cause):
            tj.linear(x, weight)


@pytest.mark.parametrize("format", ["e4m3", "e5m2", "int8"])
@pytest.mark.parametrize("block", [False, True])
def test_the_quantiser_gives_the_same_bits_everywhere(drawn, format, block):
    from tensorjoule.torch._emulation import quantized

    x = drawn(2, 5, 300, dtype=torch.float32)
    x[0, 0] = 0
    codes, scales = (part.cpu() for part in tj.quantize(x, format, block=block))
    for other in (
        quantized(x.cpu(), format, block),
        tj.quantize(x.cpu().numpy(), format, block=block),
    ):
        assert torch.equal(torch.as_tensor(other[0]).view(torch.uint8), codes.view(torch.uint8))
        assert torch.equal(torch.as_tensor(other[1]), scales)
