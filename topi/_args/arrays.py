"""Turn what users pass into NumPy arrays, without copying where the memory allows."""

import math
import sys
from typing import Any

import numpy as np

_ndarray = np.ndarray

# DLPack device types whose memory the CPU can read: plain, CUDA-pinned and ROCm-pinned.
_HOST_DEVICES = (1, 3, 11)


def as_array(value: Any, name: str) -> np.ndarray:
    """A native-order ndarray of `value`."""
    if type(value) is not _ndarray:
        value = _foreign(value, name, None)
    if value.dtype.isnative:
        return value
    return value.astype(value.dtype.newbyteorder("="))


def as_source(value: Any, name: str) -> np.ndarray:
    """An ndarray in its own byte order, for operators that may read only a little of it."""
    return value if type(value) is _ndarray else _foreign(value, name, None)


def native(dtype: np.dtype) -> np.dtype:
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def as_operand(value: Any, name: str) -> np.ndarray:
    """Like `as_array`, and a whole number of elements apart, unlike a packed record's field."""
    if type(value) is _ndarray and value.flags.forc and value.dtype.isnative:
        return value
    array = as_array(value, name)
    return array if has_whole_strides(array) else array.copy()


def has_whole_strides(array: np.ndarray) -> bool:
    return math.gcd(*array.strides) % (array.itemsize or 1) == 0


def _foreign(value: Any, name: str, copy: bool | None) -> np.ndarray:
    masked, torch = sys.modules.get("numpy.ma"), sys.modules.get("torch")
    if masked and isinstance(value, masked.MaskedArray):
        raise TypeError(f"{name} is a masked array; pass {name}.filled(...) or {name}.compressed()")
    if torch and isinstance(value, torch.Tensor):
        return _from_torch(torch, value, name, copy)
    if hasattr(value, "__dlpack__") and not isinstance(value, _ndarray):
        # Arrow arrays are always on the host, and refuse the question if they hold nulls.
        if not hasattr(value, "__arrow_c_array__"):
            _require_host(value.__dlpack_device__()[0] in _HOST_DEVICES, name, "another device")
        if not hasattr(value, "__array__"):
            return np.from_dlpack(value)
    return np.asarray(value, copy=copy)


def _require_host(on_host: bool, name: str, device: object) -> None:
    if not on_host:
        raise TypeError(
            f"{name} is on {device} and topi runs on the CPU; "
            f"move it first, with {name}.cpu() or jax.device_get({name})"
        )


def _from_torch(torch: Any, tensor: Any, name: str, copy: bool | None) -> np.ndarray:
    _require_host(tensor.device.type == "cpu", name, f"device {tensor.device}")
    if tensor.requires_grad:
        raise TypeError(f"{name} requires grad and topi records none; pass {name}.detach()")
    if copy is not False:
        tensor = tensor.resolve_conj().resolve_neg()
    elif tensor.is_conj() or tensor.is_neg():
        raise ValueError(f"{name} is a lazily conjugated or negated view")
    if tensor.dtype != torch.bfloat16:
        return tensor.numpy()
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError(f"{name} is bfloat16, which needs `pip install ml_dtypes`") from None
    return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)


def as_out(out: Any, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """The memory of `out`, checked to be a place for a result of this shape and dtype."""
    array = out
    if type(out) is not _ndarray:
        try:
            array = _foreign(out, "out", False)
        except ValueError:
            raise TypeError(f"out must be a writable array, not {type(out).__name__}") from None
    if array.shape != shape:
        raise ValueError(f"out has shape {array.shape}; the result has shape {shape}")
    if array.dtype != dtype and not np.can_cast(dtype, array.dtype, "equiv"):
        raise TypeError(f"out has dtype {array.dtype}; the result has dtype {dtype}")
    if not array.flags.writeable:
        raise ValueError("out is read-only; it must be a writable array")
    return array


def is_plain_target(array: np.ndarray) -> bool:
    """Whether kernels can write it directly: native, and no two elements share memory."""
    if not array.dtype.isnative:
        return False
    if array.flags.c_contiguous:
        return True
    reach = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < reach:
            return False
        reach += stride * (extent - 1)
    return has_whole_strides(array)


def is_same_view(a: np.ndarray, b: np.ndarray) -> bool:
    return a is b or a.__array_interface__ == b.__array_interface__
