"""`gemm`, `linear` and `quantize` on tensors: autocast, and the choice of a way to the kernel."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active, _is_tracing, _len_torch_dispatch_stack
from torch.autograd import profiler
from torch.compiler import is_compiling

from .._gemm import warn_of_lost_gradients
from .._problem import Options
from .._recipes import DTYPES, TRAITS, WeightsForm
from .._weights import linear_options
from . import _emulation, _launch
from . import _operators as operators

_ORDINARY = (Tensor, torch.nn.Parameter)
FORMATS = {torch.float32: "fp32", torch.float16: "fp16", torch.bfloat16: "bf16"}
TORCH_DTYPES = {format: getattr(torch, dtype) for format, dtype in DTYPES.items()}
_CODE_FORMATS = {DTYPES[format]: format for format in _emulation.CODES}
_known_options = functools.lru_cache(maxsize=4096)(linear_options)


def _needs_gradient(tensors: Sequence[Tensor | None]) -> bool:
    return torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors)


def is_unwatched(tensors: Sequence[Any]) -> bool:
    """Whether the dispatcher would only cost time: nothing traces, records or transforms."""
    if (
        is_compiling()
        or _len_torch_dispatch_stack()
        or _are_functorch_transforms_active()
        or _is_tracing()
        or profiler._is_profiler_enabled
    ):
        return False
    records = torch.is_grad_enabled()
    for tensor in tensors:
        if tensor is not None and (
            type(tensor) not in _ORDINARY or (records and tensor.requires_grad)
        ):
            return False
    return not tensors[0].is_meta


def autocast_dtype(x: Tensor) -> torch.dtype | None:
    if not torch._C._is_any_autocast_enabled():
        return None
    device = "cuda" if x.is_cuda else "cpu"
    if torch.is_autocast_enabled(device) and x.dtype in FORMATS:
        return torch.get_autocast_dtype(device)
    return None


def autocast_to(tensor: Tensor | None, dtype: torch.dtype) -> Any:
    return tensor.to(dtype) if tensor is not None and tensor.dtype in FORMATS else tensor


def gemm_of_tensors(tensors: list[Any], options: Options) -> Any:
    """`tensors` are in the order of ARRAYS."""
    out = tensors[2]
    if out is None and options.format is None and (dtype := autocast_dtype(tensors[0])):
        tensors[0], tensors[1] = autocast_to(tensors[0], dtype), autocast_to(tensors[1], dtype)
    if out is None:
        if is_unwatched(tensors):
            return _launch.multiply(tensors, options)
        return operators.gemm(*tensors[:2], *tensors[3:], *options[:-1])

    if _needs_gradient(tensors):
        warn_of_lost_gradients(tensors, "autograd cannot follow a product into out; leave that out")
    with torch.no_grad():
        if is_unwatched(tensors):
            _launch.multiply(tensors, options)
            torch.autograd.graph.increment_version(out)
        else:
            operators.gemm_into(*tensors, *options[:-1])
    return out


def linear_of_tensors(
    x: Any,
    data: Any,
    form: WeightsForm,
    bias: Any,
    residual: Any,
    activation: str,
    out_format: str | None,
) -> Any:
    if dtype := autocast_dtype(x):
        if form.recipe == "plain":
            x, data = x.to(dtype), autocast_to(data, dtype)
            form = WeightsForm("plain", "", *form[2:])
        elif TORCH_DTYPES[form.format] in FORMATS:
            x = x.to(TORCH_DTYPES[form.format])
        if out_format is None and residual is None:
            out_format = FORMATS[dtype]
    tensors = (x, data, bias, residual)
    if is_unwatched(tensors):
        options = _known_options(form, activation, out_format)
        return operators.run_linear(x, None, data, bias, residual, options)

    x_scales = None
    recipe = TRAITS.get(form.recipe)
    if (
        is_compiling()
        and recipe is not None
        and recipe.a_scaling != "none"
        and x.dtype == TORCH_DTYPES[form.format]
        and form.inputs > 0
        and not _needs_gradient(tensors)
    ):
        # Spelled out, the quantiser fuses into whatever makes x, and layers that share x share it.
        out_format = out_format or FORMATS[x.dtype if residual is None else residual.dtype]
        x, x_scales = _emulation.quantized(x, recipe.a_element, recipe.a_scaling == "segment")
    return operators.linear(x, x_scales, data, bias, residual, activation, out_format, *form)


def linear_as_given(x: Tensor, data: Tensor, form: WeightsForm, bias: Tensor | None) -> Tensor:
    """The result has the dtype that `F.linear` would give, whichever the weights take."""
    dtype, out_format = TORCH_DTYPES[form.format], None
    if x.dtype != dtype and x.dtype in FORMATS and not autocast_dtype(x):
        x, out_format = x.to(dtype), FORMATS[x.dtype]
    result: Tensor = linear_of_tensors(x, data, form, bias, None, "none", out_format)
    return result


def cast_tensor(x: Tensor, format: str, transposed: bool) -> Any:
    """A matrix's FP8 codes, those transposed if they are wanted, and their one scale."""
    if is_compiling():
        return _emulation.cast(x, format, transposed)
    return (operators.run_cast if is_unwatched((x,)) else operators.cast)(x, format, transposed)


def quantize_tensor(x: Any, format: str, block: bool) -> Any:
    format = _CODE_FORMATS.get(format, format)
    is_usual = format in _emulation.CODES and x.dtype in FORMATS and x.dim() > 0
    if is_compiling() and is_usual and x.shape[-1] > 0:
        return _emulation.quantized(x.detach(), format, block)
    if is_unwatched((x,)):
        return operators.run_quantize(x, format, block)
    return operators.quantize(x, format, block)
