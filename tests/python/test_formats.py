import dataclasses
import subprocess
import warnings

import gfloat
import gfloat.formats as known
import ml_dtypes
import numpy as np
import pytest

import tensorjoule as tj

formats = tj.formats

# gfloat's description, and the dtype of ml_dtypes or NumPy.
FLOATS = {
    "tf32": (
        dataclasses.replace(known.format_info_bfloat16, k=19, precision=11, num_high_nans=1023),
        None,
    ),
    "bf16": (known.format_info_bfloat16, ml_dtypes.bfloat16),
    "fp16": (known.format_info_binary16, np.float16),
    "e4m3": (known.format_info_ocp_e4m3, ml_dtypes.float8_e4m3fn),
    "e5m2": (known.format_info_ocp_e5m2, ml_dtypes.float8_e5m2),
    "e3m2": (known.format_info_ocp_e3m2, ml_dtypes.float6_e3m2fn),
    "e2m3": (known.format_info_ocp_e2m3, ml_dtypes.float6_e2m3fn),
    "e2m1": (known.format_info_ocp_e2m1, ml_dtypes.float4_e2m1fn),
    "e8m0": (known.format_info_ocp_e8m0, ml_dtypes.float8_e8m0fnu),
}
MODES = {"nearest-even": gfloat.RoundMode.TiesToEven, "toward-zero": gfloat.RoundMode.TowardZero}
MX = ["mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e3m2", "mxfp6_e2m3", "mxfp4_e2m1", "mxint8"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_same(ours, theirs):
    """Signs of zeros count; those of NaNs do not."""
    ours, theirs = (np.where(np.isnan(x), np.nan, x).astype(np.float64) for x in (ours, theirs))
    wrong = ours.view(np.uint64) != theirs.view(np.uint64)
    assert not wrong.any(), (np.flatnonzero(wrong)[:4], ours[wrong][:4], theirs[wrong][:4])


def boundaries(ladder, dtype):
    """Each value and each midpoint, the one past the top too, with their neighbours in dtype."""
    ladder = np.append(ladder, 2 * ladder[-1] - ladder[-2])
    points = np.concatenate([ladder, (ladder[1:] + ladder[:-1]) / 2]).astype(dtype)
    return np.concatenate([points, np.nextafter(points, 0), np.nextafter(points, np.inf)])


def every_value(name):
    return gfloat.decode_ndarray(FLOATS[name][0], np.arange(2 ** FLOATS[name][0].k))


def float_boundaries(name, dtype):
    values = every_value(name)
    points = boundaries(np.unique(np.abs(values[np.isfinite(values)])), dtype)
    if name == "e8m0":  # the references disagree below its smallest value
        return np.append(points[points >= 2.0**-127], dtype(1.5 * 2.0**127))
    points = np.append(points, [np.finfo(dtype).max, dtype(np.inf)])
    return np.concatenate([points, -points])


@pytest.mark.parametrize("name", FLOATS)
def test_every_code_decodes_and_encodes_back(name):
    values = every_value(name)
    codes = np.arange(len(values)) << (13 if name == "tf32" else 0)
    assert_same(formats.decode(codes, name), values)
    numbers = ~np.isnan(values)
    assert np.array_equal(formats.encode(values[numbers], name), codes[numbers])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", FLOATS)
def test_every_boundary_rounds_as_gfloat_does(name, dtype):
    points = float_boundaries(name, dtype)
    if name == "tf32":  # gfloat is slow for three million points, so symmetry gives half of them
        points = points[: len(points) // 2]
        for rounding in MODES:
            negated = formats.round(-points, name, rounding=rounding)
            assert np.array_equal(-negated, formats.round(points, name, rounding=rounding))
    for rounding, mode in MODES.items():
        for saturate in [False, True] if formats.info(name).has_nan else [True]:
            # Saturation shows only at the top.
            chosen = points[np.abs(points) > 1e38] if saturate and name == "tf32" else points
            expected = gfloat.round_ndarray(FLOATS[name][0], chosen.astype(float), mode, saturate)
            assert_same(formats.round(chosen, name, rounding=rounding, saturate=saturate), expected)


@pytest.mark.parametrize("name", sorted(FLOATS.keys() - {"tf32", "e8m0"}))
def test_codes_are_those_of_ml_dtypes(name):
    points = float_boundaries(name, np.float32)
    theirs = points.astype(FLOATS[name][1])
    assert_same(formats.encode(points, name).view(theirs.dtype).astype(float), theirs.astype(float))
    assert_same(formats.round(theirs, name), theirs.astype(float))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "top"), [("int8", 128), ("int4", 8)])
