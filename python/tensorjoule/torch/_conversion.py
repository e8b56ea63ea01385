"""`convert`: which of a model's layers can be changed, and the account of what was."""

from __future__ import annotations

import collections
import dataclasses
import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from .. import _native
from .._arguments import flag, public, real, text, warn, wrong_type
from .._errors import BadInputError, Error
from .._recipes import BLOCK, RECIPES
from .._results import Comparison, Ratio
from .._weights import sparse_recipe, valid_group
from . import _choosing
from ._conv_layers import ConvertedConv, conv_obstacle
from ._functions import FORMATS
from ._fusion import fused_twins
from ._layers import Converted, become, converted, is_flipped, linear_class, missing_kernel
from ._views import patch_embeddings, viewer_in

if TYPE_CHECKING:
    from typing import Unpack

    from .._meter import MeterOptions

_MAX_ERROR = 0.02
_NAMES_SHOWN = 3
_STACKED = "stacked weights, such as a mixture's experts, are not supported"


@dataclasses.dataclass(repr=False)
class Conversion:
    """What `convert` did. `error` and `comparison` are those of "auto"."""

    converted: dict[str, str]  # each layer's recipe, by the layer's name
    left: dict[str, str]  # why each other linear layer, convolution or stack was left alone
    bytes_before: int  # of all the model's parameters
    bytes_after: int
    error: float | None = None  # of the example's output
    comparison: Comparison | None = None  # of the whole example, before and after
    folded: dict[str, str] = dataclasses.field(default_factory=dict)  # batch norms' convolutions

    @property
    def ratio(self) -> Ratio | None:
        """The example's joules now over its joules before. None if no change was measured."""
        return self.comparison[1].ratio("joules") if self.comparison and self.converted else None

    def _measured(self) -> Comparison:
        if self.comparison is None:
            raise BadInputError('only "auto" measures, and only once it has a choice to try')
        return self.comparison

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the comparison's record."""
        self._measured().save(path)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes the comparison's page."""
        self._measured().report(path)

    def __repr__(self) -> str:
        lines = ["Nothing was changed."]
        if self.converted:
            lines = [f"Converted {names} to {to}." for to, names in _by_value(self.converted)]
            if self.folded:
                lines.append(f"Folded {_some(self.folded)} into the convolution before each.")
            before, after = self.bytes_before / 1e6, self.bytes_after / 1e6
            lines.append(f"The parameters took {before:,.1f} MB, and now take {after:,.1f} MB.")
        lines += [f"Left {names} alone: {reason}." for reason, names in _by_value(self.left)]
        if ratio := self.ratio:
            low, high = ratio.interval
            lines.append(
                f"The example takes {1 - ratio.value:.1%} fewer joules (measured; {1 - high:.1%} "
                f"to {1 - low:.1%}), and its output differs by {self.error:.2g}."
            )
        return "\n".join(lines if self.comparison is None else [*lines, repr(self.comparison)])


def _some(layers: Iterable[str]) -> str:
    names = [name or "the model itself" for name in layers]
    others = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + others


def _by_value(layers: dict[str, str]) -> Iterable[tuple[str, str]]:
    for value in dict.fromkeys(layers.values()):
        yield value, _some(name for name, own in layers.items() if own == value)


def obstacle(layer: nn.Module) -> str | None:
    """Why the layer's class cannot be replaced, wherever its weight is."""
    kind = linear_class(layer)
    if isinstance(layer, Converted):
        return f"already converted to {layer.recipe}"
    if kind is None or type(layer).forward is not kind.forward:
        return f"{type(layer).__name__} has a forward of its own"
    return _parameter_obstacle(layer)


def _parameter_obstacle(layer: nn.Module) -> str | None:
    if type(layer._parameters.get("weight")) not in (nn.Parameter, Tensor):
        return "the weight is lazy, parametrised, sharded or already quantised"
    if "bias" not in layer._parameters:
        return "the bias is pruned or parametrised"
    return None


def _weight_obstacle(weight: Any) -> str | None:
    if weight.dtype not in FORMATS:
        return f"the weight is {weight.dtype}"
    if weight.device.type not in ("cpu", "cuda"):
        return f"the weight is on the device {weight.device}"
    return "the weight is empty" if weight.numel() == 0 else missing_kernel(weight.device)


