"""`conv2d` on tensors: the operator, its gradients, and the short way to its kernel."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor

from .. import _conv
from .._arrays import HOST
from .._conv import ARRAYS, Options
from .._errors import BadInputError
from .._layouts import BEST_ALIGNMENT, Spec, alignment_at
from . import _launch
from ._functions import autocast_dtype, autocast_to, is_unwatched
from ._operators import LIBRARY, define, require_strided


def _empty_result(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.empty(shape, dtype=dtype, device=device, memory_format=torch.channels_last)


@functools.lru_cache(maxsize=4096)
def _planned(options: Options, *keys: Any) -> tuple[Any, tuple[int, ...], torch.dtype]:
    """The plan is None on the host."""
    specs: list[Spec | None] = []
    for name, key in zip(ARRAYS, keys, strict=True):
        if key is None:
            specs.append(None)
            continue
        dtype, shape, strides, address, device = key
        if device != keys[0][-1]:
            raise BadInputError(f"{name} is on {device}, and x on {keys[0][-1]}; move it")
        specs.append(Spec(_launch.dtype_name(dtype), tuple(shape), strides, alignment_at(address)))
    gpu = _launch.gpu_of(keys[0][-1])
    if gpu == HOST:
        conv, (_, shape, dtype) = None, _conv.described(specs, options)
    else:
        conv, shape, dtype = _conv.planned(gpu, tuple(specs), options)
    return conv, shape, getattr(torch, dtype)


def _emulated(tensors: Sequence[Any], options: Options, result: Tensor) -> Tensor:
    x, weight, scale, bias, residual = tensors
    real = torch.float64 if x.dtype == torch.int8 else torch.float32
    values = F.conv2d(x.to(real), weight.to(real), None, *options[:3])
    factor = 1 if scale is None else scale[:, None, None]
    values *= factor
    if bias is not None:
        values += bias.to(real)[:, None, None] * (1 if bias.is_floating_point() else factor)
    if residual is not None:
        values += residual
    if options.relu:
        values.relu_()
    if not result.is_floating_point():
        limits = torch.iinfo(result.dtype)
        values.round_().clamp_(limits.min, limits.max)
    return result.copy_(values)


def _convolve(given: Sequence[Tensor | None], options: Options) -> Tensor:
    tensors, addresses = [*given], [0] * len(ARRAYS)
    keys: list[Any] = [None] * len(ARRAYS)
    for place, tensor in enumerate(given):
        if tensor is None:
            continue
        require_strided(tensor, ARRAYS[place])
        if tensor.is_neg():
            tensor = tensor.resolve_neg()
        if place >= ARRAYS.index("scale"):
            layout = torch.channels_last if tensor.dim() == 4 else torch.contiguous_format
            tensor = tensor.contiguous(memory_format=layout)
        tensors[place], addresses[place] = tensor, tensor.data_ptr()
        low = addresses[place] % BEST_ALIGNMENT
        keys[place] = tensor.dtype, tensor.shape, tensor.stride(), low, tensor.device
    conv, shape, dtype = _planned(options, *keys)
    device = keys[0][-1]
    result = _empty_result(shape, dtype, device)
    if conv is None:
        return _emulated(tensors, options, result)
    # It is freed on return, and PyTorch gives its memory only to later work on this stream.
    size = conv.workspace_bytes
    workspace = result.new_empty(size, dtype=torch.uint8) if size else result
    stream = _launch.current_stream(_launch.gpu_of(device))
    conv.run(*addresses, result.data_ptr(), workspace.data_ptr(), stream)
    return result


def _options_in(arguments: Sequence[Any]) -> Options:
    stride, padding, dilation, *rest = arguments[len(ARRAYS) :]
    return Options(tuple(stride), tuple(padding), tuple(dilation), *rest)


def _kernel(*arguments: Any) -> Tensor:
    return _convolve(arguments[: len(ARRAYS)], _options_in(arguments))


def _fake(*arguments: Any) -> Tensor:
    (x, weight, *_), options = arguments, _options_in(arguments)
    dtypes = [t if t is None else _launch.dtype_name(t.dtype) for t in arguments[: len(ARRAYS)]]
    dtype = getattr(torch, _conv.result_dtype(dtypes, options))
    return _empty_result(_conv.result_shape(x.shape, weight.shape, options), dtype, x.device)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, weight, scale, bias, _ = inputs[: len(ARRAYS)]
    if any(t is not None and t.requires_grad and t.itemsize == 1 for t in (x, weight)) or (
        scale is not None and scale.requires_grad
    ):
        raise BadInputError("conv2d has no gradient for a scale or for FP8 operands; detach them")
    ctx.options, ctx.bias_dtype = _options_in(inputs), None if bias is None else bias.dtype
    ctx.save_for_backward(x, weight, scale, output if ctx.options.relu else None)


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    """On PyTorch's kernels."""
    x, weight, scale, output = ctx.saved_tensors
    wants_x, wants_weight, _, wants_bias, wants_residual, *rest = ctx.needs_input_grad
    if output is not None:
        gradient = torch.ops.aten.threshold_backward(gradient, output, 0)
    of_x = of_weight = None
    if wants_x or wants_weight:
        scaled = (gradient if scale is None else gradient * scale[:, None, None]).to(x.dtype)
        of_x, of_weight, _ = torch.ops.aten.convolution_backward(
            scaled,
            x,
            weight,
            None,
            *ctx.options[:3],
            False,
            [0, 0],
            1,
            [wants_x, wants_weight, False],
        )
    of_bias = gradient.sum((0, 2, 3), dtype=ctx.bias_dtype) if wants_bias else None
    return of_x, of_weight, None, of_bias, gradient if wants_residual else None, *[None] * len(rest)


operator = define(
    "conv2d(Tensor x, Tensor weight, Tensor? scale, Tensor? bias, Tensor? residual, int[2] stride, "
    "int[2] padding, int[2] dilation, bool relu, str? out_format) -> Tensor",
    _kernel,
    _fake,
)
torch.library.register_autograd(operator, _backward, setup_context=_save, lib=LIBRARY)


def conv_of_tensors(tensors: list[Any], options: Options) -> Any:
    """`tensors` are in the order of ARRAYS."""
    if dtype := autocast_dtype(tensors[0]):
        tensors = [tensors[0].to(dtype), autocast_to(tensors[1], dtype), *tensors[2:]]
    if is_unwatched(tensors):
        return _convolve(tensors, options)
    return operator(*tensors, *options)
