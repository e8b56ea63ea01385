"""A layer's weights, prepared once for a recipe, and the product that uses them."""

import math
from typing import Any

from . import _native
from ._arguments import flag, format_text, public, reading, text, whole
from ._arrays import HOST, ArrayT, Library, SupportsDLPack, is_jax, is_tensor, library_of
from ._errors import BadInputError, BadTypeError
from ._gemm import Activation, activation_name, all_tensors, run_once
from ._layouts import Spec, rows_of, spec_of
from ._problem import Options, require_prepared
from ._recipes import BLOCK, DTYPES, RECIPES, SPARSE, WeightsForm

_FLOATS = ("float32", "float16", "bfloat16")
_BYTES = (DTYPES["int8"], DTYPES["e4m3"])
_FP16_LARGEST = 65504


class Weights:
    """What `prepare` returns. `data` is one array, whose bytes are the same on every device."""

    def __init__(self, data: Any, form: WeightsForm) -> None:
        self.data = data
        self.form = form

    @property
    def recipe(self) -> str:
        return self.form.dense_recipe()

    @property
    def sparse(self) -> bool:
        """Whether they are 2:4, and compressed."""
        return self.form.recipe in SPARSE

    @property
    def format(self) -> str:
        """That of the activations which they take."""
        return self.form.format

    @property
    def shape(self) -> tuple[int, int]:
        return self.form.outputs, self.form.inputs

    @property
    def device(self) -> Any:
        return getattr(self.data, "device", "cpu")

    @property
    def nbytes(self) -> int:
        return int(self.data.nbytes)

    def __repr__(self) -> str:
        recipe = self.form.recipe
        return f"Weights({recipe}, {list(self.shape)}, for {self.format}, on {self.device})"

    @public
    def to(self, device: Any) -> "Weights":
        """The same weights in a PyTorch tensor on `device`."""
        import torch

        with reading("device"):
            data = self.data if is_tensor(self.data) else torch.utils.dlpack.from_dlpack(self.data)
            data = data.to(torch.device(device))
        settle(data)
        return Weights(data, self.form)

    @public
    def dequantize(self) -> Any:
        """The values that the kernel multiplies by, as float32 [outputs, inputs]."""
        library = library_of(self.data, "the weights", or_host=True)
        if self.form.recipe == "plain":
            return library.converted(self.data, "float32")
        view = library.view(self.data, "the weights")
        require_prepared(spec_of(view), self.form)
        values = library.empty(self.shape, "float32")
        arguments = self.form.native(), view.address, library.view(values, "values").address
        if library.device == HOST:
            _native.dequantize_on_host(*arguments)
        else:
            _native.dequantize(library.device, library.stream(), *arguments)
            library.finish()
        return values


def settle(data: Any) -> None:
    """Waits for whatever writes prepared weights, which products fetch ahead of their turn."""
    if not getattr(data, "is_meta", False):
        library = library_of(data, "the weights", or_host=True)
        if not library.is_capturing():
            library.wait()


def activation_format(recipe: str, dtype: str) -> str:
    """The format of `dtype`, if the recipe takes it, and else the recipe's usual one."""
    formats = RECIPES[recipe].formats if recipe in RECIPES else ("bf16", "fp16")
    return next((format for format in formats if DTYPES[format] == dtype), formats[0])


def _largest(values: Any) -> float:
    return 0.0 if 0 in values.shape else float(abs(values).max())


def _require_in_range(largest: float, what: str, format: str) -> None:
    if format == "fp16" and largest > _FP16_LARGEST:
        raise BadInputError(f'{what} of {largest:g} is too large for fp16; use format="bf16"')


def _require_whole(library: Library, array: Any, name: str, low: int, high: int) -> None:
    values = library.converted(array, "float32")
    if 0 in values.shape:
        return
    least, most = float(values.min()), float(values.max())
    if not low <= least <= most <= high or bool((values != values.round()).any()):
        raise BadInputError(
            f"{name} must be whole numbers from {low} to {high}; these go from {least:g} to "
            f"{most:g}"
        )


