"""Python's operators, subscripts, attributes and library calls, on traced values.

On plain objects and numbers they become lines of the guard function. On arrays they are looked up
in the table of meanings.
"""

import abc
import ast
import functools
import inspect
import math
import operator
import types
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import unsupported
from ..guards.objects import NUMBER_TYPES, Known, is_number, is_plain_class, member_of
from . import subclasses
from .effects import Virtual
from .functions import MEANINGS
from .functions.selections import Selection
from .functions.table import TAKE_SELECTIONS
from .functions.ufuncs import outer
from .trace import Trace, Traced, Tracer, ViewRecipe, is_array

Arguments = Sequence[Traced]
Keywords = Mapping[str, Traced]
Callee = Callable[[Arguments, Keywords], Traced]

_MOST_TURNS = 16  # Of a loop that is unrolled.

_FACTS = "shape", "ndim", "size", "dtype"

# Pure functions of real numbers, which the guard function can call.
_OF_REALS = {min, max, float, int, round, pow, np.float32, np.float64}
_OF_REALS |= {each for each in vars(math).values() if isinstance(each, types.BuiltinFunctionType)}

_NAMED_CALLEES = types.FunctionType, types.BuiltinFunctionType, type, type(np.sum)

# These do not claim another class through `__class__`.
_PLAIN_TYPES = NUMBER_TYPES | {np.ndarray, str, tuple, list, type(None)}

# fmt: off
OPERATORS: dict[type, tuple[str, str]] = {
    ast.Add: ("+", "add"), ast.Sub: ("-", "sub"), ast.Mult: ("*", "mul"), ast.Div: ("/", "truediv"),
    ast.FloorDiv: ("//", "floordiv"), ast.Mod: ("%", "mod"), ast.Pow: ("**", "pow"),
    ast.BitAnd: ("&", "and"), ast.BitOr: ("|", "or"), ast.BitXor: ("^", "xor"),
    ast.LShift: ("<<", "lshift"), ast.RShift: (">>", "rshift"),
    ast.Lt: ("<", "lt"), ast.LtE: ("<=", "le"), ast.Gt: (">", "gt"), ast.GtE: (">=", "ge"),
    ast.Eq: ("==", "eq"), ast.NotEq: ("!=", "ne"),
    ast.USub: ("-", "neg"), ast.UAdd: ("+", "pos"), ast.Invert: ("~", "invert"),
}
# fmt: on

_signature_of = functools.cache(inspect.signature)


class ArrayMethod(NamedTuple):
    """Of an array, before it is called."""

    owner: Traced
    name: str


def _has_elements(x: Traced) -> bool:
    return is_array(x) or isinstance(x, Selection) or bool(subclasses.subclass_of(x))


def meant(trace: Trace, function: object, args: Arguments, kwargs: Keywords) -> Traced:
    """What the table says that a call gives."""
    if subclasses.any_among([*args, *kwargs.values()]):
        mean = functools.partial(_meant, trace, function, kwargs={})
        return subclasses.applied(trace, function, args, kwargs, mean)
    return _meant(trace, function, args, kwargs)


def _meant(trace: Trace, function: object, args: Arguments, kwargs: Keywords) -> Traced:
    meaning, name = MEANINGS[function], getattr(function, "__name__", "")
    has_selection = any(isinstance(x, Selection) for x in (*args, *kwargs.values()))
    if has_selection and meaning not in TAKE_SELECTIONS:
        unsupported("this use of a selection by a mask")
    try:
        _signature_of(meaning).bind(trace, *args, **kwargs)
    except TypeError:
        unsupported(f"`{name}` with these arguments")
    result = meaning(trace, *args, **kwargs)
    if isinstance(result, Tracer) and result.window and not result.recipe:
        is_copied = result.storage is not trace.array(args[0]).storage  # As by `reshape`.
        base = result.storage.owner if is_copied else args[0]
        remake = function if callable(function) else operator.attrgetter(name)
        result.recipe = ViewRecipe(remake, [base, *args[1:]], kwargs)
    return result


def _with_guarded_types(trace: Trace, values: Arguments) -> list[Known]:
    return [each for each in values if isinstance(each, Known) and trace.objects.kind(each)]


