"""Which convolutions' results may meet a `view`, which can fail on channels-last.

`convert` has no input to run the model on, so this goes by the names in its code.
"""

import inspect
from collections.abc import Iterator

from torch import nn


def _methods_of(kind: type) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each forward and each method that one names, with the names that it uses."""
    for owner in kind.__mro__:
        if owner.__module__.startswith("torch.nn."):  # PyTorch's own layers take any layout
            continue
        members = vars(owner)
        reached = [name for name in members if "forward" in name]
        for name in reached:
            code = getattr(inspect.unwrap(members[name]), "__code__", None)
            named = code.co_names if code else ()
            yield f"{owner.__name__}.{name}", named
            reached += [other for other in named if other in members and other not in reached]


def viewer_in(model: nn.Module) -> str | None:
    """The name of a method that calls `view`."""
    kinds = dict.fromkeys(map(type, model.modules()))
    methods = (method for kind in kinds for method in _methods_of(kind))
    return next((name for name, named in methods if "view" in named), None)


def _embeds_patches(module: nn.Module, conv: nn.Conv2d) -> bool:
    named = {name for _, names in _methods_of(type(module)) for name in names}
    return (
        conv.kernel_size == conv.stride != (1, 1)
        and {"flatten", "transpose"} <= named
        and getattr(module, "flatten", True) is not False  # as timm's can be told
    )


def patch_embeddings(model: nn.Module) -> Iterator[nn.Module]:
    """Convolutions whose caller makes tokens of the result. From channels-last those are dense."""
    for module in model.modules():
        convs = [child for child in module.children() if isinstance(child, nn.Conv2d)]
        if len(convs) == 1 and _embeds_patches(module, convs[0]) and viewer_in(module) is None:
            yield convs[0]
