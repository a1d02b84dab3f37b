"""From an LLVM module to the address of machine code, through the disk cache."""

import ctypes
import functools
import hashlib
import os
import sys
import threading
from collections.abc import Callable

import llvmlite
import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from . import store
from .signals import signals_put_off
from .target import target

# All that decides machine code, apart from its name. A frozen package has none, and stays off disk.
COMPILED = (
    "_compiler/codegen/[!.]*.py",
    "_compiler/guards/[!.]*.py",
    "_compiler/ir/[!.]*.py",
    "_compiler/runtime/native/[!.]*.py",
    "_lang/maths/[!.]*.py",
    "_runtime/[!.]*.py",
)
_SOURCES = store.digests_of(COMPILED)

# Functions of NumPy's C API, by their tables and their numbers there.
_NUMPY_FUNCTIONS = {
    "PyUFunc_getfperr": ("_UFUNC_API", 28),
    "PyArray_NewFromDescr": ("_ARRAY_API", 94),
    "PyArray_Scalar": ("_ARRAY_API", 60),
    "PyArray_SetBaseObject": ("_ARRAY_API", 282),
}

# A forked child must not inherit it while another thread holds it.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )

_addresses: dict[str, int] = {}


@functools.cache
def _build() -> str:
    versions = sys.version, llvmlite.__version__
    return hashlib.sha256(repr((versions, target(), _SOURCES)).encode()).hexdigest()[:16]


def _machine(effort: int) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    triple, cpu, features = target()
    kind = llvm.Target.from_triple(triple)
    return kind.create_target_machine(
        cpu, features, effort, "static" if kind.name.startswith("x86") else "default", jit=True
    )


_compiler = functools.cache(_machine)


@functools.cache
def _loader() -> llvm.ExecutionEngine:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(0))  # It takes the machine.


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _numpy_function(table: str, number: int) -> int:
    entries = _capsule_pointer(getattr(np._core._multiarray_umath, table), None)  # type: ignore[attr-defined]
    return ctypes.c_size_t.from_address(entries + 8 * number).value


def default_memory_handler() -> int:
    """The address of NumPy's `PyDataMem_Handler`."""
    capsule = ctypes.py_object.from_address(_numpy_function("_ARRAY_API", 306)).value
    return _capsule_pointer(capsule, b"mem_handler")


def imported(name: str) -> str:
    """The symbol under which machine code finds a function of Python's C API, or of NumPy's."""
    return f"topi_{name}"


def api_address(name: str) -> int | None:
    if name in _NUMPY_FUNCTIONS:
        return _numpy_function(*_NUMPY_FUNCTIONS[name])
    return ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value


@functools.cache
def _link(name: str) -> None:
    llvm.add_symbol(imported(name), api_address(name))


def export(name: str, address: int) -> None:
    """Of memory that machine code must find with no argument to lead it there."""
    llvm.add_symbol(imported(name), address)


def _promote_variables(module: llvm.ModuleRef) -> None:
    """The only optimisation before code generation. Others could drop work that raises a flag."""
    if hasattr(llvm, "create_module_pass_manager"):  # Before llvmlite 0.45.
        manager = llvm.create_module_pass_manager()
        manager.add_sroa_pass()
        manager.run(module)
    else:
        manager = llvm.create_new_module_pass_manager()
        manager.add_sroa_pass()
        manager.run(
            module, llvm.create_pass_builder(_compiler(2), llvm.create_pipeline_tuning_options())
        )


def _optimise(module: llvm.ModuleRef) -> None:
    """For loops over single elements, whose checks leave no flag to be lost.

    At the third level, LLVM moves the checks that no turn changes out of a loop.
    """
    if hasattr(llvm, "create_module_pass_manager"):
        builder, manager = llvm.create_pass_manager_builder(), llvm.create_module_pass_manager()
        builder.opt_level, builder.inlining_threshold, builder.loop_vectorize = 3, 225, True
        _compiler(2).add_analysis_passes(manager)
        builder.populate(manager)
        manager.run(module)
    else:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.slp_vectorization = options.loop_interleaving = False
        passes = llvm.create_pass_builder(_compiler(2), options)
        passes.getModulePassManager().run(module, passes)


def object_code(module: ir.Module | str, effort: int) -> bytes:
    machine = _compiler(effort)
    if isinstance(module, str):
        parsed = llvm.parse_assembly(module, llvm.create_context())
        parsed.triple, parsed.data_layout = machine.triple, str(machine.target_data)
        parsed.verify()
        _optimise(parsed)
        return machine.emit_object(parsed)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for function in module.functions:
        # Windows' probe of a large frame is not there to be linked.
        set.update(
            function.attributes, ['"no-stack-arg-probe"', "nounwind"] * bool(function.blocks)
        )
    parsed = llvm.parse_assembly(str(module), llvm.create_context())
    _promote_variables(parsed)
    return machine.emit_object(parsed)


def name_for(label: str, identity: object) -> str:
    return f"{label}_{hashlib.sha256(repr(identity).encode()).hexdigest()[:20]}"


def is_ready(name: str) -> bool:
    """Whether `address_of` would have nothing to compile."""
    return name in _addresses or (store.folder_of(_build()) / name).exists()


def address_of(
    name: str, emit: Callable[[str], ir.Module | str], imports: tuple[str, ...], effort: int = 2
) -> int:
    """`emit(name)` gives a module with a function of that name, which may call the `imports`."""
    if name not in _addresses:
        with signals_put_off(), _lock:  # An exception from a handler could leave LLVM halfway.
            if name not in _addresses:
                if (code := store.read(_build(), name)) is None:
                    code = object_code(emit(name), effort)
                    if _SOURCES:
                        store.write(_build(), name, code)
                for each in imports:
                    _link(each)
                _loader().add_object_file(llvm.ObjectFileRef.from_data(code))
                _loader().finalize_object()
                _addresses[name] = _loader().get_function_address(name)
    return _addresses[name]
