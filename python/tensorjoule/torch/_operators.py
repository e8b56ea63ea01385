"""`torch.ops.tensorjoule`: each operator's schema, its kernel and its fake kernel."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._arrays import HOST
from .._errors import BadInputError
from .._layouts import Spec, dense, rows_of
from .._problem import ARRAYS, Options, product_of, result_dtype, result_shape
from .._quantize import code_dtype, quantize_rows
from .._recipes import WeightsForm, blocks
from .._weights import Weights, linear_options
from . import _emulation, _launch

LIBRARY = torch.library.Library("tensorjoule", "DEF")

_GEMM_ARGUMENTS = (
    "Tensor? a_scale, Tensor? b_scale, Tensor? column_scale, Tensor? bias, Tensor? residual, "
    "Tensor? offsets, str? format, str? out_format, int? k, float alpha, float beta, "
    "str activation, str bit_product, str accumulation, int? workspace_limit=None, "
    'str a_hint="none", str b_hint="none"'
)
_FORM_ARGUMENTS = "str recipe, str format, SymInt outputs, SymInt inputs, int group"


def define(schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> Any:
    # The compiler must keep the layouts that the caller chose: others may be refused, or dearer.
    name = LIBRARY.define(schema, tags=(torch.Tag.needs_exact_strides, torch.Tag.pt2_compliant_tag))
    LIBRARY.impl(name, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"tensorjoule::{name}", fake, lib=LIBRARY)
    return getattr(torch.ops.tensorjoule, name).default


def _specs(tensors: tuple[Tensor | None, ...]) -> dict[str, Spec]:
    """Without strides, which say nothing of a result's shape and dtype."""
    return {
        name: Spec(_launch.dtype_name(tensor.dtype), tuple(tensor.shape), ())
        for name, tensor in zip(ARRAYS, tensors, strict=True)
        if tensor is not None
    }


def _gemm(a: Tensor, b: Tensor, *rest: Any) -> Tensor:
    return _launch.multiply((a, b, None, *rest[:6]), Options(*rest[6:]))


def _fake_gemm(a: Tensor, b: Tensor, *rest: Any) -> Tensor:
    specs = _specs((a, b, None, *rest[:6]))
    shape = result_shape(specs["a"].shape, specs["b"].shape, grouped="offsets" in specs)
    return a.new_empty(shape, dtype=getattr(torch, result_dtype(specs, Options(*rest[6:]))))


def _gemm_into(a: Tensor, b: Tensor, out: Tensor, *rest: Any) -> None:
    _launch.multiply((a, b, out, *rest[:6]), Options(*rest[6:]))
    torch.autograd.graph.increment_version(out)


def _grouped_outer(a: Tensor, b: Tensor, offsets: Tensor) -> Tensor:
    """a[rows].T @ b[rows] for each group's rows. It waits for the offsets to reach the host."""
    result = a.new_zeros((len(offsets), a.shape[1], b.shape[1]))
    start = 0
    for matrix, offset in zip(result, offsets.tolist(), strict=True):
        end = min(max(offset, start), len(a))
        if end > start:
            _launch.multiply((a[start:end].T, b[start:end], matrix, *[None] * 6), Options())
        start = end
    return result


def require_strided(tensor: Tensor, name: str) -> None:
    if tensor.layout is not torch.strided:
        raise BadInputError(f"{name} is {tensor.layout}, and must be dense")


def run_linear(
    x: Tensor,
    x_scales: Tensor | None,
    data: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    options: Options,
) -> Tensor:
    require_strided(x, "x")
    x = x.contiguous()
    residual = None if residual is None else residual.contiguous()
    x_scales = None if x_scales is None else x_scales.contiguous()
    tensors = (x, data, None, x_scales, None, None, bias, residual, None)
    if x.is_cuda or _launch.gpu_of(x.device) != HOST:
        return _launch.multiply(tensors, options)

    if any(tensor is not None and tensor.device != x.device for tensor in tensors):
        raise BadInputError("x is in host memory, and the weights, bias or residual not; move it")
    require_strided(data, "weight")
    if x.dtype == torch.float64:
        raise BadInputError("x is float64, which no kernel takes; convert it to float32")
    specs = {name: dense(spec.dtype, spec.shape) for name, spec in _specs(tensors).items()}
    dtype = getattr(torch, product_of(specs, options).out.dtype)
    form = options.weights
    assert form is not None
    if x_scales is None:
        values = _emulation.as_multiplied(x, form.recipe)
    else:
        values = _emulation.scaled(x, x_scales)
    return _emulation.linear(values, data, form, bias, residual, options.activation).to(dtype)