def test_integers_round_as_numpy_does_and_saturate(name, top, dtype):
    points = np.append(boundaries(np.arange(top + 2.0), dtype), dtype([1e30, np.inf]))
    points = np.concatenate([points, -points])
    for rounding, function in [("nearest-even", np.rint), ("toward-zero", np.trunc)]:
        whole = np.clip(function(points), -top, top - 1).astype(int)
        codes = formats.encode(points, name, rounding=rounding)
        assert np.array_equal(codes, whole % (2 * top))
        assert np.array_equal(formats.decode(codes, name), whole)


@pytest.mark.parametrize("name", MX)
def test_mx_blocks_are_gfloats_under_both_rules(name):
    random = np.random.default_rng(1)
    blocks = random.normal(size=(24, 32)) * 2.0 ** random.integers(-135, 125, (24, 1))
    description = getattr(known, f"format_info_{name}")

    def rounded_up(_, block):
        return 2.0 ** np.clip(
            np.ceil(np.log2(np.abs(block).max() / description.etype.max)), -127, 127
        )

    for rule, scale in [("ocp", gfloat.compute_scale_amax), ("nvidia", rounded_up)]:
        expected = [gfloat.quantize_block(description, block, scale) for block in blocks]
        codes, scales = formats.encode_mx(blocks.reshape(8, 96), name, scale_rule=rule)
        assert scales.shape == (8, 3)
        assert np.array_equal(formats.decode_mx(codes, scales, name).reshape(24, 32), expected)


@pytest.mark.parametrize("size", [1e-20, 1, 1e30])
def test_nvfp4_is_transformer_engines_formula_in_gfloats_roundings(size):
    random = np.random.default_rng(4)
    blocks = size * random.normal(size=(90, 16)) * 2.0 ** random.integers(-20, 1, (90, 1))

    def nearest(name, values):
        return gfloat.round_ndarray(FLOATS[name][0], values, sat=True)

    of_tensor = float(np.float32(np.abs(blocks).max() / (448 * 6)))
    of_blocks = nearest("e4m3", np.abs(blocks).max(axis=1, keepdims=True) / 6 / of_tensor)
    assert of_blocks.min() == 0
    elements = nearest("e2m1", blocks / np.where(of_blocks, of_blocks * of_tensor, np.inf))

    codes, scales, tensor_scale = formats.encode_nvfp4(blocks.reshape(2, 15, 48))
    assert (scales.shape, tensor_scale) == ((2, 15, 3), of_tensor)
    assert np.array_equal(scales.view(ml_dtypes.float8_e4m3fn).reshape(90, 1), of_blocks)
    assert np.array_equal(codes.view(ml_dtypes.float4_e2m1fn).reshape(90, 16), elements)
    assert np.array_equal(formats.round(blocks, "nvfp4"), elements * of_blocks * of_tensor)


def test_nvfp4_rounds_its_elements_as_asked():
    values = np.tile([2688, *[2.25 * 448] * 15], (200, 1))
    assert (formats.round(values, "nvfp4", rounding="toward-zero")[:, 1:] == 2 * 448).all()
    drawn = formats.round(values, "nvfp4", rounding="stochastic", seed=1)[:, 1:]
    assert drawn.mean() == pytest.approx(2.25 * 448, rel=0.02)


