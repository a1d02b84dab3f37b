"""The compiler's trace as `fuse` needs it: any array is an input, and the maths is topi's own."""

import functools

import numpy as np

from .._compiler.frontend.functions.operations import cast, mapped, own_operation, snapshot
from .._compiler.frontend.functions.reductions import reduced
from .._compiler.frontend.functions.ufuncs import kind_of, laid_out, operand_node, power
from .._compiler.frontend.trace import Trace, Traced, new_array
from .._compiler.guards.objects import Known
from .._compiler.guards.sizes import History, Integer
from .._compiler.ir.nodes import Call, Input, Node, Number, Operation
from .._ops.map.functions import POWER, ElementFunction

_INDEX = np.dtype(np.int64)

# Where a number is converted in the guard function, this stands in for NumPy's error state.
_quietly = np.errstate(all="ignore")(lambda kind, number: kind(number))


def _require_inside(n: int, axis: int, *ends: np.ndarray) -> tuple[()]:
    for index in (end.item() for end in ends):
        if not -n <= index < n:
            raise IndexError(f"index {index} is out of bounds for axis {axis} with size {n}")
    return ()


class FusedTrace(Trace):
    """All its sizes are constants."""

    has_own_maths = True

    def __init__(self) -> None:
        super().__init__(History(), is_exact=False)

    def _input(self, known: Known[np.ndarray]) -> Input:
        array, symbols = known.value, self.symbols_of(known)
        pairs = zip(shape := tuple(map(int, symbols.shape)), symbols.strides, strict=True)
        strides = tuple(int(stride) if n > 1 else 0 for n, stride in pairs)
        return Input(shape, array.dtype, strides, (), known, symbols, True)

    def view_within(self, parent: Input, view: np.ndarray) -> Input:
        """An input that a plan finds from another, and is not given."""
        root, _ = parent.within or (parent, 0)
        offset = view.ctypes.data - root.known.value.ctypes.data
        symbols = root.symbols._replace(address=root.symbols.address + offset)
        strides = tuple(s * (n > 1) for n, s in zip(view.shape, view.strides, strict=True))
        return Input(view.shape, view.dtype, strides, (), root.known, symbols, True, (root, offset))

    def number(self, x: Known, dtype: np.dtype) -> Number:
        kind, objects = self.objects.kind(x), self.objects
        if dtype in (np.float32, np.float64) and kind in (int, bool, float):
            x = x if kind is float else objects.called(float, x)  # The plan itself narrows it.
        elif kind is not dtype.type and dtype.kind in "biu":
            x = objects.called(dtype.type, x)
        elif kind is not dtype.type:
            x = objects.called(_quietly, objects.constant(dtype.type), x)
        objects.can_warn = False
        return Number((), dtype, (), (), x)

    def position(self, index: Node, n: Integer, axis: int) -> Operation:
        """A fused function cannot give up, so the indices are checked first."""
        if index.size == 1:
            ends = [snapshot(self, index)]
        else:
            every = tuple(range(len(index.shape)))
            ends = [reduced(self, name, index, every, False) for name in ("minimum", "maximum")]  # type: ignore[misc]
        check = functools.partial(_require_inside, int(n), axis)
        self.add(Call((), np.dtype(object), (), tuple(ends), check, "a check"))
        return own_operation("position", (_INDEX,) * 4)


def elementwise(function: ElementFunction, trace: Trace, *operands: Traced) -> Traced:
    """The meaning of one of topi's elementwise operators."""
    if function is POWER:
        return power(trace, *operands)
    kinds = [kind_of(trace, x) for x in operands]
    dtypes = function.dtypes(tuple(x.__name__ if isinstance(x, type) else (x,) for x in kinds))
    given = [operand_node(trace, x, dtype) for x, dtype in zip(operands, dtypes, strict=False)]
    nodes = map(functools.partial(cast, trace), given, dtypes)
    result = mapped(trace, own_operation(function.name, dtypes), *nodes, dtype=dtypes[-1])
    return new_array(laid_out(result, given))
