"""Other libraries' arrays. A read changes nothing. A write reaches their memory or is refused."""

import sys
from typing import Any

import numpy as np

from .hints import Out

# DLPack device types whose memory the CPU can read: plain, CUDA-pinned and ROCm-pinned.
_HOST_DEVICES = (1, 3, 11)


def _is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def readable(value: Any, name: str, copy: bool | None = None) -> np.ndarray:
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(value, masked.MaskedArray):
        raise TypeError(f"{name} is a masked array; pass {name}.filled(...) or {name}.compressed()")
    if _is_tensor(value):
        return _from_torch(value, name, writing=copy is False)
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        # Arrow arrays are always on the host, and refuse the question if they hold nulls.
        if not hasattr(value, "__arrow_c_array__"):
            _require_host(value.__dlpack_device__()[0] in _HOST_DEVICES, name, "another device")
        if not hasattr(value, "__array__"):
            return np.from_dlpack(value)
    return np.asarray(value, copy=copy)


def writable(out: Out) -> np.ndarray:
    """The memory that `out` itself holds."""
    refusal = f"out must be a writable array, not {type(out).__name__}"
    if getattr(out, "__dask_graph__", lambda: None)() is not None:
        raise TypeError(f"{refusal}: it is lazy, so compute it first")
    try:
        # Some make a copy however they are asked, which shows when they are asked twice.
        array, again = readable(out, "out", False), readable(out, "out", False)
    except ValueError:
        raise TypeError(refusal) from None
    if array.size and not np.may_share_memory(array, again):
        raise TypeError(f"{refusal}, which gives NumPy only a copy of its values")
    return array


def report_write(out: Out) -> None:
    """Let autograd refuse a backward pass that needs the values that `out` held."""
    if _is_tensor(out):
        sys.modules["torch"].autograd.graph.increment_version(out)


def _require_host(on_host: bool, name: str, device: object) -> None:
    if not on_host:
        raise TypeError(
            f"{name} is on {device} and topi runs on the CPU; "
            f"move it first, with {name}.cpu() or jax.device_get({name})"
        )


def _from_torch(tensor: Any, name: str, writing: bool) -> np.ndarray:
    torch = sys.modules["torch"]
    _require_host(tensor.device.type == "cpu", name, f"device {tensor.device}")
    if tensor.requires_grad:
        raise TypeError(f"{name} requires grad and topi records none; pass {name}.detach()")
    if not writing:
        tensor = tensor.resolve_conj().resolve_neg()
    elif tensor.is_conj() or tensor.is_neg():
        raise ValueError(f"{name} is a lazily conjugated or negated view")
    if tensor.dtype == torch.bfloat16:
        try:
            import ml_dtypes
        except ImportError:
            raise TypeError(f"{name} is bfloat16, which needs `pip install ml_dtypes`") from None
        return _from_torch(tensor.view(torch.int16), name, writing).view(ml_dtypes.bfloat16)
    try:
        array = np.from_dlpack(tensor)  # After `tensor.numpy()` it could never be resized.
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{name} is a tensor that NumPy cannot view: {error}") from None
    # Older NumPy imports DLPack as read-only.
    return tensor.numpy() if writing and not array.flags.writeable else array