def _checked_codes(library: Library, codes: Any, spec: Spec, form: WeightsForm) -> Any:
    recipe, name = RECIPES[form.recipe], f"the codes of {form.recipe}"
    element, bits = recipe.b_element, recipe.b_bits
    if element == "int8":
        _require_whole(library, codes, name, -128, 127)
        return library.converted(codes, "int8")
    if bits == 8 and spec.dtype == DTYPES[element]:
        return library.converted(codes, spec.dtype)
    if "int" not in spec.dtype:
        wanted = f"{DTYPES[element]}, or its bits in uint8" if bits == 8 else "integers"
        raise BadInputError(f"with scales, {name} must be {wanted}, not {spec.dtype}")
    _require_whole(library, codes, name, 0, 2**bits - 1)
    return library.converted(codes, "uint8")


def _require_shape(library: Library, array: Any, name: str, form: WeightsForm) -> Spec:
    spec, wanted = spec_of(library.view(array, name)), form.scales_shape()
    if spec.shape != wanted and (len(wanted) > 1 or spec.shape != (*wanted, 1)):
        grouping = f" in groups of {form.group}" if form.recipe == "w4a16" else ""
        raise BadInputError(
            f"{form.outputs}x{form.inputs} weights in {form.recipe}{grouping} need {name} of the "
            f"shape {list(wanted)}, not {list(spec.shape)}"
        )
    return spec


def _checked_scales(library: Library, scales: Any, form: WeightsForm) -> Any:
    spec, scaling = _require_shape(library, scales, "scales", form), RECIPES[form.recipe].b_scaling
    if "int" in spec.dtype or spec.dtype == "bool":
        hint = "; an E8M0 code c is worth 2.0 ** (c - 127)" if scaling == "mx" else ""
        raise BadInputError(f"scales must be floating-point, not {spec.dtype}{hint}")
    values = library.converted(scales, "float32")
    if not math.isfinite(largest := _largest(values)):
        raise BadInputError("scales must be finite")
    if scaling == "group":
        _require_in_range(largest, "a scale", form.format)
    if scaling == "mx" and bool((library.functions.frexp(values)[0] != 0.5).any()):
        raise BadInputError(f"the scales of {form.recipe} must be positive powers of two")
    return values


def _quantised_arrays(
    library: Library, codes: Any, scales: Any, zeros: Any, form: WeightsForm
) -> list[Any]:
    spec = spec_of(library.view(codes, "weight"))
    arrays = [_checked_codes(library, codes, spec, form), _checked_scales(library, scales, form)]
    if zeros is not None:
        if RECIPES[form.recipe].b_scaling != "group":
            raise BadInputError(f"{form.recipe} is symmetric, and takes no zeros")
        _require_shape(library, zeros, "zeros", form)
        _require_whole(library, zeros, "zeros", 0, 16)
        arrays.append(library.converted(zeros, "uint8"))
    return arrays


def _plain(library: Library, weight: Any, spec: Spec, format: str | None) -> Weights:
    dtype = spec.dtype if format is None else _native.format_dtype(format)
    if spec.dtype not in _FLOATS or dtype not in _FLOATS:
        raise BadInputError(f"plain weights are one of {', '.join(_FLOATS)}; for others, use gemm")
    format = _native.format_name(format or dtype)
    form = WeightsForm("plain", "fp32-split" if format == "fp32" else format, *spec.shape)
    if dtype == spec.dtype:
        return Weights(weight, form)
    with reading("format"):
        if format == "fp16":  # no other has a limit, so no other pays for the search
            _require_in_range(_largest(library.converted(weight, spec.dtype)), "a weight", format)
        return Weights(library.converted(weight, dtype), form)


