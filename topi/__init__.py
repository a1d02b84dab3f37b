"""Fast array operators on NumPy and Numba, with the names of TVM's TOPI."""

import builtins as _builtins
import importlib as _importlib
import sys as _sys
import typing as _typing

from ._compiler.runtime.jit import jit
from ._runtime import imports as _imports
from ._runtime import threadpoolctl_hook as _threadpoolctl_hook

if _typing.TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from . import kernels, reference
    from ._operators import *  # noqa: F403
    from ._runtime.pool import get_num_threads, set_num_threads

__version__ = "0.1.0"

# `abs`, `round`, `image` and `vision` are left out, so that a star import hides no common name.
# ruff: noqa: F405
__all__ = [
    "acos", "acosh", "add", "adv_index", "all", "any", "argmax", "argmin", "argsort", "asin",
    "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor",
    "broadcast_reduce", "broadcast_to", "cast", "ceil", "clip", "collapse_sum", "concatenate",
    "correlate", "cos", "cosh", "cummax", "cummin", "cumprod", "cumsum", "divide",
    "dynamic_strided_slice", "equal", "erf", "exp", "explain", "flip", "floor", "floor_divide",
    "floor_mod", "fuse", "gather", "gather_nd", "get_num_threads", "greater", "greater_equal",
    "group_indices", "group_reduce", "group_softmax", "index_put", "index_tensor", "isfinite",
    "isinf", "isnan", "jit", "kernels", "layout_transform", "left_shift", "less", "less_equal",
    "log", "log10", "log2", "log_add_exp", "logical_and", "logical_not", "logical_or",
    "logical_xor", "logsumexp", "max", "maximum", "mean", "median", "min", "minimum", "mod",
    "multiply", "negative", "nn", "not_equal", "one_hot", "power", "prod", "quantile", "reference",
    "repeat", "reverse_sequence", "right_shift", "rolling", "rsqrt", "scatter", "scatter_add",
    "scatter_elements", "scatter_nd", "searchsorted", "segment_reduce", "sequence_mask",
    "set_num_threads", "sigmoid", "sign", "sin", "sinh", "slice_scatter", "sort", "sparse_to_dense",
    "sqrt", "stack", "std", "strided_set", "strided_slice", "strided_slice_shape", "subtract",
    "sum", "take", "tan", "tanh", "tile", "topk", "transpose", "trilu", "trunc", "unique",
    "unravel_index", "var", "where",
]  # fmt: skip


def _import_operators() -> None:
    """They take half a second with Numba, which a program that only uses `jit` is spared."""
    from ._runtime.internals import optional

    with optional("topi, apart from topi.reference and topi.jit,"):
        names = vars(_importlib.import_module("._operators", __name__))
        globals().update({name: names[name] for name in names if not name.startswith("_")})
    with optional("topi inside @njit, with topi.kernels,"):
        _importlib.import_module("._nopython", __name__)
        _importlib.import_module(".kernels", __name__)


def _follow_import(imported: object) -> None:
    """A user's `@njit` function may call topi through a face, or come from Numba's cache.

    In the middle of another import of topi's, its modules are not ready.
    """
    own = (module for name, module in list(_sys.modules.items()) if name.startswith("topi."))
    if not _builtins.any(
        getattr(m.__spec__, "_initializing", False) for m in own if m is not imported
    ):
        _import_operators()


def load_ipython_extension(ipython: "InteractiveShell") -> None:
    """`%load_ext topi`: every later cell runs as if it were under `jit`.

    Parameters
    ----------
    ipython : InteractiveShell
        IPython passes itself.
    """
    _importlib.import_module("._program.notebook", __name__).load(ipython)


def unload_ipython_extension(ipython: "InteractiveShell") -> None:
    """`%unload_ext topi`: later cells run as they are written.

    Parameters
    ----------
    ipython : InteractiveShell
        IPython passes itself.
    """
    _importlib.import_module("._program.notebook", __name__).unload(ipython)


if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "reference":
            return _importlib.import_module(".reference", __name__)
        if name in ("get_num_threads", "set_num_threads"):
            globals()[name] = getattr(_importlib.import_module("._runtime.pool", __name__), name)
        elif name in (*__all__, "abs", "round", "image", "vision"):
            _import_operators()
        if name not in globals():
            raise AttributeError(f"module 'topi' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, "abs", "round", "image", "vision"})


_threadpoolctl_hook.install()
for _name in "numba topi.dask topi.image topi.kernels topi.nn topi.numpy topi.vision".split():
    _imports.when_imported(_name, _follow_import)
