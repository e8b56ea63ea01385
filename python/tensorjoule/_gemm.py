from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _native
from ._arrays import ArrayT, Library, SupportsDLPack, expect, library_of
from ._errors import BadInputError
from ._problem import alignment_of, format_of, product_of, row_stride

if TYPE_CHECKING:
    from typing import Unpack


class GemmOptions(TypedDict, total=False):
    """The keyword arguments of `gemm` and `Gemm`; docs/python.md explains them."""

    format: str | None
    out_format: str | None
    k: int | None
    alpha: float
    beta: float
    a_scale: SupportsDLPack | None
    b_scale: SupportsDLPack | None
    column_scale: SupportsDLPack | None
    bias: SupportsDLPack | None
    relu: bool
    bit_product: Literal["and", "hamming", "plus-minus"]
    accumulation: Literal["accurate", "fast"]


@functools.lru_cache(maxsize=1024)
def _plan(**problem: Any) -> _native.Gemm:
    return _native.Gemm(**problem)


def _vector(
    library: Library, array: SupportsDLPack | None, name: str, dtype: str, size: int
) -> _native.Array | None:
    if array is None:
        return None
    view = library.view(array, name)
    is_scalar = size == 1 and all(extent == 1 for extent in view.shape)
    expect(view, name, dtype, view.shape if is_scalar else [size])
    return view


class Gemm:
    """A GEMM planned for, and bound to, its arrays. Calling it enqueues the kernels and no more.

    It takes the arguments of `gemm`, and computes nothing until it is called.
    """

    def __init__(
        self,
        a: SupportsDLPack,
        b: SupportsDLPack,
        out: SupportsDLPack | None = None,
        *,
        format: str | None = None,
        out_format: str | None = None,
        k: int | None = None,
        alpha: float = 1.0,
        beta: float = 0.0,
        a_scale: SupportsDLPack | None = None,
        b_scale: SupportsDLPack | None = None,
        column_scale: SupportsDLPack | None = None,
        bias: SupportsDLPack | None = None,
        relu: bool = False,
        bit_product: Literal["and", "hamming", "plus-minus"] = "and",
        accumulation: Literal["accurate", "fast"] = "accurate",
    ) -> None:
        if beta != 0 and out is None:
            raise BadInputError("beta scales what out already holds; pass out")
        if (a_scale is None) != (b_scale is None):
            raise BadInputError("a_scale and b_scale go together; pass both")
        self._library = library = library_of(a, "a")
        a_view, b_view = library.view(a, "a"), library.view(b, "b")
        product = product_of(a_view, b_view, format, k)
        m, n, _ = product.shape

        out_dtype = _native.format_dtype(out_format or _native.default_output(product.format))
        self.out: Any = library.output(out, [m, n], out_dtype)
        c_view = library.view(self.out, "out")
        if c_view.shape != [m, n] or (out_format and c_view.dtype != out_dtype):
            raise BadInputError(
                f"out must be {out_dtype}{[m, n]}, not {c_view.dtype}{c_view.shape}"
            )
        if m * n > 0 and c_view.address in (a_view.address, b_view.address):
            raise BadInputError("out is also an operand; give it memory of its own")

        bias_dtype = "int32" if product.format in ("int8", "int4", "b1") else "float32"
        self._views = (
            a_view,
            b_view,
            c_view,
            _vector(library, a_scale, "a_scale", "float32", 1),
            _vector(library, b_scale, "b_scale", "float32", 1),
            _vector(library, column_scale, "column_scale", "float32", n),
            _vector(library, bias, "bias", bias_dtype, n),
        )
        self._plan = _plan(
            device=library.device,
            **product._asdict(),
            output=format_of(c_view, "out"),
            c_stride=row_stride(c_view, "out"),
            alignment=alignment_of(a_view, b_view, c_view),
            alpha=float(alpha),
            beta=float(beta),
            operand_scales=a_scale is not None,
            column_scale=column_scale is not None,
            bias=bias is not None,
            relu=bool(relu),
            bit_product=bit_product,
            accumulation=accumulation,
        )
        size = self._plan.workspace_bytes
        self._workspace = (
            library.view(library.empty([size], "uint8"), "workspace") if size else None
        )

    @property
    def description(self) -> str:
        """The planner's choice of kernel and tiles."""
        return self._plan.description

    def __call__(self) -> Any:
        self._plan.run(self._library.stream(), *self._views, self._workspace)
        self._library.finish()
        return self.out


def gemm(
    a: ArrayT, b: SupportsDLPack, out: ArrayT | None = None, **options: Unpack[GemmOptions]
) -> ArrayT:
    """`a @ b` with a fused epilogue, on the current stream of `a`'s library and without copies."""
    result: ArrayT = Gemm(a, b, out, **options)()
    return result


def pack(matrix: ArrayT, format: Literal["b1", "int4"]) -> ArrayT:
    """Packs each row into uint8: a bit set for each value above zero, or rounded 4-bit integers."""
    per_byte = 8 // _native.format_bits(format)
    if per_byte < 2:
        raise BadInputError(f'cannot pack to {format}; use "b1" or "int4"')
    library = library_of(matrix, "matrix")
    view = library.view(matrix, "matrix")
    stride = row_stride(view, "matrix")
    source_format = "int8" if view.dtype == "bool" else format_of(view, "matrix")
    rows, columns = view.shape
    packed: ArrayT = library.empty([rows, -(-columns // per_byte)], "uint8")
    packed_view = library.view(packed, "packed")
    _native.pack(library.device, library.stream(), view, source_format, stride, packed_view, format)
    library.finish()
    return packed