def test_an_nvfp4_product_is_that_of_the_rounded_matrices():
    random = np.random.default_rng(5)
    a, b, c = (random.normal(size=shape) for shape in [(5, 70), (70, 3), (5, 3)])
    expected = formats.round(a, "nvfp4") @ formats.round(b.T, "nvfp4").T + c
    for options in [{"gpu": "v100"}, {"gpu": "l40s", "promote": True}, {}]:
        assert formats.matmul(a, b, "nvfp4", c=c, **options) == pytest.approx(expected, abs=2e-5)


def test_any_layout_and_real_dtype_is_read():
    values = np.arange(12).reshape(3, 4)
    for array in [values.T, values[::-1, ::2], values.astype(">f4"), values > 3, values[0, 1], []]:
        results = formats.round(array, "bf16")
        assert results.shape == np.shape(array)
        assert np.array_equal(results, array)


@pytest.mark.parametrize("row_length", [50, 2500])
def test_analysis_agrees_with_rounding_and_no_scale_is_much_better(row_length):
    random = np.random.default_rng(2)
    values = (random.standard_t(3, 5000) * 10 ** random.uniform(-3, 1, 5000)).reshape(
        -1, row_length
    )

    def error(name, scale):
        stored = formats.round(values / scale, name, saturate=True).astype(float) * scale
        return np.linalg.norm(stored - values) / np.linalg.norm(values)

    found = formats.analyse(values)
    assert len(found) == 18
    for name, analysis in found.items():
        if name == "e8m0":
            continue
        assert analysis.loss.relative_error == pytest.approx(error(name, 1))
        assert analysis.loss.underflow_share == np.mean(formats.round(values, name) == 0)
        least = analysis.scaled_loss.relative_error
        assert least == pytest.approx(error(name, analysis.best_scale or 1))
        if analysis.best_scale and formats.info(name).bits <= 8:
            fitting = np.abs(values).max() / formats.info(name).largest
            assert least < 1.02 * min(error(name, fitting * 2**x) for x in np.linspace(-5, 1, 61))
    assert found["e2m1"].loss.overflow_share == np.mean(np.abs(values) >= 7) > 0


@pytest.mark.parametrize("size", [1e-300, 1e-9, 1e300])
def test_analysis_leaves_out_what_is_not_finite_and_copes_with_any_magnitude(size):
    fp16 = formats.analyse([size, -size / 3, 0, 0, np.nan, np.inf], "fp16")["fp16"]
    assert fp16.non_finite == 2
    assert fp16.loss[:3] == pytest.approx((0.5, 0, 1) if size < 1 else (0, 0.5, 1))
    assert fp16.scaled_loss[:2] == (0, 0)
    assert fp16.scaled_loss.relative_error < 2**-11


@pytest.mark.parametrize(
    "use",
    [
        formats.info,
        lambda name: formats.round([1.0], name),
        lambda name: formats.encode_mx([1.0], name),
        lambda name: formats.decode_mx([1], [127], name),
        lambda name: formats.analyse([1.0], name),
        lambda name: formats.dot([1.0], [1.0], name),
    ],
)
def test_a_bare_mxfp6_gets_the_command_lines_warning_once(program, use):
    command = [program, "formats", "round", "mxfp6", "1"]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for name in (" MXFP6", "mxfp6-e2m3", "mxfp6_e3m2"):
            use(name)
    assert [f"tensorjoule: warning: {each.message}\n" for each in caught] == [said]
    assert caught[0].filename == __file__


