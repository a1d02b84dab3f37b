"""The fields of an array of records. Each is an input of its own, which no other field overlaps."""

import operator

import numpy as np

from ...errors import unsupported
from ...guards.objects import Known
from ...ir.nodes import Input
from ..trace import Trace, Traced, Tracer, ViewRecipe
from .views import indexed


def is_field(a: Traced, index: Traced) -> bool:
    is_array = isinstance(a, Known) and type(a.value) is np.ndarray and a.value.dtype.names
    return bool(is_array) and isinstance(index, Known) and type(index.value) is str


def field(trace: Trace, a: Traced, index: Traced) -> Tracer:
    assert isinstance(a, Known) and isinstance(index, Known)
    objects, array = trace.objects, a.value
    objects.kind(a)
    name = str(objects.fixed(index))
    objects.fixed(objects.field(a, "dtype"))
    if not (array.ndim and array.flags.forc):
        unsupported("a field of these records")
    objects.require(f"{a.source}.flags.forc")
    x = trace.array(objects.computed(f"{{}}[{objects.constant(name).source}]", array[name], a))
    assert isinstance(node := x.storage.node, Input)
    dtype, offset, *_ = array.dtype.fields[name]
    node.field = a, range(offset, offset + dtype.itemsize)
    (view := indexed(x, [])).recipe = ViewRecipe(operator.getitem, [a, index], {})
    return view