def _survey(
    model: nn.Module, wanted: Callable[[nn.Module, str], bool] | None, *, keeps_weights: bool
) -> tuple[dict[str, nn.Module], dict[str, str]]:
    """The layers to convert, and the reason for leaving each other one."""
    owners = collections.defaultdict(list)
    attended = set()
    for name, module in model.named_modules():
        for parameter in module.parameters(recurse=False):
            owners[id(parameter)].append(name)
        if isinstance(module, nn.MultiheadAttention):
            attended.add(module.out_proj)
    layers, left = {}, {}
    for name, layer in model.named_modules():
        if linear_class(layer) is None:
            continue
        if wanted is not None and not wanted(layer, name):
            left[name] = "the filter said no"
        elif reason := obstacle(layer) or _weight_obstacle(layer.weight):
            left[name] = reason
        elif "forward" in vars(layer) and (keeps_weights or is_flipped(layer)):
            # That calls the old forward, which reaches a kernel only by F.linear of a StandIn.
            left[name] = "its forward has been wrapped, as under a device_map"
        elif layer in attended:
            left[name] = "nn.MultiheadAttention uses the weight without calling the layer"
        elif len(sharers := owners[id(layer.weight)]) > 1 and not keeps_weights:
            left[name] = f"the weight is tied to {next(of for of in sharers if of != name)}"
        else:
            layers[name] = layer
    return layers, left


def _survey_convs(
    model: nn.Module,
    wanted: Callable[[nn.Module, str], bool] | None,
    left: dict[str, str],
    *,
    refusal: str | None,
) -> dict[str, nn.Module]:
    """The convolutions to convert. `left` gains the reason for leaving each other one."""
    convs: dict[str, nn.Module] = {}
    for name, layer in model.named_modules():
        if not isinstance(layer, nn.Conv2d):
            continue
        if refusal:
            left[name] = refusal
        elif wanted is not None and not wanted(layer, name):
            left[name] = "the filter said no"
        elif reason := (
            conv_obstacle(layer) or _parameter_obstacle(layer) or _weight_obstacle(layer.weight)
        ):
            left[name] = reason
        elif layer.weight.dtype == torch.float32 and not _allows_tf32():
            left[name] = "float32 would be multiplied as TF32, which cuDNN has been told not to do"
        else:
            convs[name] = layer
    return convs


def _stacked_weights(model: nn.Module) -> list[str]:
    """The names of parameters that hold several matrices, as a mixture's experts do."""
    convs = (each for each in model.modules() if isinstance(each, nn.Conv1d | nn.ConvTranspose1d))
    filters = {id(each) for conv in convs for each in conv.parameters()}
    return [
        name
        for name, each in model.named_parameters()
        if id(each) not in filters and not nn.parameter.is_lazy(each) and each.dim() == 3
        if min(each.shape) > 1  # a class token or a table of positions is [1, tokens, width]
    ]


def _allows_tf32() -> bool:
    cudnn: Any = torch.backends.cudnn
    return bool(cudnn.conv.fp32_precision == "tf32" if hasattr(cudnn, "conv") else cudnn.allow_tf32)


def _conv_twins(model: nn.Module, convs: dict[str, Any]) -> dict[nn.Module, nn.Module]:
    """For the convolutions, and for the modules that can fuse something into them."""
    if not convs:
        return {}
    viewer = viewer_in(model)
    viewed = set(convs.values()).difference(patch_embeddings(model)) if viewer else set()
    if not all(conv.weight.is_contiguous(memory_format=torch.channels_last) for conv in viewed):
        warn(
            f"{viewer} calls view, so convolutions must copy their results to channels-first. To "
            "spare that, use model.to(memory_format=torch.channels_last)"
        )
    twins: dict[nn.Module, nn.Module] = {
        conv: ConvertedConv.in_place_of(conv, keeps_layout=conv in viewed)
        for conv in convs.values()
    }
    return twins | fused_twins(model, twins)


def _folded_in(model: nn.Module) -> dict[str, str]:
    names = {module: name for name, module in model.named_modules()}
    programs = filter(None, (vars(module).get("fused_program") for module in names))
    fusions = [fusion for program in programs for fusion in program.fusions()]
    return {names[f.norm]: names[f.conv] for f in fusions if f.norm in names and f.conv in names}


