"""Procedures on scalars as the text of an LLVM module.

It is written directly, since a loop has thousands of instructions and llvmlite's builder would take
longer over them than LLVM does. The text holds no address, so its digest names the code on disk.
"""

import struct
from collections.abc import Iterator, Sequence

from ..ir.flow import BasicBlock, Instruction, Procedure, Scalar

_TYPES = {"bool": "i1", "float32": "float", "float64": "double", "": "void"}
_TYPES |= {f"{sign}int{bits}": f"i{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}

# For floats, signed integers, and the rest.
# fmt: off
_BINARY = {
    "add": ("fadd", "add", "add"), "subtract": ("fsub", "sub", "sub"),
    "multiply": ("fmul", "mul", "mul"), "divide": ("fdiv", "sdiv", "udiv"),
    "remainder": ("", "srem", "urem"), "and": ("", "and", "and"), "or": ("", "or", "or"),
    "xor": ("", "xor", "xor"), "left_shift": ("", "shl", "shl"),
    "right_shift": ("", "ashr", "lshr"),
    "less": ("fcmp olt", "icmp slt", "icmp ult"),
    "less_equal": ("fcmp ole", "icmp sle", "icmp ule"),
    "equal": ("fcmp oeq", "icmp eq", "icmp eq"),
}
# fmt: on
_INTRINSICS = frozenset("fabs sqrt floor ceil trunc rint copysign fma".split())

_METADATA = """
!0 = !{!"topi"}
!1 = !{!"data", !0}
!2 = !{!"frame", !0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{}
!6 = !{!"branch_weights", i32 100000, i32 1}
"""
_REGIONS = {"data": ", !tbaa !3", "frame": ", !tbaa !4", "fixed": ", !invariant.load !5"}


def _name(x: Scalar) -> str:
    if x.constant is None:
        return f"%v{x.number}"
    if not x.is_float:
        return str(int(x.constant))
    exact = (
        struct.unpack("f", struct.pack("f", x.constant))[0]
        if x.element == "float32"
        else x.constant
    )
    return "0x" + struct.pack(">d", exact).hex()


def _typed(x: Scalar) -> str:
    return f"{_TYPES[x.element]} {_name(x)}"


def _conversion(source: str, target: str) -> str:
    bits = [1 if each == "bool" else int(each.lstrip("uintfloa")) for each in (source, target)]
    if source[0] == "f":
        return {"i": "fptosi", "u": "fptoui"}.get(
            target[0], "fpext" if bits[0] < bits[1] else "fptrunc"
        )
    if target[0] == "f":
        return "sitofp" if source[0] == "i" else "uitofp"
    if bits[0] >= bits[1]:
        return "bitcast" if bits[0] == bits[1] else "trunc"
    return "sext" if source[0] == "i" else "zext"


class _Writer:
    def __init__(self, frame_bytes: int) -> None:
        self.declarations: dict[str, None] = {}
        self._frame_type, self._count = f"i8* dereferenceable({frame_bytes}) align 8", 0
        self._frame: Scalar | None = None
        self._stack: set[Scalar] = set()

    def _temporary(self) -> str:
        self._count += 1
        return f"%t{self._count}"

    def _pointer(self, kind: str, base: Scalar, offset: Scalar) -> tuple[list[str], str]:
        """An offset from the frame or the stack keeps its origin, which LLVM can reason about."""
        start, moved, typed = (self._temporary() for _ in range(3))
        lines = [f"{start} = inttoptr {_typed(base)} to i8*"]
        if base is self._frame or base in self._stack:
            lines, start = [], f"%p{base.number}"
        lines.append(f"{moved} = getelementptr i8, i8* {start}, {_typed(offset)}")
        return [*lines, f"{typed} = bitcast i8* {moved} to {kind}*"], f"{kind}* {typed}"

    def _memory(self, instruction: Instruction) -> list[str]:
        result, _, (base, offset, *stored), region = instruction
        element = stored[0].element if result is None else result.element
        is_bool, byte = element == "bool", self._temporary()
        kind = "i8" if is_bool else _TYPES[element]
        lines, pointer = self._pointer(kind, base, offset)
        tail = f"{pointer}, align 1{_REGIONS[region]}"
        if result is not None:
            lines.append(f"{byte if is_bool else _name(result)} = load {kind}, {tail}")
            return lines + [f"{_name(result)} = icmp ne i8 {byte}, 0"] * is_bool
        lines += [f"{byte} = zext {_typed(stored[0])} to i8"] * is_bool
        return [*lines, f"store {kind} {byte if is_bool else _name(stored[0])}, {tail}"]

    def _intrinsic(self, name: str, kind: str, operands: Sequence[Scalar]) -> str:
        element = operands[0].element
        suffix = f"f{element[5:]}" if element[0] == "f" else _TYPES[element]
        kinds = ", ".join(_TYPES[each.element] for each in operands)
        self.declarations[f"declare {kind} @llvm.{name}.{suffix}({kinds})"] = None
        return f"call {kind} @llvm.{name}.{suffix}({', '.join(map(_typed, operands))})"

    def _lines(self, instruction: Instruction) -> list[str]:
        result, operation, operands, detail = instruction
        name, kind = (
            ("", "void") if result is None else (f"{_name(result)} = ", _TYPES[result.element])
        )
        if operation in _BINARY:
            left, right = operands
            code = _BINARY[operation]["fi".find(left.element[0])]
            return [f"{name}{code} {_typed(left)}, {_name(right)}"]
        if operation in ("load", "store"):
            return self._memory(instruction)
        if operation in _INTRINSICS:
            return [name + self._intrinsic(operation, kind, operands)]
        given = list(map(_typed, operands))
        match operation, result:
            case "negative", _:
                return [f"{name}fneg {given[0]}"]
            case "leading_zeros", _:
                self.declarations["declare i64 @llvm.ctlz.i64(i64, i1)"] = None
                return [f"{name}call i64 @llvm.ctlz.i64({given[0]}, i1 0)"]
            case "pick", _:
                return [f"{name}select {', '.join(given)}"]
            case "convert", Scalar(element=element):
                return [f"{name}{_conversion(operands[0].element, element)} {given[0]} to {kind}"]
            case "view", _:
                return [f"{name}bitcast {given[0]} to {kind}"]
            case "overflows", _:
                pair, both = f"{{{_TYPES[operands[0].element]}, i1}}", self._temporary()
                sign = "s" if operands[0].element[0] == "i" else "u"
                call = self._intrinsic(f"{sign}{detail[:3]}.with.overflow", pair, operands)
                return [f"{both} = {call}", f"{name}extractvalue {pair} {both}, 1"]
            case "local", _:
                return [f"{name}alloca {_TYPES[detail]}"]
            case "get", _:
                return [f"{name}load {kind}, {kind}* {_name(operands[0])}"]
            case "set", _:
                return [f"store {given[1]}, {_TYPES[operands[1].element]}* {_name(operands[0])}"]
            case "scratch", Scalar(number=number) as address:
                self._stack.add(address)
                size = 8 * max(int(detail), 1)
                return [
                    f"%p{number} = alloca i8, i64 {size}, align 16",
                    f"{name}ptrtoint i8* %p{number} to i64",
                ]
            case "call", _:
                function = self._temporary()
                signature = f"{kind} ({', '.join(_TYPES[each.element] for each in operands[1:])})"
                facts = "nounwind" + " readnone willreturn" * (detail == "pure")
                return [
                    f"{function} = inttoptr {given[0]} to {signature}*",
                    f"{name}call {kind} {function}({', '.join(given[1:])}) {facts}",
                ]
        assert operation == "enter"  # Another procedure, whose first parameter is the frame.
        is_own = operands[0] is self._frame
        frame = f"%p{operands[0].number}" if is_own else self._temporary()
        call = f"{name}call i64 @{detail}({', '.join([f'i8* {frame}', *given[1:]])})"
        return [call] if is_own else [f"{frame} = inttoptr {given[0]} to i8*", call]

    @staticmethod
    def _ending(block: BasicBlock) -> str:
        labels = [f"label %b{target.number}" for target in block.targets]
        if len(labels) == 2:
            return (
                f"br {_typed(block.operand)}, {', '.join(labels)}" + ", !prof !6" * block.is_check
            )
        return f"br {labels[0]}" if labels else f"ret {_typed(block.operand)}"

    def procedure(self, procedure: Procedure, exported_as: str | None) -> Iterator[str]:
        parameters, self._frame = list(map(_typed, procedure.parameters)), None
        facts = 'nounwind "no-stack-arg-probe"' + " noinline" * (
            procedure.is_cold or not procedure.is_inlined
        )
        facts += " optnone" * procedure.is_cold
        if not exported_as:
            self._frame = frame = procedure.parameters[0]
            parameters[0] = f"{self._frame_type} %p{frame.number}"
        name = f"i64 @{exported_as}" if exported_as else f"internal i64 @{procedure.name}"
        yield f"define {name}({', '.join(parameters)}) {facts} {{"
        reached = _reached(procedure.blocks[0])
        for block in (each for each in procedure.blocks if each in reached):
            yield f"b{block.number}:"
            if not block.number and not exported_as:
                yield f"{_name(frame)} = ptrtoint i8* %p{frame.number} to i64"
            for instruction in block.instructions:
                yield from self._lines(instruction)
            yield self._ending(block)
        yield "}"


def _reached(first: BasicBlock) -> set[BasicBlock]:
    found, waiting = set(), [first]
    while waiting:
        if (block := waiting.pop()) not in found:
            found.add(block)
            waiting += block.targets
    return found


def module_text(procedures: Sequence[Procedure], frame_bytes: int, name: str) -> str:
    """The first procedure gets that name. Each of the others takes the frame first."""
    writer = _Writer(frame_bytes)
    lines = [
        line
        for procedure in procedures
        for line in writer.procedure(procedure, name if procedure is procedures[0] else None)
    ]
    return "\n".join([*lines, *writer.declarations, _METADATA])
