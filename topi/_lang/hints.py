"""The types in the signatures of compiled functions, and of the intrinsics that extend them.

An intrinsic has two halves. The outer one is given Numba's types, and returns a signature with the
inner one, which is given LLVM's values and emits the code.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from llvmlite import ir

if TYPE_CHECKING:  # `jit` uses the maths, and loads no Numba.
    from numba.core.typing import Signature

# A number of any dtype. `float` is the nearest type for a checker, which takes integers for it too.
Scalar = float

Emit = Callable[..., ir.Value]
Intrinsic = tuple["Signature", Emit] | None  # None declines the types.
