"""Products of arrays that the caller has laid out and scaled."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._arguments import flag, format_text, public, real, text, warn, whole
from ._arrays import ArrayT, SupportsDLPack, is_jax, is_tensor, library_of
from ._errors import BadInputError, BadTypeError
from ._layouts import Spec, spec_of
from ._problem import ARRAYS, Options, Plan

if TYPE_CHECKING:
    from typing import Unpack

Activation = Literal["relu", "gelu", "gelu-tanh", "silu"]
Hint = Literal["none", "non-negative", "sparse"]
_ACTIVATIONS = ("none", "relu", "gelu", "gelu-tanh", "silu")
_PLAIN = Options()


class GemmOptions(TypedDict, total=False):
    """The keyword arguments of `gemm` and `Gemm`; docs/reference/python-gemm.md explains them."""

    format: Any
    out_format: Any
    k: int | None
    alpha: float
    beta: float
    a_scale: SupportsDLPack | None
    b_scale: SupportsDLPack | None
    column_scale: SupportsDLPack | None
    bias: SupportsDLPack | None
    residual: SupportsDLPack | None
    offsets: SupportsDLPack | None
    relu: bool
    activation: Activation | None
    bit_product: Literal["and", "hamming", "plus-minus"]
    accumulation: Literal["accurate", "fast"]
    workspace_limit: int | None
    a_hint: Hint
    b_hint: Hint


def activation_name(activation: object) -> str:
    if activation is None:
        return "none"
    name = text(activation, "activation").lower().replace("_", "-")
    if name not in _ACTIVATIONS:
        raise BadInputError(f"activation must be one of {', '.join(_ACTIVATIONS)}, not {name!r}")
    return name


def _options_of(given: dict[str, Any]) -> Options:
    checked: dict[str, Any] = {}
    for name, value in given.items():
        if name in ("format", "out_format"):
            checked[name] = None if value is None else format_text(value, name)
        elif name in ("alpha", "beta"):
            checked[name] = value if type(value) is float else real(value, name)
        elif name in ("bit_product", "accumulation", "a_hint", "b_hint"):
            checked[name] = text(value, name)
        elif name in ("k", "workspace_limit"):
            checked[name] = None if value is None else whole(value, name)
        elif name == "activation":
            checked[name] = activation_name(value)
        elif name != "relu" and name not in ARRAYS:
            raise BadTypeError(f"a GEMM has no option {name}; see help(GemmOptions)")
    if "relu" in given and flag(given["relu"], "relu"):
        if checked.get("activation", "none") not in ("none", "relu"):
            raise BadInputError("there is both relu and an activation; choose one")
        checked["activation"] = "relu"
    return Options(**checked) if checked else _PLAIN


def _arrays_of(a: object, b: object, out: object, given: dict[str, Any]) -> list[Any]:
    if b is None:
        raise BadTypeError("b is None, not an array")
    return [a, b, out, *map(given.get, ARRAYS[3:])]


@functools.lru_cache(maxsize=1024)
def _planned(device: int, specs: tuple[tuple[str, Spec], ...], options: Options) -> Plan:
    return Plan(device, dict(specs), options)


def warn_of_lost_gradients(arrays: Sequence[Any], reason: str) -> None:
    for name, array in zip(ARRAYS, arrays, strict=True):
        if is_tensor(array) and array.requires_grad:
            import torch

            if torch.is_grad_enabled():
                warn(f"no gradient will reach {name}, since {reason}; or use torch.no_grad()")
            return


class Bound:
    """A plan, and the arrays that it runs on in the order of ARRAYS."""

    def __init__(self, arrays: list[Any], options: Options) -> None:
        self._library = library = library_of(arrays[0], "a")
        views = {
            name: library.view(array, name)
            for name, array in zip(ARRAYS, arrays, strict=True)
            if array is not None
        }
        specs = tuple((name, spec_of(view)) for name, view in views.items())
        self._plan = plan = _planned(library.device, specs, options)
        self.out: Any = library.output(arrays[2], plan.out.shape, plan.out.dtype)
        made = {"out": self.out}
        if plan.workspace_bytes:
            made["workspace"] = library.empty([plan.workspace_bytes], "uint8")
        if plan.lacking_scale:
            made["one"] = library.one()
        views |= {name: library.view(array, name) for name, array in made.items()}
        *addresses, workspace, one = (
            views[name].address if name in views else 0 for name in (*ARRAYS, "workspace", "one")
        )
        self._operands = plan.operands(addresses, workspace, one)
        self._views, self._arrays = views, [*arrays, *made.values()]
        self._streams = {library.stream()}

    @property
    def description(self) -> str:
        """The planner's choice of kernel and tiles."""
        return self._plan.gemm.description

    def __call__(self) -> Any:
        stream = self._library.stream()
        if stream not in self._streams:
            self._library.keep_for_stream(self, self._arrays)
            self._streams.add(stream)
        self._plan.gemm.run(self._operands, stream)
        self._library.finish()
        return self.out


class Gemm(Bound):
    """A GEMM planned for, and bound to, its arrays. Calling it enqueues the kernels and no more.

    It takes the arguments of `gemm`, and computes nothing until it is called.
    """

    @public
    def __init__(
        self,
        a: SupportsDLPack,
        b: SupportsDLPack,
        out: SupportsDLPack | None = None,
        **options: Unpack[GemmOptions],
    ) -> None:
        arrays = _arrays_of(a, b, out, dict(options))
        super().__init__(arrays, _options_of(dict(options)))
        warn_of_lost_gradients(arrays, "autograd does not see a bound Gemm; call gemm")


def all_tensors(arrays: list[Any]) -> bool:
    torch = sys.modules.get("torch")
    if torch is None or arrays[0] is None:
        return False
    tensor = torch.Tensor
    for array in arrays:  # all() would take a microsecond more
        if array is not None and type(array) is not tensor and not isinstance(array, tensor):
            return False
    return True


def run_once(arrays: list[Any], options: Options) -> Any:
    if is_jax(arrays[0]):
        from ._jax import multiply

        return multiply(arrays, options)
    bound = Bound(arrays, options)
    warn_of_lost_gradients(arrays, "not all the arrays are PyTorch's; convert the others")
    return bound()


@public
def gemm(
    a: ArrayT, b: SupportsDLPack, out: ArrayT | None = None, **options: Unpack[GemmOptions]
) -> ArrayT:
    """`a @ b` with a fused epilogue, on the current stream of `a`'s library and without copies."""
    given: Any = options
    arrays, checked = _arrays_of(a, b, out, given), _options_of(given)
    result: ArrayT
    if all_tensors(arrays):
        from .torch._functions import gemm_of_tensors

        result = gemm_of_tensors(arrays, checked)
    else:
        result = run_once(arrays, checked)
    return result
