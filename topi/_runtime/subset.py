"""A small subset of Python, compiled to LLVM IR, in which topi's native runtime is written.

Numba would take seconds to compile that code on a first run, and this takes a tenth of one.

Every value is a 64-bit `Word`. A subscript reads or writes memory: `p[i]` is the word at address
`p + 8 * i`. There are assignments, `if`, `while`, `for` over a `range`, `break`, `continue` and
`return`. A global name must be an integer, another such function, or one of this file's primitives.
"""

import ast
import functools
import inspect
import textwrap
from collections.abc import Callable
from types import FunctionType
from typing import NamedTuple, NoReturn

from llvmlite import ir

from . import engine
from .parsing import parse
from .target import target

I32, I64 = ir.IntType(32), ir.IntType(64)


class Word(int):
    """Only for annotations."""

    def __getitem__(self, index: int) -> "Word":
        raise NotImplementedError

    def __setitem__(self, index: int, value: int) -> None:
        raise NotImplementedError

    def __add__(self, bytes_on: int) -> "Word":
        raise NotImplementedError


class Primitive(NamedTuple):
    """`emit` takes a builder and the arguments' IR."""

    emit: Callable[..., ir.Value]

    def __call__(self, *arguments: object) -> Word:
        raise NotImplementedError("this only runs compiled")


IMPORTS: list[str] = []


def c_function(name: str, returns_int: bool = False) -> Primitive:
    """Of Python's or NumPy's C API. Its arguments and its result are words, or C's `int`."""

    def emit(builder: ir.IRBuilder, *arguments: ir.Value) -> ir.Value:
        signature = ir.FunctionType(I32 if returns_int else I64, [I64] * len(arguments))
        module, symbol = builder.module, engine.imported(name)
        function = module.globals.get(symbol) or ir.Function(module, signature, symbol)
        result = builder.call(function, arguments)
        return builder.sext(result, I64) if returns_int else result

    IMPORTS.append(name)
    return Primitive(emit)


def shared_words(name: str) -> Primitive:
    """It gives the address that `engine.export` was given under that name."""

    def emit(builder: ir.IRBuilder) -> ir.Value:
        module, symbol = builder.module, engine.imported(name)
        words = module.globals.get(symbol) or ir.GlobalVariable(module, I64, symbol)
        return builder.ptrtoint(words, I64)

    return Primitive(emit)


def _place(builder: ir.IRBuilder, address: ir.Value, index: ir.Value) -> ir.Value:
    return builder.gep(builder.inttoptr(address, I64.as_pointer()), [index])


def _pause(builder: ir.IRBuilder) -> ir.Value:
    builder.asm(
        ir.FunctionType(ir.VoidType(), []), "isb" if target().is_arm else "pause", "", [], True
    )
    return I64(0)


def _call(builder: ir.IRBuilder, address: ir.Value, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(I64, [I64] * len(arguments))
    return builder.call(builder.inttoptr(address, signature.as_pointer()), arguments)


def call_on_words(count: int) -> Primitive:
    """It calls an address with the first so many words at another."""

    def emit(builder: ir.IRBuilder, address: ir.Value, words: ir.Value) -> ir.Value:
        return _call(
            builder, address, *(builder.load(_place(builder, words, I64(k))) for k in range(count))
        )

    return Primitive(emit)


def local_words(count: int) -> Primitive:
    """It gives the address of so many words on the stack, and is not for use in a loop."""
    return Primitive(
        lambda builder: builder.ptrtoint(builder.alloca(ir.ArrayType(I64, count)), I64)
    )


def _atomic(name: str) -> Primitive:
    return Primitive(
        lambda b, address, index, value: b.atomic_rmw(
            name, _place(b, address, index), value, "seq_cst"
        )
    )


# These three take an address and an index, are atomic, and give the word as it was.
add_to, exchange = _atomic("add"), _atomic("xchg")
reread = Primitive(lambda b, address, index: b.load_atomic(_place(b, address, index), "seq_cst", 8))

pause, call = Primitive(_pause), Primitive(_call)
half_word_at = Primitive(
    lambda b, address: b.zext(b.load(b.inttoptr(address, I32.as_pointer())), I64)
)


def _narrowed(builder: ir.IRBuilder, bits: ir.Value) -> ir.Value:
    """From the bits of a float64 to those of a float32."""
    narrow = builder.fptrunc(builder.bitcast(bits, ir.DoubleType()), ir.FloatType())
    return builder.zext(builder.bitcast(narrow, I32), I64)


def _copy_bytes(builder: ir.IRBuilder, to: ir.Value, origin: ir.Value, count: ir.Value) -> ir.Value:
    address = ir.IntType(8).as_pointer()
    copy = builder.module.declare_intrinsic("llvm.memcpy", [address, address, I64])
    builder.call(
        copy, [*(builder.inttoptr(x, address) for x in (to, origin)), count, ir.IntType(1)(0)]
    )
    return count


def _zero_bytes(builder: ir.IRBuilder, to: ir.Value, count: ir.Value) -> ir.Value:
    byte = ir.IntType(8)
    fill = builder.module.declare_intrinsic("llvm.memset", [byte.as_pointer(), I64])
    builder.call(fill, [builder.inttoptr(to, byte.as_pointer()), byte(0), count, ir.IntType(1)(0)])
    return count


narrowed = Primitive(_narrowed)
copy_bytes, zero_bytes = Primitive(_copy_bytes), Primitive(_zero_bytes)

# Division is as in C, so only for numbers that are not negative.
# fmt: off
_OPERATORS = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.FloorDiv: "sdiv", ast.Mod: "srem",
    ast.BitAnd: "and_", ast.BitOr: "or_", ast.RShift: "ashr",
}
_COMPARISONS = {
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}
# fmt: on


