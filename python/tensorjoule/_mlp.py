from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from . import _native
from ._arguments import (
    file_name,
    flag,
    format_text,
    label_text,
    public,
    reading,
    text,
    warn,
    whole,
    wrong_type,
)
from ._arrays import ArrayT, SupportsDLPack, alignment_of, expect, host_view, library_of
from ._errors import BadInputError
from ._layouts import format_of


def _seed(seed: int) -> int:
    return whole(seed, "seed", 0, 2**64 - 1)


class Layer(NamedTuple):
    """A fully connected layer, in host memory."""

    weight: SupportsDLPack  # [outputs, inputs], as in torch.nn.Linear: int8, float16 or bfloat16
    bias: SupportsDLPack | None = None  # float32, or int32 with int8 weights
    scales: SupportsDLPack | None = None  # float32, one per output; int8 only


class Network:
    """A multilayer perceptron in host memory, with ReLU after every hidden layer."""

    def __init__(self, native: _native.Network) -> None:
        if not isinstance(native, _native.Network):
            raise wrong_type(native, "a network", "made by Network.load, from_layers or seeded")
        self._native = native

    @classmethod
    @public
    def load(
        cls, path: str | os.PathLike[str], format: str | None = None, *, order: Sequence[str] = ()
    ) -> Network:
        """Reads safetensors as PyTorch saves an `nn.Sequential` of `Linear` layers.

        `order` names the layers, first to last, where the numbers in their names do not.
        """
        with reading("order"):
            names = [label_text(n) for n in (order.split(",") if isinstance(order, str) else order)]
        format = None if format is None else format_text(format)
        native, doubt = _native.Network.load(file_name(path), format, names)
        if doubt:
            warn(doubt.decode(errors="replace"))
        return cls(native)

    @classmethod
    @public
    def from_layers(
        cls, layers: Iterable[Layer], *, relu_on_outputs: bool = False, fp32_outputs: bool = True
    ) -> Network:
        """Copies the layers. Their weights' dtype is the network's format."""
        with reading("layers, each a Layer(weight, bias, scales)"):
            parts = [(weight, bias, scales) for weight, bias, scales in layers]
        views = [
            (
                host_view(weight, "weight"),
                None if bias is None else host_view(bias, "bias"),
                None if scales is None else host_view(scales, "scales"),
            )
            for weight, bias, scales in parts
        ]
        if not views:
            raise BadInputError("a network needs at least one layer")
        format = format_of(views[0][0], "weight")
        relu, fp32 = flag(relu_on_outputs, "relu_on_outputs"), flag(fp32_outputs, "fp32_outputs")
        return cls(_native.Network.from_arrays(views, format, relu, fp32))

    @classmethod
    @public
    def seeded(cls, widths: Sequence[int], format: str = "int8", seed: int = 1) -> Network:
        """Random weights whose activations neither vanish nor saturate."""
        with reading("widths"):
            sizes = [whole(width, "each width") for width in widths]
        return cls(_native.Network.seeded(sizes, format_text(format), _seed(seed)))

    @classmethod
    @public
    def study(cls, seed: int = 1) -> Network:
        """The energy study's INT8 network."""
        return cls(_native.Network.study(_seed(seed)))

    @property
    def widths(self) -> list[int]:
        """The input's width, then each layer's."""
        return self._native.widths

    @property
    def format(self) -> str:
        return self._native.format

    @property
    def output_format(self) -> str:
        return self._native.output_format

    @public
    def reference(self, inputs: SupportsDLPack) -> list[list[float]]:
        """The forward pass on the CPU, over host rows. INT8 results are exact."""
        values, width = self._native.reference(host_view(inputs, "inputs")), self.widths[-1]
        return [values[start : start + width] for start in range(0, len(values), width)]


class Mlp:
    """A network's forward pass over `examples` rows, `batch` at a time, planned for one GPU.

    The plan holds a copy of the weights and the buffers between layers, so its calls must not
    overlap one another on different streams.
    """

    @public
    def __init__(
        self,
        network: Network,
        examples: int,
        batch: int | None = None,
        *,
        gpu: int | None = None,
        kernel: Literal["auto", "layered", "persistent", "chained"] = "auto",
        sm_limit: int = 0,
    ) -> None:
        if not isinstance(network, Network):
            raise wrong_type(network, "network", "a tensorjoule.Network")
        examples, kernel_name = whole(examples, "examples"), text(kernel, "kernel")
        batch = examples if batch is None else whole(batch, "batch")
        sms = whole(sm_limit, "sm_limit", 0, 2**31 - 1)
        self._device = _native.usable_device(
            None if gpu is None else whole(gpu, "gpu", 0, 2**31 - 1)
        )
        self._plan = _native.Mlp(self._device, network._native, examples, batch, kernel_name, sms)
        self._in_dtype = _native.format_dtype(network.format)
        self._out_dtype = _native.format_dtype(network.output_format)
        self._in_shape = [examples, network.widths[0]]
        self._out_shape = [examples, network.widths[-1]]

    @property
    def description(self) -> str:
        """The planner's choice of kernel."""
        return self._plan.description

    @property
    def launches(self) -> int:
        """Kernel launches in one pass."""
        return self._plan.launches

    def __call__(self, inputs: ArrayT, out: ArrayT | None = None) -> ArrayT:
        """One pass, on the current stream of the inputs' library and without copies."""
        library = library_of(inputs, "inputs")
        if getattr(inputs, "requires_grad", False) and sys.modules["torch"].is_grad_enabled():
            warn("no gradient flows back through an Mlp; call it under torch.no_grad()")
        if library.device != self._device:
            raise BadInputError(
                f"inputs is on GPU {library.device}; plan with gpu={library.device}"
            )
        result: ArrayT = library.output(out, self._out_shape, self._out_dtype)
        in_view, out_view = library.view(inputs, "inputs"), library.view(result, "out")
        expect(in_view, "inputs", self._in_dtype, self._in_shape)
        expect(out_view, "out", self._out_dtype, self._out_shape)
        if alignment_of(in_view, out_view) < 16:
            raise BadInputError("inputs and out must be aligned to 16 bytes; copy the slice first")
        self._plan.run(library.stream(), in_view, out_view)
        library.finish()
        return result