def valid_group(group: object, recipe: str) -> int:
    size = whole(group, "group", 1, 2**31 - 1)
    if recipe != "plain":
        WeightsForm(recipe, RECIPES[recipe].formats[0], 1, 1, size).native().bytes  # noqa: B018
    elif size != BLOCK:
        raise BadInputError("plain has no groups to size; only w4a16 does")
    return size


def sparse_recipe(recipe: str, sparse: object, prune: object) -> str:
    """What a form calls `recipe`, under the options of `prepare` and `convert`."""
    prune = flag(prune, "prune")
    if not flag(sparse, "sparse"):
        if prune:
            raise BadInputError("prune=True makes 2:4 weights; pass sparse=True too")
        return recipe
    if recipe not in SPARSE.values():
        raise BadInputError(f"{recipe} weights cannot be sparse; use plain, w8a8 or fp8")
    return f"sparse-{recipe}"


def _values_to_quantise(library: Library, weight: Any, spec: Spec) -> tuple[Any, float]:
    """Also returns the largest magnitude."""
    values = library.converted(weight, spec.dtype if spec.dtype in _FLOATS else "float32")
    if not math.isfinite(largest := _largest(values)):
        raise BadInputError("weight holds an infinity or a NaN, which no scale can reach")
    return values, largest


def _compressed(
    library: Library, weight: Any, spec: Spec, form: WeightsForm, prune: bool
) -> Weights:
    data = library.empty([form.native().bytes], "uint8")
    is_plain, dtype = form.dense_recipe() == "plain", DTYPES[form.format]
    if is_plain and spec.dtype == dtype:
        values = library.converted(weight, dtype)
    elif spec.dtype not in (*_FLOATS, "float64"):
        raise BadInputError(f"weight is {spec.dtype}, and must be {dtype} or in floating point")
    elif not is_plain:
        values, _ = _values_to_quantise(library, weight, spec)
    elif dtype in _BYTES:
        raise BadInputError(f"plain {form.format} weights are {dtype} already; use w8a8 or fp8")
    else:
        _require_in_range(_largest(library.converted(weight, spec.dtype)), "a weight", form.format)
        with reading("format"):
            values = library.converted(weight, dtype)
    view = library.view(values, "weight")
    source = rows_of(spec_of(view), view.address, "weight")
    arguments = form.native(), source, prune, library.view(data, "the weights").address
    if library.device == HOST:
        _native.compress_on_host(*arguments)
    else:
        _native.compress(library.device, library.stream(), *arguments)
    settle(data)
    return Weights(data, form)


@public
def prune(weight: ArrayT) -> ArrayT:
    """A copy of `weight`, [..., inputs], with only the two largest of each four inputs left."""
    library = library_of(weight, "weight", or_host=True)
    values = library.converted(weight, library.view(weight, "weight").dtype)
    view = library.view(values, "weight")
    source = rows_of(spec_of(view), view.address, "weight")
    pruned: ArrayT = library.empty(view.shape, view.dtype)
    address = library.view(pruned, "the result").address
    if library.device == HOST:
        _native.prune_on_host(source, address)
    else:
        _native.prune(library.device, library.stream(), source, address)
        library.finish()
    return pruned


