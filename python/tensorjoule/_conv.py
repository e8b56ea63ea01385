"""Forward 2-D convolution, of arrays in PyTorch's shapes."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _native
from ._arguments import flag, format_text, public, text, whole, wrong_type
from ._arrays import ArrayT, SupportsDLPack, is_tensor, library_of
from ._errors import BadInputError, BadTypeError
from ._gemm import all_tensors
from ._layouts import Spec, require_dense, spec_of

# Every array that a convolution may have, in the order in which they are passed around.
ARRAYS = ("x", "weight", "scale", "bias", "residual")
_FORMATS = {
    "float16": "fp16",
    "bfloat16": "bf16",
    "float32": "tf32",
    "int8": "int8",
    "float8_e4m3fn": "e4m3",
}

Pair = tuple[int, int]
Specs = Sequence[Spec | None]


class Options(NamedTuple):
    stride: Pair = (1, 1)
    padding: Pair = (0, 0)
    dilation: Pair = (1, 1)
    relu: bool = False
    out_format: str | None = None


def result_shape(x: Sequence[int], weight: Sequence[int], options: Options) -> tuple[int, ...]:
    if len(x) != 4 or len(weight) != 4 or x[1] != weight[1]:
        raise BadInputError(
            f"x is {list(x)} and weight is {list(weight)}; they must be [N, C, H, W] and "
            "[K, C, R, S]"
        )
    stride, padding, dilation = options[:3]
    sides = [
        (x[2 + i] + 2 * padding[i] - dilation[i] * (weight[2 + i] - 1) - 1) // stride[i] + 1
        for i in range(2)
    ]
    return (x[0], weight[0], *sides)


def result_dtype(dtypes: Sequence[str | None], options: Options) -> str:
    x, weight, scale, bias, residual = dtypes
    if x not in _FORMATS or weight != x:
        raise BadInputError(
            f"x is {x} and weight is {weight}; both must be the same one of {', '.join(_FORMATS)}"
        )
    if options.out_format is not None:
        return _native.format_dtype(options.out_format)
    if residual is not None:
        return residual
    if x == "int8" and (scale is not None or bias not in (None, "int32")):
        return "bfloat16"
    return _native.format_dtype(_native.default_output(_FORMATS[x]))


def described(specs: Specs, options: Options) -> tuple[_native.ConvProblem, tuple[int, ...], str]:
    """The problem, and the result's shape and dtype. A residual must be channels-last by now."""
    x, weight, scale, bias, residual = specs
    assert x is not None
    assert weight is not None
    shape = result_shape(x.shape, weight.shape, options)
    dtype = result_dtype([spec and spec.dtype for spec in specs], options)
    for name, vector in (("scale", scale), ("bias", bias)):
        if vector is not None:
            if vector.shape != shape[1:2] or (name == "scale" and vector.dtype != "float32"):
                wanted = "float32" if name == "scale" else "a value"
                raise BadInputError(
                    f"{name} is {vector}; give {wanted} for each of {shape[1]} filters"
                )
            require_dense(vector, name)
    problem = _native.ConvProblem(
        x.shape,
        x.strides,
        weight.shape,
        weight.strides,
        *options[:3],
        format=_FORMATS[x.dtype],
        output=dtype,
        alignment=min(spec.alignment for spec in (x, weight, residual) if spec is not None),
        scale=scale is not None,
        bias=None if bias is None else bias.dtype,
        residual=residual is not None,
        relu=options.relu,
    )
    if residual is not None and (residual.dtype, residual.shape) != (dtype, shape):
        raise BadInputError(f"residual is {residual}, and the result is {dtype}{list(shape)}")
    return problem, shape, dtype


@functools.lru_cache(maxsize=1024)
def planned(
    device: int, specs: Specs, options: Options
) -> tuple[_native.Conv, tuple[int, ...], str]:
    problem, shape, dtype = described(specs, options)
    return _native.Conv(device, problem), shape, dtype