def operated(trace: Trace, op: ast.AST, operands: Arguments, in_place: bool = False) -> Traced:
    sign, name = OPERATORS.get(type(op)) or unsupported("this operator")
    are_texts = all(isinstance(x, Known) and type(x.value) is str for x in operands)
    if all(map(is_number, operands)) or (are_texts and name in ("eq", "ne")):
        template = f"{{}} {sign} {{}}" if len(operands) == 2 else sign + "{}"
        function = getattr(operator, f"__{name}__")
        return trace.objects.applied(template, function, *_with_guarded_types(trace, operands))
    if not any(map(_has_elements, operands)):
        unsupported(f"`{sign}` of what is no array")
    return meant(trace, getattr(operator, f"__{'i' * in_place}{name}__"), operands, {})


def is_member(trace: Trace, x: Traced, options: Traced) -> bool:
    """Of one option among a few, such as a dtype among those that a function allows."""
    value, among = trace.option(x), trace.option(options)
    if not isinstance(among, tuple | list) or any(each != each for each in (value, *among)):
        unsupported("this `in`")  # A NaN is found only as the same object.
    return value in among


def subscript(trace: Trace, x: Traced, index: Traced) -> Traced:
    if isinstance(x, Known) and not _has_elements(x):
        name = index.value if isinstance(index, Known) and type(x.value) is dict else None
        if type(name) is str and isinstance(index, Known) and trace.effects.is_busy:
            trace.objects.fixed(index)
            if (written := trace.effects.read(x, name)) is not None:
                return written
        return trace.objects.item(x, index)
    if type(x) in (tuple, list):
        return x[trace.option(index)]  # type: ignore[index]
    return meant(trace, operator.getitem, (x, index), {})


def _fact(x: Tracer, name: str) -> object:
    """The program gets real integers, so the plan is tied to these sizes."""
    if name in ("ndim", "dtype"):
        return getattr(x, name)
    shape = tuple(map(int, x.shape))
    return shape if name == "shape" else math.prod(shape)


def attribute(trace: Trace, x: Traced, name: str) -> Traced:
    if (kind := subclasses.subclass_of(x)) and hasattr(np.ndarray, name):
        if member_of(kind, name) is not member_of(np.ndarray, name):
            unsupported(f"a `{kind.__name__}`, which has its own `{name}`")
        if isinstance(x, Known) and name in _FACTS and trace.objects.kind(x):
            return trace.objects.field(x, name)
    elif isinstance(x, Known) and (not is_array(x) or name in _FACTS):
        trace.objects.kind(x)
        written = trace.effects.read(x, name) if type(x.value) is not dict else None
        return trace.objects.attribute(x, name) if written is None else written
    if isinstance(x, Tracer) and name in _FACTS:
        return trace.objects.constant(_fact(x, name))
    if not _has_elements(x) or (member := getattr(np.ndarray, name, None)) not in MEANINGS:
        unsupported(f"`.{name}`")
    _with_guarded_types(trace, [x])
    return ArrayMethod(x, name) if callable(member) else meant(trace, member, [x], {})


def _length(trace: Trace, x: Traced, /) -> Known:
    if type(x) in (tuple, list):
        return trace.objects.constant(len(x))  # type: ignore[arg-type]
    if isinstance(x, Tracer):
        return trace.objects.constant(int(x.shape[0]))
    if not isinstance(x, Known) or trace.objects.kind(x) not in (np.ndarray, tuple, list):
        unsupported("this `len`")
    return trace.objects.computed("len({})", len(x.value), x)


def _type_of(trace: Trace, x: Traced) -> type:
    """Of a value that claims no other class."""
    if isinstance(x, Tracer):
        return x.subclass or (x.dtype.type if x.is_scalar else np.ndarray)
    kind = (
        trace.objects.kind(x)
        if isinstance(x, Known)
        else x.kind
        if isinstance(x, Virtual)
        else type(x)
    )
    is_plain = is_plain_class(kind) or issubclass(kind, np.ndarray)
    if kind not in _PLAIN_TYPES and not (
        is_plain and member_of(kind, "__class__") is vars(object)["__class__"]
    ):
        unsupported("a test of this value's type")
    return kind


