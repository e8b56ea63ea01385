"""What a GEMM's arrays say about it: its shape, formats and layouts."""

from typing import NamedTuple

from . import _native
from ._errors import BadInputError


class Layout(NamedTuple):
    row_major: bool
    stride: int  # in elements; 0 is dense


class Product(NamedTuple):
    shape: tuple[int, int, int]
    format: str
    a: Layout
    b: Layout


def matrix_layout(view: _native.Array, name: str, *, prefer_row_major: bool) -> Layout:
    """A vector or an empty matrix fits both orders, and gets the preferred one."""
    if len(view.shape) != 2:
        raise BadInputError(f"{name} has the shape {view.shape}; it must be a matrix")
    for row_major in (prefer_row_major, not prefer_row_major):
        axes = slice(None, None, 1 if row_major else -1)
        (lines, length), (stride, step) = view.shape[axes], view.strides[axes]
        if lines == 0 or length == 0:
            return Layout(row_major, 0)
        if (step == 1 or length == 1) and (stride >= length or lines == 1):
            return Layout(row_major, stride if lines > 1 else 0)
    raise BadInputError(
        f"{name} has the strides {view.strides}, so neither its rows nor its columns are "
        "contiguous; copy it first"
    )


def row_stride(view: _native.Array, name: str) -> int:
    layout = matrix_layout(view, name, prefer_row_major=True)
    if not layout.row_major:
        raise BadInputError(f"{name} must have contiguous rows; copy it first")
    return layout.stride


def format_of(view: _native.Array, name: str) -> str:
    try:
        return _native.format_name(view.dtype)
    except BadInputError:
        hint = '; for packed bits, say format="b1" or "int4"' if view.dtype == "uint8" else ""
        raise BadInputError(f"{name} is {view.dtype}, which no GEMM takes{hint}") from None


def product_of(a: _native.Array, b: _native.Array, format: str | None, k: int | None) -> Product:
    if format is None and a.dtype == "float32":
        format = "fp32-split"  # strict FP32 has no kernel here
    format = format_of(a, "a") if format is None else _native.format_name(format)
    dtype = _native.format_dtype(format)
    if a.dtype != dtype or b.dtype != dtype:
        raise BadInputError(f"{format} needs a and b of {dtype}, not {a.dtype} and {b.dtype}")
    a_layout = matrix_layout(a, "a", prefer_row_major=True)
    b_layout = matrix_layout(b, "b", prefer_row_major=False)
    (m, stored_k), (b_rows, n) = a.shape, b.shape
    if stored_k != b_rows:
        raise BadInputError(
            f"a is {a.shape} and b is {b.shape}; a needs a column for each row of b"
        )

    per_item = max(1, 8 // _native.format_bits(format))
    if per_item > 1 and (not a_layout.row_major or b_layout.row_major):
        raise BadInputError(f"{format} is packed along K; pass pack(x) as a and pack(w).T as b")
    if k is None:
        k = stored_k * per_item
    if k < 0 or -(-k // per_item) != stored_k:
        raise BadInputError(
            f"k is {k}, but a's rows hold {stored_k * per_item} elements of {format}"
        )
    return Product(
        (m, n, k),
        format,
        a_layout._replace(stride=a_layout.stride * per_item),
        b_layout._replace(stride=b_layout.stride * per_item),
    )


def alignment_of(*views: _native.Array) -> int:
    """The largest power of two, up to the 16 that matters, that divides every address."""
    addresses = 16
    for view in views:
        addresses |= view.address
    return addresses & -addresses
