"""The parts of Python's and NumPy's C APIs that both operators and `jit` use from machine code."""

from .subset import c_function

# Bytes into an object. `HEAD` is where a number has its value, and a container its length.
HEAD, TUPLE_ITEMS = object.__basicsize__, tuple.__basicsize__

LENGTH, LIST_ITEMS = range(2)  # Words after a list's head. A tuple has its length there too.

# Words after an array's head. The word before any object's head is its type.
TYPE, DATA, RANK, SHAPE, STRIDES, BASE, DTYPE, FLAGS = range(-1, 7)

incref, decref = c_function("Py_IncRef"), c_function("Py_DecRef")
new_array, new_tuple = c_function("PyArray_NewFromDescr"), c_function("PyTuple_New")
call_object = c_function("PyObject_CallObject")
save_thread, restore_thread = c_function("PyEval_SaveThread"), c_function("PyEval_RestoreThread")