def _pair(value: Any, name: str, least: int) -> Pair:
    sides = value if isinstance(value, tuple | list) else [value]
    if len(sides) not in (1, 2):
        raise wrong_type(value, name, "a whole number, or a pair of them")
    return whole(sides[0], name, least, 2**31 - 1), whole(sides[-1], name, least, 2**31 - 1)


def named_padding(name: str, window: Sequence[int], stride: Pair, dilation: Pair) -> Pair:
    if name == "valid":
        return 0, 0
    if name != "same":
        raise BadInputError(f'padding must be "same", "valid" or a number, not {name!r}')
    down, across = (dilation[i] * (window[i] - 1) for i in range(2))
    if tuple(stride) != (1, 1) or down % 2 or across % 2:
        raise BadInputError('"same" needs a stride of 1, and a window that pads both sides alike')
    return down // 2, across // 2


def _convolve_others(arrays: list[Any], options: Options) -> Any:
    library = library_of(arrays[0], "x")
    if any(map(is_tensor, arrays)):
        raise BadInputError("only some of the arrays are PyTorch's; convert the others")
    specs: list[Spec | None] = []
    views = []
    for name, array in zip(ARRAYS, arrays, strict=True):
        view = None if array is None else library.view(array, name)
        specs.append(None if view is None else spec_of(view))
        if name == "residual" and view is not None and len(view.shape) == 4:
            view = library.view(library.converted(array.transpose(0, 2, 3, 1), array.dtype), name)
            specs[-1] = spec_of(view)._replace(shape=tuple(array.shape))
        views.append(view)
    conv, (batch, filters, *sides), dtype = planned(library.device, tuple(specs), options)
    result = library.empty((batch, *sides, filters), dtype)
    workspace = library.empty([max(conv.workspace_bytes, 1)], "uint8")
    views += [library.view(result, "the result"), library.view(workspace, "the workspace")]
    arguments = [*(0 if view is None else view.address for view in views), library.stream()]
    conv.run(*arguments)
    library.finish()
    return result.transpose(0, 3, 1, 2)


@public
def conv2d(
    x: ArrayT,
    weight: SupportsDLPack,
    bias: SupportsDLPack | None = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | str = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
    *,
    scale: SupportsDLPack | None = None,
    residual: SupportsDLPack | None = None,
    relu: bool = False,
    out_format: Any = None,
) -> ArrayT:
    """`relu(scale * conv(x, weight) + bias + residual)`, with each step optional.

    Shapes are PyTorch's. The result is channels-last, and operands in any other layout are repacked
    inside the call. float32 is multiplied as TF32. docs/reference/conv.md has the rest.
    """
    if whole(groups, "groups") != 1:
        raise BadInputError(
            f"groups is {groups}; grouped and depthwise convolutions are not supported"
        )
    arrays: list[Any] = [x, weight, scale, bias, residual]
    for name, array in zip(ARRAYS, arrays, strict=True):
        if not hasattr(array, "shape") and (array is not None or name in ARRAYS[:2]):
            raise BadTypeError(f"{name} is a {type(array).__name__}, not an array")
    steps, gaps = _pair(stride, "stride", 1), _pair(dilation, "dilation", 1)
    if isinstance(padding, str):
        window = (1, 1, *arrays[1].shape)[-2:]
        padding = named_padding(text(padding, "padding"), window, steps, gaps)
    options = Options(
        steps,
        _pair(padding, "padding", 0),
        gaps,
        flag(relu, "relu"),
        None if out_format is None else format_text(out_format, "out_format"),
    )
    unbatched = len(arrays[0].shape) == 3
    if unbatched:
        arrays[0], arrays[4] = arrays[0][None], None if residual is None else arrays[4][None]
    if all_tensors(arrays):
        from .torch._conv import conv_of_tensors

        found = conv_of_tensors(arrays, options)
    else:
        found = _convolve_others(arrays, options)
    result: ArrayT = found[0] if unbatched else found
    return result