@public
def prepare(
    weight: SupportsDLPack,
    recipe: str,
    *,
    format: Any = None,
    group: int = BLOCK,
    scales: SupportsDLPack | None = None,
    zeros: SupportsDLPack | None = None,
    sparse: bool = False,
    prune: bool = False,
) -> Weights:
    """Quantises `weight`, [outputs, inputs], into the form that the recipe's kernel reads.

    With `scales`, `weight` holds codes that are already quantised, one to an element. `format` is
    that of the activations: by default the weights' own, or else bf16.

    With `sparse`, 2:4 weights are compressed for the kernel that skips their zeros. Others are
    refused, unless `prune` says to keep the two largest of each four.
    """
    recipe = _native.recipe_name(text(recipe, "recipe"))
    named, group = sparse_recipe(recipe, sparse, prune), valid_group(group, recipe)
    format = None if format is None else _native.format_name(format_text(format))
    library = library_of(weight, "weight", or_host=True)
    spec = spec_of(library.view(weight, "weight"))
    if is_jax(weight):
        from . import _jax  # noqa: F401 (it makes Weights a pytree)
    if len(spec.shape) != 2:
        raise BadInputError(f"weight is {spec}; it must be a matrix of [outputs, inputs]")
    if scales is None and zeros is not None:
        raise BadInputError("zeros go with weights that are already quantised; pass scales too")
    outputs, inputs = spec.shape
    if named in SPARSE:
        if scales is not None:
            raise BadInputError("sparse weights are made from values; multiply the scales in")
        if format is None and recipe == "plain" and spec.dtype in _BYTES:
            format = _native.format_name(spec.dtype)
        format = format or activation_format(recipe, spec.dtype)
        form = WeightsForm(named, format, outputs, inputs, group)
        return _compressed(library, weight, spec, form, bool(prune))
    if recipe == "plain":
        if scales is not None:
            raise BadInputError("plain weights have no scales; name their recipe")
        return _plain(library, weight, spec, format)

    own = spec if scales is None else spec_of(library.view(scales, "scales"))
    format = format or activation_format(recipe, own.dtype)
    form = WeightsForm(recipe, format, outputs, inputs, group)
    data = library.empty([form.native().bytes], "uint8")
    source: Any
    if scales is not None:
        with reading("scales and zeros with these codes"):
            arrays = _quantised_arrays(library, weight, scales, zeros, form)
        addresses = [library.view(array, "weight").address for array in arrays]
        source = _native.QuantisedWeights(*[*addresses, 0][:3])
    elif spec.dtype in (*_FLOATS, "float64"):
        values, largest = _values_to_quantise(library, weight, spec)
        view = library.view(values, "weight")
        if RECIPES[recipe].b_scaling == "group":  # its scale is applied in the activations' format
            _require_in_range(largest, "a weight", format)
        source = rows_of(spec_of(view), view.address, "weight")
    else:
        raise BadInputError(f"weight is {spec.dtype}; if it is already quantised, pass its scales")
    address = library.view(data, "the weights").address
    if library.device == HOST:
        _native.prepare_on_host(form.native(), source, address)
    else:
        _native.prepare(library.device, library.stream(), form.native(), source, address)
    settle(data)
    return Weights(data, form)


@public
def linear(
    x: ArrayT,
    weight: Weights | SupportsDLPack,
    bias: SupportsDLPack | None = None,
    *,
    activation: Activation | None = None,
    residual: SupportsDLPack | None = None,
    out_format: Any = None,
) -> ArrayT:
    """`activation(x @ weight.T + bias + residual)`, for an `x` of [..., inputs].

    `weight` comes from `prepare`, or is a plain matrix of [outputs, inputs].
    """
    if isinstance(weight, Weights):
        data, form = weight.data, weight.form
    else:
        shape: Any = getattr(weight, "shape", ())
        if not hasattr(shape, "__len__") or len(shape) != 2:
            raise BadTypeError("weight must come from prepare, or be a matrix of [outputs, inputs]")
        data, form = weight, WeightsForm("plain", "", shape[0], shape[1])
    output = None if out_format is None else format_text(out_format, "out_format")
    name = activation_name(activation)
    result: ArrayT
    if all_tensors([x, data, bias, residual]):
        from .torch._functions import linear_of_tensors

        result = linear_of_tensors(x, data, form, bias, residual, name, output)
    else:
        arrays = [x, data, None, None, None, None, bias, residual, None]
        result = run_once(arrays, linear_options(form, name, output))
    return result


def linear_options(form: WeightsForm, activation: str, out_format: str | None) -> Options:
    format = "tf32" if form.format == "tf32" else None  # any other follows from x's dtype
    # With one scale to a row, rounding to FP8 loses far more than the tensor core's short sums do.
    sums = "fast" if form.recipe == "fp8" else "accurate"
    return Options(format, out_format, activation=activation, accumulation=sums, weights=form)