def options_of_linear(activation: str, out_format: str | None, *form: Any) -> Options:
    return linear_options(WeightsForm(*form), activation, out_format)


def _linear(
    x: Tensor,
    x_scales: Tensor | None,
    data: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    *rest: Any,
) -> Tensor:
    return run_linear(x, x_scales, data, bias, residual, options_of_linear(*rest))


def _fake_linear(
    x: Tensor,
    x_scales: Tensor | None,
    data: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    *rest: Any,
) -> Tensor:
    options = options_of_linear(*rest)
    dtype = result_dtype(_specs((x, data, None, None, None, None, bias, residual, None)), options)
    return x.new_empty((*x.shape[:-1], WeightsForm(*rest[2:]).outputs), dtype=getattr(torch, dtype))


def _dequantize(data: Tensor, *form: Any) -> Any:
    return Weights(data, WeightsForm(*form)).dequantize()


def _fake_dequantize(data: Tensor, *form: Any) -> Tensor:
    return data.new_empty(Weights(data, WeightsForm(*form)).shape, dtype=torch.float32)


def run_quantize(x: Tensor, format: str, block: bool) -> tuple[Tensor, Tensor]:
    if x.dim() == 0:
        raise BadInputError("x is a scalar; it must have rows")
    require_strided(x, "x")
    return quantize_rows(x.contiguous(), _native.format_name(format), block)


def _fake_quantize(x: Tensor, format: str, block: bool) -> tuple[Tensor, Tensor]:
    scales_shape = (*x.shape[:-1], blocks(x.shape[-1]) if block else 1)
    codes = x.new_empty(x.shape, dtype=getattr(torch, code_dtype(format)))
    return codes, x.new_empty(scales_shape, dtype=torch.float32)


def _empty_cast(x: Tensor, format: str, transposed: bool) -> tuple[Tensor, Tensor, Tensor]:
    codes = x.new_empty(x.shape, dtype=_emulation.CODES[format])
    columns = codes.new_empty(x.shape[::-1] if transposed else 0)
    return codes, columns, x.new_empty((), dtype=torch.float32)


def run_cast(x: Tensor, format: str, transposed: bool) -> tuple[Tensor, Tensor, Tensor]:
    if x.dim() != 2 or format not in ("e4m3", "e5m2"):
        raise BadInputError('cast takes a matrix, and "e4m3" or "e5m2"')
    if not x.is_cuda:
        return _emulation.cast(x, format, transposed)
    x, gpu = x.resolve_neg().contiguous(), x.device.index
    codes, columns, scale = _empty_cast(x, format, transposed)
    workspace = x.new_empty(_native.WHOLE_WORKSPACE_BYTES, dtype=torch.uint8)
    source = rows_of(dense(_launch.dtype_name(x.dtype), x.shape), x.data_ptr(), "x")
    result = _native.WholeMatrix(
        format, *[t.data_ptr() for t in (codes, columns, scale, workspace)]
    )
    _native.quantise_whole(gpu, _launch.current_stream(gpu), source, result)
    return codes, columns, scale


gemm = define(f"gemm(Tensor a, Tensor b, {_GEMM_ARGUMENTS}) -> Tensor", _gemm, _fake_gemm)
gemm_into = define(
    f"gemm_into(Tensor a, Tensor b, Tensor(a!) out, {_GEMM_ARGUMENTS}) -> ()",
    _gemm_into,
    lambda *arguments: None,
)
grouped_outer = define(
    "grouped_outer(Tensor a, Tensor b, Tensor offsets) -> Tensor",
    _grouped_outer,
    lambda a, b, offsets: a.new_empty((offsets.shape[0], a.shape[1], b.shape[1])),
)
linear = define(
    "linear(Tensor x, Tensor? x_scales, Tensor weight, Tensor? bias, Tensor? residual, "
    f"str activation, str? out_format, {_FORM_ARGUMENTS}) -> Tensor",
    _linear,
    _fake_linear,
)
cast = define(
    "cast(Tensor x, str format, bool transposed) -> (Tensor, Tensor, Tensor)", run_cast, _empty_cast
)
dequantize = define(
    f"dequantize(Tensor weight, {_FORM_ARGUMENTS}) -> Tensor", _dequantize, _fake_dequantize
)
quantize = define(
    "quantize(Tensor x, str format, bool block) -> (Tensor, Tensor)", run_quantize, _fake_quantize
)
