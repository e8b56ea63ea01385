"""Other libraries' arrays: borrowing them through DLPack, making new ones, finding their stream."""

import sys
from typing import Any, Protocol, TypeVar

from . import _native
from ._errors import BadInputError

_CUDA_DEVICE_TYPES = (2, 13)  # DLPack's kDLCUDA and kDLCUDAManaged
_LEGACY_STREAM = 1  # how DLPack spells CUDA's stream 0


class SupportsDLPack(Protocol):
    """An array of PyTorch, CuPy, JAX, NumPy or the like."""

    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __dlpack_device__(self) -> Any: ...


ArrayT = TypeVar("ArrayT", bound=SupportsDLPack)


def _is_from(array: object, module: str, class_name: str) -> bool:
    # A library that nobody has imported cannot have made the array.
    return isinstance(array, getattr(sys.modules.get(module), class_name, ()))


def _gpu_of(array: SupportsDLPack, name: str) -> int | None:
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"{name} is a {type(array).__name__}, not an array that supports DLPack")
    device_type, ordinal = array.__dlpack_device__()
    return int(ordinal) if device_type in _CUDA_DEVICE_TYPES else None


def _untracked(array: Any) -> Any:
    """PyTorch will not export a tensor that autograd follows."""
    return array.detach() if _is_from(array, "torch", "Tensor") else array


def host_view(array: SupportsDLPack, name: str) -> _native.Array:
    if _gpu_of(array, name) is not None:
        raise BadInputError(f"{name} must be in host memory; copy it there first")
    try:
        # NumPy exports a read-only array only to those who ask for DLPack 1.
        return _native.Array(_untracked(array).__dlpack__(max_version=(1, 0)))
    except TypeError:
        return _native.Array(_untracked(array).__dlpack__())


def expect(view: _native.Array, name: str, dtype: str, shape: list[int]) -> None:
    """Refuses all but a dense, row-major array of this dtype and shape."""
    if view.dtype != dtype or view.shape != shape:
        raise BadInputError(f"{name} must be {dtype}{shape}, not {view.dtype}{view.shape}")
    dense_stride = 1
    for size, stride in zip(reversed(shape), reversed(view.strides), strict=True):
        if size > 1 and stride != dense_stride and 0 not in shape:
            raise BadInputError(f"{name} must be contiguous; copy it first")
        dense_stride *= size


class Library:
    """The library that made an array, on that array's GPU.

    This base serves those that hide their streams, such as JAX: it works on the default stream and
    waits for the result.
    """

    def __init__(self, like: Any, device: int) -> None:
        self.like = like
        self.device = device

    def stream(self) -> int:
        return 0

    def finish(self) -> None:
        """Makes the work just enqueued safe for the library to read."""
        _native.wait_for_stream(self.device, 0)

    def empty(self, shape: list[int], dtype: str) -> Any:
        if not hasattr(self.like, "__array_namespace__"):
            raise BadInputError(
                f"cannot make a new {type(self.like).__name__}; use PyTorch, CuPy or JAX arrays"
            )
        namespace = self.like.__array_namespace__()
        return namespace.empty(
            tuple(shape), dtype=getattr(namespace, dtype), device=self.like.device
        )

    def view(self, array: SupportsDLPack, name: str) -> _native.Array:
        if _gpu_of(array, name) != self.device:
            raise BadInputError(
                f"{name} is not on GPU {self.device}, as the first array is; move it"
            )
        return _native.Array(self._export(_untracked(array)))

    def output(self, given: Any, shape: list[int], dtype: str) -> Any:
        if _is_from(given, "jax", "Array"):
            raise BadInputError("out is a JAX array, which must not change; leave it out")
        return self.empty(shape, dtype) if given is None else given

    def _export(self, array: Any) -> Any:
        # The array's own library makes our stream wait for whatever still writes the array.
        return array.__dlpack__(stream=self.stream() or _LEGACY_STREAM)


class _Torch(Library):
    def stream(self) -> int:
        return int(sys.modules["torch"].cuda.current_stream(self.device).cuda_stream)

    def finish(self) -> None:
        pass

    def empty(self, shape: list[int], dtype: str) -> Any:
        return self.like.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))

    def _export(self, array: Any) -> Any:
        if _is_from(array, "torch", "Tensor"):
            # Unlike __dlpack__, this records no event and works whichever GPU is current.
            return sys.modules["torch"].to_dlpack(array)
        return super()._export(array)


class _CuPy(Library):
    def stream(self) -> int:
        with self.like.device:
            return int(sys.modules["cupy"].cuda.get_current_stream().ptr)

    def finish(self) -> None:
        pass

    def empty(self, shape: list[int], dtype: str) -> Any:
        with self.like.device:
            return sys.modules["cupy"].empty(tuple(shape), dtype=dtype)

    def _export(self, array: Any) -> Any:
        with self.like.device:
            return super()._export(array)


def library_of(array: SupportsDLPack, name: str) -> Library:
    device = _gpu_of(array, name)
    if device is None:
        raise BadInputError(f"{name} is not in a CUDA GPU's memory; move it there first")
    _native.usable_device(device)
    if _is_from(array, "torch", "Tensor"):
        return _Torch(array, device)
    return (_CuPy if _is_from(array, "cupy", "ndarray") else Library)(array, device)