class _SubsetCompiler:
    def __init__(self, source: FunctionType, module: ir.Module, name: str) -> None:
        try:
            (tree,) = parse(textwrap.dedent(inspect.getsource(source))).body
        except OSError as error:
            raise OSError(
                "topi compiles from its own .py files, so an app must include them"
            ) from error
        assert isinstance(tree, ast.FunctionDef)
        self._globals, code = source.__globals__, source.__code__
        self.function = ir.Function(module, ir.FunctionType(I64, [I64] * code.co_argcount), name)
        builder = self._builder = ir.IRBuilder(self.function.append_basic_block())
        self._variables = {name: builder.alloca(I64) for name in code.co_varnames}
        self._loops: list[tuple[ir.Block, ir.Block]] = []  # Where `continue` and `break` go.
        for parameter, argument in zip(code.co_varnames, self.function.args, strict=False):
            builder.store(argument, self._variables[parameter])
        self._block(tree.body[ast.get_docstring(tree) is not None :])
        builder.ret(I64(0))

    def _refuse(self, node: ast.AST) -> NoReturn:
        raise SyntaxError(f"`{ast.unparse(node)}` is outside the native subset")

    def _global(self, node: ast.expr) -> object:
        if isinstance(node, ast.Attribute):
            return getattr(self._global(node.value), node.attr)
        return self._globals[node.id] if isinstance(node, ast.Name) else self._refuse(node)

    def _callee(self, source: FunctionType) -> ir.Function:
        module = self._builder.module
        if source.__name__ not in module.globals:
            _SubsetCompiler(source, module, source.__name__).function.linkage = "internal"
        return module.globals[source.__name__]

    def _target(self, node: ast.expr) -> ir.Value:
        if isinstance(node, ast.Subscript):
            return _place(self._builder, self._value(node.value), self._value(node.slice))
        return self._variables[node.id] if isinstance(node, ast.Name) else self._refuse(node)

    def _value(self, node: ast.expr) -> ir.Value:
        builder = self._builder
        match node:
            case ast.Constant(int(number)):
                result = I64(int(number))
            case ast.Subscript() | ast.Name() if getattr(node, "id", "") not in self._globals:
                result = builder.load(self._target(node))
            case ast.Name() | ast.Attribute():
                found = self._global(node)
                if isinstance(found, FunctionType):
                    result = builder.ptrtoint(self._callee(found), I64)
                else:
                    result = I64(int(found)) if isinstance(found, int) else self._refuse(node)
            case ast.BinOp(left, op, right):
                result = getattr(builder, _OPERATORS[type(op)])(
                    self._value(left), self._value(right)
                )
            case ast.Compare(left, [op], [right]):
                sides = self._value(left), self._value(right)
                result = builder.zext(builder.icmp_signed(_COMPARISONS[type(op)], *sides), I64)
            case ast.UnaryOp(ast.USub(), operand):
                result = builder.neg(self._value(operand))
            case ast.UnaryOp(ast.Not(), operand):
                result = builder.zext(builder.not_(self._is_true(operand)), I64)
            case ast.IfExp(test, chosen, otherwise):  # Both sides are evaluated.
                result = builder.select(self._is_true(test), *map(self._value, (chosen, otherwise)))
            case ast.Call(callee, args, []):
                found, arguments = self._global(callee), [self._value(each) for each in args]
                if isinstance(found, Primitive):
                    result = found.emit(builder, *arguments)
                else:
                    result = builder.call(self._callee(found), arguments)  # type: ignore[arg-type]
            case _:
                self._refuse(node)
        return result

    def _is_true(self, node: ast.expr) -> ir.Value:
        return self._builder.icmp_signed("!=", self._value(node), I64(0))

    def _branch(self, test: ast.expr, yes: ir.Block, no: ir.Block) -> None:
        """`and` and `or` are only for tests."""
        if not isinstance(test, ast.BoolOp):
            self._builder.cbranch(self._is_true(test), yes, no)
            return
        for part in test.values[:-1]:
            undecided = self._builder.append_basic_block()
            self._branch(
                part, *((undecided, no) if isinstance(test.op, ast.And) else (yes, undecided))
            )
            self._builder.position_at_end(undecided)
        self._branch(test.values[-1], yes, no)

    def _block(
        self, statements: list[ast.stmt], first: ir.Block = None, then: ir.Block = None
    ) -> None:
        if first:
            self._builder.position_at_end(first)
        for statement in statements:
            self._statement(statement)
        if then:
            self._builder.branch(then)

    def _loop(self, test: ast.expr, body: list[ast.stmt], step: list[ast.stmt]) -> None:
        builder = self._builder
        head, inside, onward, after = (builder.append_basic_block() for _ in range(4))
        builder.branch(head)
        builder.position_at_end(head)
        self._branch(test, inside, after)
        self._loops.append((onward, after))
        self._block(body, inside, onward)
        self._loops.pop()
        self._block(step, onward, head)
        builder.position_at_end(after)

    def _statement(self, node: ast.stmt) -> None:
        builder = self._builder
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                for destination, value in zip(targets, list(map(self._value, values)), strict=True):
                    builder.store(value, self._target(destination))
            case ast.Assign([destination], right) | ast.AnnAssign(
                destination, _, ast.expr() as right
            ):
                builder.store(self._value(right), self._target(destination))
            case ast.AugAssign(destination, op, right):
                builder.store(
                    self._value(ast.BinOp(destination, op, right)), self._target(destination)
                )
            case ast.Expr(right):
                self._value(right)
            case ast.If(test, body, orelse):
                yes, no, after = (builder.append_basic_block() for _ in range(3))
                self._branch(test, yes, no)
                self._block(body, yes, after)
                self._block(orelse, no, after)
                builder.position_at_end(after)
            case ast.While(test, body, []):
                self._loop(test, body, [])
            case ast.For(ast.Name() as index, ast.Call(ast.Name("range"), [stop]), body, []):
                builder.store(I64(0), self._target(index))
                step = ast.AugAssign(index, ast.Add(), ast.Constant(1))
                self._loop(ast.Compare(index, [ast.Lt()], [stop]), body, [step])
            case ast.Return() | ast.Break() | ast.Continue():
                if isinstance(node, ast.Return):
                    builder.ret(self._value(node.value) if node.value else I64(0))
                else:
                    builder.branch(self._loops[-1][isinstance(node, ast.Break)])
                builder.position_at_end(builder.append_basic_block())  # Nothing reaches it.
            case _:
                self._refuse(node)


def module_of(function: Callable[..., object], name: str) -> ir.Module:
    """With all the functions that it calls."""
    assert isinstance(function, FunctionType)
    _SubsetCompiler(function, module := ir.Module(), name)
    return module


def is_compiled(function: Callable[..., object]) -> bool:
    return engine.is_ready(engine.name_for(function.__name__, ()))


def compiled(function: Callable[..., object]) -> int:
    """Its address."""
    name, emit = engine.name_for(function.__name__, ()), functools.partial(module_of, function)
    return engine.address_of(name, emit, tuple(IMPORTS), effort=1)