def _has_attribute(trace: Trace, x: Traced, name: Traced, /) -> Known:
    if (kind := _type_of(trace, x)) not in _PLAIN_TYPES:
        unsupported("this `hasattr`")
    return trace.objects.constant(hasattr(kind, trace.option(name)))  # type: ignore[arg-type]


def sequence(trace: Trace, x: Traced) -> Sequence[Traced]:
    """The items of a short one, which a loop is then unrolled over."""
    items = trace.objects.opened(x)
    if type(items) not in (tuple, list):
        unsupported("a loop in a helper")
    return list(items)  # type: ignore[call-overload]


def counted(trace: Trace, *bounds: Traced) -> Sequence[Traced]:
    numbers = range(*map(trace.option, bounds))  # type: ignore[call-overload]
    return (
        list(map(trace.objects.constant, numbers))
        if len(numbers) <= _MOST_TURNS
        else unsupported("a loop in a helper")
    )


def _is_instance(trace: Trace, x: Traced, classes: Traced, /) -> Known:
    """Only where no class has a say of its own in the answer, or where Python remembers it."""
    kind = _type_of(trace, x)
    every = given if isinstance(given := trace.option(classes), tuple) else (given,)
    metaclasses = set(map(type, every))
    if metaclasses - {type, abc.ABCMeta}:
        unsupported("this `isinstance`")
    if abc.ABCMeta in metaclasses:
        trace.objects.require_same_registrations()
    return trace.objects.constant(issubclass(kind, every))


_BUILTINS: dict[object, Callable[..., Traced]] = {
    len: _length,
    isinstance: _is_instance,
    hasattr: _has_attribute,
    type: lambda trace, x, /: trace.objects.constant(_type_of(trace, x)),
    tuple: lambda trace, x, /: (
        x
        if type(x) is tuple
        else tuple(sequence(trace, x) if type(x) is list else unsupported("this `tuple`"))
    ),
}


def _called(
    trace: Trace, function: Callable[..., object], args: Arguments, kwargs: Keywords
) -> Traced:
    if function in _BUILTINS:
        return _BUILTINS[function](trace, *args, **kwargs)
    takes_numbers = type(function) is np.ufunc or function is abs or function in _OF_REALS
    if takes_numbers and all(map(is_number, args)) and not kwargs:
        numbers = _with_guarded_types(trace, args)
        if function in _OF_REALS and any(isinstance(x.value, np.complexfloating) for x in numbers):
            unsupported("a complex number that is taken as real")  # NumPy warns of it.
        return trace.objects.called(function, *numbers)
    if function not in MEANINGS:
        unsupported(f"`{function.__name__}` of an array")
    return meant(trace, function, args, kwargs)


def _numpys_own(function: Callable[..., object]) -> Callable[..., object]:
    """For a name of `topi.numpy`."""
    if type(function).__module__.startswith("topi.numpy"):
        return function.func  # type: ignore[attr-defined]
    is_face = type(function) is types.FunctionType and function.__module__ == "topi.numpy"
    return vars(function)["__wrapped__"] if is_face else function


def library_callee(trace: Trace, callee: Known | ArrayMethod) -> Callee:
    """Most calls are refused here, before their arguments are looked at."""
    if isinstance(callee, ArrayMethod):
        member = getattr(np.ndarray, callee.name)
        return lambda args, kwargs: meant(trace, member, [callee.owner, *args], kwargs)
    objects, function = trace.objects, _numpys_own(callee.value)
    if objects.kind(callee) is types.BuiltinMethodType and type(callee.value.__self__) is np.ufunc:
        ufunc, name = objects.same(objects.field(callee, "__self__")), callee.value.__name__
        if name == "outer" and ufunc in MEANINGS and ufunc.nin == 2:
            objects.fixed(objects.field(callee, "__name__"))
            return lambda args, kwargs: outer(ufunc, trace, *args, **kwargs)
    # By identity, since hashing or comparing the user's object could run their code.
    if not any(function is each for each in (*_BUILTINS, *_OF_REALS, *MEANINGS)):
        is_named = type(function) in _NAMED_CALLEES or "cython" in type(function).__name__
        unsupported(f"a call of `{function.__name__ if is_named else type(function).__name__}`")
    objects.same(callee)
    return functools.partial(_called, trace, function)
