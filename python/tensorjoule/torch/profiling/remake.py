"""A step made again from the calls that a script was seen to make, once the script has ended."""

from __future__ import annotations

import contextlib
import copy
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from ..._meter import Work
from .snapshot import Arguments


def size_of(module: nn.Module) -> int:
    return sum(each.numel() for each in module.parameters() if not nn.parameter.is_lazy(each))


class _SharingTensors(TorchFunctionMode):
    """A deep copy under it shares tensors' memory but not their graphs, and copies counters."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not torch.Tensor.__deepcopy__:
            return func(*args, **(kwargs or {}))
        tensor = args[0].detach()
        return (tensor if tensor.dim() else tensor.clone()).requires_grad_(args[0].requires_grad)


def _fresh(arguments: Arguments) -> Arguments:
    """So that a cache which a call extends is as short again for the next."""
    with contextlib.suppress(Exception), _SharingTensors():  # not every object can be copied
        return copy.deepcopy(arguments)
    return arguments


class ForwardPass:
    """A module's call, kept so that it can be made again."""

    def __init__(self, module: nn.Module, arguments: Arguments) -> None:
        self.module, self._arguments = module, _fresh(arguments)
        self.name = type(getattr(module, "_orig_mod", module)).__name__
        self.learns, self._inference = torch.is_grad_enabled(), torch.is_inference_mode_enabled()
        self._autocast = torch.get_autocast_dtype("cuda"), torch.is_autocast_enabled("cuda")

    def __call__(self) -> object:
        with (
            torch.inference_mode(self._inference),
            torch.set_grad_enabled(self.learns),
            torch.autocast("cuda", *self._autocast),
        ):
            args, kwargs = _fresh(self._arguments)
            return self.module(*args, **kwargs)


def _training_step(passes: list[ForwardPass], optimiser: torch.optim.Optimizer) -> Work:
    gradients: list[torch.Tensor] = []
    for group in optimiser.param_groups:
        group["lr"] = group["lr"] * 0  # or the weights would soon be infinite, which is cheap

    def ends_of(forward: ForwardPass) -> list[torch.Tensor]:
        leaves = tree_leaves(forward())
        results = [each for each in leaves if isinstance(each, torch.Tensor) and each.requires_grad]
        return [each for each in results if each.dim() == 0] or results  # a loss, if it has one

    def step() -> None:
        optimiser.zero_grad()
        ends = [end for forward in passes for end in ends_of(forward)]
        if not gradients:
            gradients.extend(torch.randn_like(end) / end.numel() ** 0.5 for end in ends)
        torch.autograd.backward(ends, gradients)
        optimiser.step()

    return step


def remade_step(
    passes: list[ForwardPass], optimiser: torch.optim.Optimizer | None
) -> tuple[Work, str]:
    """The step, and what it is in words."""

    def listed(some: list[ForwardPass]) -> str:
        return ", ".join(dict.fromkeys(each.name for each in some))

    if optimiser is not None and (learning := [each for each in passes if each.learns]):
        words = "a backward pass from random gradients, and the optimiser's step"
        return _training_step(learning, optimiser), f"one call of {listed(learning)}, {words}"
    model = max(reversed(passes), key=lambda each: size_of(each.module))
    others = listed([each for each in passes if each.module is not model.module])
    return model, f"one call of {model.name}" + f", and none of {others}" * bool(others)