def test_products_cut_where_the_cards_do():
    a = [1, 2**-12, 2**-12, 2**-12, 2**-12]
    b = [1, 2**-13, 2**-13, 2**-13, 2**-13]
    assert formats.dot(a, b, "bf16", gpu="h100") == 1 + 2**-23
    assert formats.dot(a, b, "bf16", gpu="a100") == 1
    assert formats.dot(a, b, "bf16", gpu="b200") == 1 + 2**-23
    assert formats.dot(a, a, "fp16", gpu="l40s") == 1 + 2**-22
    assert formats.dot(a, a, "fp16", gpu="v100") == 1
    left, right = np.arange(6).reshape(2, 3), np.arange(12).reshape(4, 3).T
    assert np.array_equal(
        formats.matmul(left, right, "e4m3", c=[1, 2, 3, 4]), left @ right + [1, 2, 3, 4]
    )


@pytest.mark.parametrize("name", ["tf32", "fp16", "e4m3", "fp32-split"])
def test_an_emulated_gemm_of_one_block_is_the_plain_chain(name):
    random = np.random.default_rng(3)
    a, b = (random.normal(size=shape).astype(np.float32) for shape in [(70, 30), (30, 9)])
    for left, right in [(a, b), (np.asfortranarray(a), np.asfortranarray(b))]:
        sums = formats.gemm(left, right, name, out_format="fp32")
        if name == "fp32-split":
            assert sums == pytest.approx(a.astype(float) @ b, abs=1e-5)
        else:
            assert_same(sums, formats.matmul(a, b, name))


@pytest.mark.parametrize(
    ("name", "dtype"), [("tf32", "float32"), ("fp32-split", "float32"), ("bf16", "bfloat16")]
)
def test_an_emulated_gemm_is_the_gpus(torch, name, dtype):
    card = torch.cuda.get_device_name()
    if card not in ("NVIDIA H100 80GB HBM3", "NVIDIA H200"):
        pytest.skip("needs an H100 SXM or an H200")
    a, b = (torch.randn(*shape).to(getattr(torch, dtype)) for shape in [(96, 3000), (3000, 80)])
    on_gpu = tj.gemm(a.cuda(), b.cuda(), format=name).float().cpu().numpy()
    assert_same(formats.gemm(a.float().numpy(), b.float().numpy(), name, gpu=card), on_gpu)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: formats.round([1j], "fp16"), "real numbers"),
        (lambda: formats.round(["1"], "fp16"), "real numbers"),
        (lambda: formats.round([1], "fp16", rounding="up"), "unknown rounding"),
        (lambda: formats.round([1], "fp16", seed=-1), "seed"),
        (lambda: formats.encode([1], "mxfp4"), "encode_mx"),
        (lambda: formats.encode_mx([1], "e2m1"), "not an MX format"),
        (lambda: formats.decode([256], "e4m3"), "fit uint8"),
        (lambda: formats.decode([1.0], "e4m3"), "integers"),
        (lambda: formats.decode_mx([1], [1, 2], "mxfp4"), "need scales"),
        (lambda: formats.encode([1], "nvfp4"), "encode_nvfp4"),
        (lambda: formats.decode([1], "nvfp4"), "decode_nvfp4"),
        (lambda: formats.encode_mx([1], "nvfp4"), "encode_nvfp4"),
        (lambda: formats.decode_nvfp4([1] * 17, [1], 1), "need scales"),
        (lambda: formats.decode_nvfp4([1], [1], 1e300), "tensor scale"),
        (lambda: formats.dot([1], [1], "e4m3", gpu="b200"), "no recording"),
        (lambda: formats.gemm([[1]], [[1]], "fp16", gpu="v100"), "8.0 or later"),
        (lambda: formats.gemm([[1]], [[1]], "int8"), "exact"),
        (lambda: formats.gemm([[1]], [[1]], "fp16", gpu="t4"), "t4"),
        (lambda: formats.dot([1], [1, 2], "fp16"), "one length"),
        (lambda: formats.matmul([[1]], [[1]], "fp16", c=[1, 2]), "c has shape"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(tj.BadInputError, match=cause):
        call()
