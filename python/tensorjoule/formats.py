"""Exact number formats, and the tensor cores' arithmetic, on NumPy arrays. No GPU is needed.

Other libraries' arrays are copied to the host, and a dtype may stand for a format's name.
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import flag, format_text, public, reading, real, text, warn, whole
from ._errors import BadInputError

__all__ = [
    "Analysis",
    "Info",
    "Loss",
    "MxBlocks",
    "Nvfp4Blocks",
    "analyse",
    "decode",
    "decode_mx",
    "decode_nvfp4",
    "dot",
    "encode",
    "encode_mx",
    "encode_nvfp4",
    "gemm",
    "info",
    "matmul",
    "round",
]

Rounding = Literal["nearest-even", "toward-zero", "stochastic"]
ScaleRule = Literal["ocp", "nvidia"]


@dataclass(frozen=True)
class Info:
    """An encoding's layout and limits."""

    name: str
    bits: int
    exponent_bits: int
    fraction_bits: int
    code_bytes: int
    lowest: float
    largest: float
    smallest_normal: float
    smallest: float
    has_infinity: bool
    has_nan: bool


class MxBlocks(NamedTuple):
    """A code for each value, and an E8M0 code for each block of 32 along the last axis."""

    codes: NDArray[np.uint8]
    scales: NDArray[np.uint8]


class Nvfp4Blocks(NamedTuple):
    """An E2M1 code for each value, an E4M3 code for each 16 along the last axis, and one scale."""

    codes: NDArray[np.uint8]
    scales: NDArray[np.uint8]
    tensor_scale: float


class Loss(NamedTuple):
    underflow_share: float
    overflow_share: float
    relative_error: float
    max_error: float


@dataclass(frozen=True)
class Analysis:
    """What an array loses in one format: as it is, and divided by the best scale."""

    format: str
    scale_rule: str | None
    loss: Loss
    best_scale: float | None
    scaled_loss: Loss
    non_finite: int


def _on_host(values: Any, name: str) -> NDArray[Any]:
    if np.ma.is_masked(values):
        raise BadInputError(f"{name} has masked entries; fill them in or leave them out")
    with reading(name):
        if (torch := sys.modules.get("torch")) and isinstance(values, torch.Tensor):
            tensor = values.detach().cpu()
            # NumPy has no BF16 or FP8, and FP32 holds their values.
            narrow = tensor.is_floating_point() and tensor.element_size() < 4
            values = (tensor.float() if narrow else tensor).numpy(force=True)
        elif (cupy := sys.modules.get("cupy")) and isinstance(values, cupy.ndarray):
            values = values.get(order="A")
        return np.asarray(values)


def _reals(values: ArrayLike, name: str = "values") -> NDArray[Any]:
    """As float32 where that is exact, and otherwise as float64."""
    array = _on_host(values, name)
    for dtype in (np.float32, np.float64):
        if np.can_cast(array.dtype, dtype):
            return np.require(array, dtype, ("C", "A"))
    raise BadInputError(f"{name} must be real numbers of at most 64 bits, not {array.dtype}")


def _doubles(values: ArrayLike, name: str = "values") -> NDArray[np.float64]:
    return _reals(values, name).astype(np.float64, copy=False)


def _codes(codes: ArrayLike, code_bytes: int) -> NDArray[Any]:
    array = _on_host(codes, "codes")
    dtype = np.dtype(f"u{code_bytes}")
    if array.dtype != dtype and array.size:
        if array.dtype.kind not in "iu":
            raise BadInputError(f"codes must be integers, not {array.dtype}; view them as {dtype}")
        if array.min() < 0 or array.max() > np.iinfo(dtype).max:
            raise BadInputError(f"codes must fit {dtype}, not {array.min()} to {array.max()}")
    return np.require(array, dtype, ("C", "A"))


def _flat(array: NDArray[Any]) -> Any:
    return array.reshape(-1)


def _row_length(array: NDArray[Any]) -> int:
    return int(array.shape[-1]) if array.ndim else 1