def _bytes_of(model: nn.Module) -> int:
    return sum(each.nbytes for each in model.parameters() if not nn.parameter.is_lazy(each))


def _recipe_named(recipe: object) -> str:
    return _native.recipe_name(text(recipe, "recipe"))


@public
def convert(
    model: nn.Module,
    recipe: str,
    *,
    group: int = BLOCK,
    filter: Callable[[nn.Module, str], bool] | None = None,
    training: bool = False,
    sparse: bool = False,
    prune: bool = False,
    example: Callable[[], object] | None = None,
    max_error: float | None = None,
    recipes: Iterable[str] | None = None,
    **meter: Unpack[MeterOptions],
) -> Conversion:
    """Changes the model's linear layers and convolutions in place, and says what it did.

    `filter(layer, name)` chooses among them. With `training`, "fp8" keeps the weights and serves
    both passes. "auto" measures `example`, and takes the cheapest of `recipes` that keep its
    output within `max_error` (0.02). `sparse` compresses 2:4 weights, and leaves other layers
    alone unless `prune` is set. docs/reference/convert.md has the rest.
    """
    if not isinstance(model, nn.Module):
        raise wrong_type(model, "model", "an nn.Module")
    if filter is not None and not callable(filter):
        raise wrong_type(filter, "filter", "a function of a layer and its name")
    training = flag(training, "training")
    is_auto = text(recipe, "recipe").lower() == "auto"
    recipe = "auto" if is_auto else _recipe_named(recipe)
    if training and recipe not in ("fp8", "plain"):
        raise BadInputError(f'{recipe} freezes the weights; train with "fp8" or "plain"')
    group = valid_group(group, "w4a16" if is_auto else recipe)
    if (named := sparse_recipe(recipe, sparse, prune)) != recipe and training:
        raise BadInputError("sparse weights are frozen; train first, and then convert")
    recipe = named
    extras = {"example": example, "max_error": max_error, "recipes": recipes, **meter}
    if not is_auto and (given := [name for name, value in extras.items() if value is not None]):
        raise BadInputError(f'convert takes no {given[0]} with "{recipe}"; see help(convert)')

    layers, left = _survey(model, filter, keeps_weights=training or recipe == "plain")
    refusal = "convolutions have no sparse kernel" if sparse else None
    if training:
        refusal = "convolutions are converted only for inference"
    convs = _survey_convs(model, filter, left, refusal=refusal)
    left |= dict.fromkeys(_stacked_weights(model), _STACKED)
    result = Conversion({}, left, _bytes_of(model), 0)
    if is_auto:
        if not callable(example):
            raise wrong_type(example, "example", "a function, such as lambda: model(x)")
        limit = _MAX_ERROR if max_error is None else real(max_error, "max_error")
        if not limit >= 0:
            raise BadInputError(f"max_error is {limit}; give a fraction, such as {_MAX_ERROR}")
        if isinstance(recipes, str) or not isinstance(recipes, Iterable | None):
            raise wrong_type(recipes, "recipes", "a list of names")
        names = ["plain", *RECIPES] if recipes is None else [*map(_recipe_named, recipes)]
        together = _choosing.Together([*convs], lambda: _conv_twins(model, convs))
        choice = _choosing.choose(model, layers, example, limit, names, group, meter, together)
        result.converted, result.error, result.comparison = choice[:3]
        left |= choice.left
    else:
        for name, layer in layers.items():
            try:  # one at a time, so that each old weight is freed before the next is prepared
                become(layer, converted(layer, recipe, group, training=training, prune=prune))
                result.converted[name] = recipe
            except Error as error:
                left[name] = str(error)
        for module, twin in _conv_twins(model, convs).items():
            become(module, twin)
        result.converted |= dict.fromkeys(convs, "plain")
    result.folded = _folded_in(model)
    result.bytes_after = _bytes_of(model)
    cards = {missing_kernel(each.device) for each in model.parameters()}
    if not result.converted or any(reason in cards for reason in left.values()):
        nothing = "the model has no linear layer or convolution, so nothing was changed"
        warn(repr(result) if left else nothing)
    return result