def _scales_shape(array: NDArray[Any], block: int) -> tuple[int, ...]:
    return (*array.shape[:-1], -(-_row_length(array) // block))


def _empty_blocks(array: NDArray[Any], block: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    return np.empty(array.shape, np.uint8), np.empty(_scales_shape(array, block), np.uint8)


def _blocks(codes: ArrayLike, scales: ArrayLike, block: int) -> tuple[NDArray[Any], NDArray[Any]]:
    elements, factors = _codes(codes, 1), _codes(scales, 1)
    if factors.shape != (needed := _scales_shape(elements, block)):
        raise BadInputError(
            f"codes of shape {elements.shape} need scales of shape {needed}, not {factors.shape}"
        )
    return elements, factors


def _conversion(rounding: Rounding, saturate: bool, seed: int) -> _native.Conversion:
    return _native.Conversion(
        text(rounding, "rounding"), flag(saturate, "saturate"), whole(seed, "seed", 0, 2**64 - 1)
    )


def _format(name: str, rule: ScaleRule = "ocp") -> _native.NumberFormat:
    name = format_text(name)
    if name.strip().lower() == "mxfp6":
        warn("here mxfp6 means mxfp6-e2m3; the recipe mxfp6 stores mxfp6-e3m2")
    return _native.NumberFormat(name, text(rule, "scale_rule"))


def _plain_format(name: str, verb: str) -> _native.NumberFormat:
    format = _format(name)
    if format.scale_rule or format.nvfp4:
        instead = f"{verb}_nvfp4" if format.nvfp4 else f"{verb}_mx"
        raise BadInputError(f"{format.name} has scales as well as codes; use {instead}")
    return format


def _mx_format(name: str, rule: ScaleRule = "ocp") -> _native.NumberFormat:
    format = _format(name, rule)
    if format.nvfp4:
        raise BadInputError("nvfp4 is not an MX format; use encode_nvfp4 and decode_nvfp4")
    if not format.scale_rule:
        raise BadInputError(f"{format.name} is not an MX format, such as mxfp8 or mxfp4")
    return format


@public
def info(format: str) -> Info:
    """For a block format, that of its elements."""
    return Info(**_format(format).traits)


@public
def encode(
    values: ArrayLike,
    format: str,
    *,
    rounding: Rounding = "nearest-even",
    saturate: bool = False,
    seed: int = 0,
) -> NDArray[np.unsignedinteger[Any]]:
    """Each value's code, as uint8, uint16 or uint32."""
    parsed, array = _plain_format(format, "encode"), _reals(values)
    codes = np.empty(array.shape, f"u{parsed.traits['code_bytes']}")
    conversion = _conversion(rounding, saturate, seed)
    _native.formats_encode(parsed, _flat(array), _flat(codes).view(np.uint8), conversion)
    return codes


@public
def decode(codes: ArrayLike, format: str) -> NDArray[np.float32]:
    parsed = _plain_format(format, "decode")
    array = _codes(codes, parsed.traits["code_bytes"])
    values = np.empty(array.shape, np.float32)
    _native.formats_decode(parsed, _flat(array).view(np.uint8), _flat(values))
    return values


@public
def round(
    values: ArrayLike,
    format: str,
    *,
    rounding: Rounding = "nearest-even",
    saturate: bool = False,
    seed: int = 0,
    scale_rule: ScaleRule = "ocp",
) -> NDArray[np.floating[Any]]:
    """The values as `format` holds them: in float32 or, for block formats, float64."""
    parsed = _format(format, scale_rule)
    if parsed.nvfp4:
        return decode_nvfp4(*encode_nvfp4(values, rounding=rounding, seed=seed))
    if parsed.scale_rule:
        blocks = encode_mx(values, parsed.name, scale_rule=scale_rule, rounding=rounding, seed=seed)
        return decode_mx(*blocks, parsed.name)
    array = _reals(values)
    results = np.empty(array.shape, np.float32)
    conversion = _conversion(rounding, saturate, seed)
    _native.formats_round(parsed, _flat(array), _flat(results), conversion)
    return results


@public
def encode_mx(
    values: ArrayLike,
    format: str,
    *,
    scale_rule: ScaleRule = "ocp",
    rounding: Rounding = "nearest-even",
    seed: int = 0,
) -> MxBlocks:
    parsed, array = _mx_format(format, scale_rule), _doubles(values)
    codes, scales = _empty_blocks(array, _native.MX_BLOCK)
    conversion = _conversion(rounding, True, seed)
    _native.formats_encode_mx(
        parsed, _flat(array), _row_length(array), conversion, _flat(codes), _flat(scales)
    )
    return MxBlocks(codes, scales)


@public
def decode_mx(codes: ArrayLike, scales: ArrayLike, format: str) -> NDArray[np.float64]:
    elements, powers = _blocks(codes, scales, _native.MX_BLOCK)
    values = np.empty(elements.shape)
    _native.formats_decode_mx(
        _mx_format(format), _flat(elements), _flat(powers), _row_length(elements), _flat(values)
    )
    return values


@public
def encode_nvfp4(
    values: ArrayLike, *, rounding: Rounding = "nearest-even", seed: int = 0
) -> Nvfp4Blocks:
    """`rounding` is that of the elements; scales are rounded to nearest even."""
    array = _doubles(values)
    codes, scales = _empty_blocks(array, _native.NVFP4_BLOCK)
    conversion = _conversion(rounding, True, seed)
    tensor_scale = _native.formats_encode_nvfp4(
        _flat(array), _row_length(array), conversion, _flat(codes), _flat(scales)
    )
    return Nvfp4Blocks(codes, scales, tensor_scale)


@public
def decode_nvfp4(codes: ArrayLike, scales: ArrayLike, tensor_scale: float) -> NDArray[np.float64]:
    """Each element times its block's scale and `tensor_scale`, which is taken as FP32."""
    elements, factors = _blocks(codes, scales, _native.NVFP4_BLOCK)
    scale, values = real(tensor_scale, "tensor_scale"), np.empty(elements.shape)
    _native.formats_decode_nvfp4(
        _flat(elements), _flat(factors), scale, _row_length(elements), _flat(values)
    )
    return values


@public
def analyse(
    values: ArrayLike, formats: str | Iterable[str] | None = None, *, scale_rule: ScaleRule = "ocp"
) -> dict[str, Analysis]:
    """By format's name; by default for every format narrower than FP32."""
    array = _doubles(values)
    if formats is None:
        formats = dict.fromkeys(format.name for format in _native.narrow_formats())
    is_one = isinstance(formats, str) or not isinstance(formats, Iterable)
    with reading("formats"):
        names: list[Any] = [formats] if is_one else list(formats)
    chosen = [_format(name, scale_rule) for name in names]
    non_finite, found = _native.formats_analyse(_flat(array), _row_length(array), chosen)
    return {
        each.format.name: Analysis(
            each.format.name,
            each.format.scale_rule,
            Loss(*each.loss),
            each.best_scale,
            Loss(*each.scaled_loss),
            non_finite,
        )
        for each in found
    }


@public
def matmul(
    a: ArrayLike,
    b: ArrayLike,
    format: str,
    *,
    c: ArrayLike = 0,
    gpu: str = "h100",
    promote: bool = False,
    rounding: Rounding = "nearest-even",
    saturate: bool = False,
    seed: int = 0,
    scale_rule: ScaleRule = "ocp",
) -> NDArray[np.float32]:
    """a @ b + c with the operands rounded to `format`, in the bits that `gpu` gives.

    With `promote`, each 128 bytes of K are summed from zero and then added in FP32.
    """
    left, right = _matrices(a, b)
    (m, k), n = left.shape, right.shape[1]
    sums, start = np.empty((m, n), np.float32), _reals(c, "c")
    try:
        sums[...] = start
    except ValueError:
        raise BadInputError(f"c has shape {start.shape}, and the product {(m, n)}") from None
    _native.formats_matmul(
        _flat(left),
        _flat(right),
        _flat(sums),
        [m, n, k],
        text(gpu, "gpu"),
        _format(format, scale_rule),
        _conversion(rounding, saturate, seed),
        flag(promote, "promote"),
    )
    return sums


@public
def dot(a: ArrayLike, b: ArrayLike, format: str, **options: Any) -> np.float32:
    """matmul, with its options, for two vectors."""
    left, right = _reals(a, "a"), _reals(b, "b")
    if left.ndim != 1 or left.shape != right.shape:
        raise BadInputError(
            f"a and b must be vectors of one length, not {left.shape} and {right.shape}"
        )
    return np.float32(matmul(left[None, :], right[:, None], format, **options)[0, 0])


@public
def gemm(
    a: ArrayLike,
    b: ArrayLike,
    format: str,
    *,
    gpu: str = "h100",
    out_format: str | None = None,
    accumulation: Literal["accurate", "fast"] = "accurate",
) -> NDArray[np.float32]:
    """The values that tensorjoule.gemm gives on `gpu`, for dense operands laid out like these."""
    format, gpu = format_text(format), text(gpu, "gpu")
    out_format = None if out_format is None else format_text(out_format, "out_format")
    arrays = _on_host(a, "a"), _on_host(b, "b")
    left, right = _matrices(*arrays)
    stored = "fp32" if _native.format_bits(format) >= 32 else _native.format_name(format)
    # A vector is contiguous both ways, and then counts as contiguous along K.
    a_by_rows = arrays[0].flags.c_contiguous or not arrays[0].flags.f_contiguous
    b_by_rows = not arrays[1].flags.f_contiguous
    sums = np.empty((left.shape[0], right.shape[1]), np.float32)
    problem = _native.GemmProblem()
    problem.shape = (left.shape[0], right.shape[1], left.shape[1])
    problem.format, problem.output, problem.accumulation = format, out_format, accumulation
    problem.a, problem.b = _native.MatrixLayout(a_by_rows), _native.MatrixLayout(b_by_rows)
    _native.formats_gemm(
        problem,
        _flat(encode(left if a_by_rows else left.T, stored)).view(np.uint8),
        _flat(encode(right if b_by_rows else right.T, stored)).view(np.uint8),
        _flat(sums),
        gpu,
    )
    return sums


def _matrices(a: ArrayLike, b: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    left, right = _on_host(a, "a"), _on_host(b, "b")
    if left.ndim != 2 or right.ndim != 2 or left.shape[1] != right.shape[0]:
        raise BadInputError(
            f"a and b must be [M, K] and [K, N], not {left.shape} and {right.shape}"
        )
    _native.formats_require_emulable(left.shape[0], right.shape[1], left.shape[1])
    return _doubles(left, "a"), _doubles(right, "b")
