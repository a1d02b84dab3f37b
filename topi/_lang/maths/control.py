"""Variables, loops and declarations in LLVM IR, as Numba's `cgutils` has them, without Numba."""

import contextlib
from collections.abc import Iterator, Sequence

from llvmlite import ir


def declared(module: ir.Module, name: str, signature: ir.FunctionType) -> ir.Function:
    return module.globals.get(name) or ir.Function(module, signature, name)


def structure(builder: ir.IRBuilder, fields: Sequence[ir.Value]) -> ir.Value:
    whole = ir.LiteralStructType([field.type for field in fields])(ir.Undefined)
    for place, field in enumerate(fields):
        whole = builder.insert_value(whole, field, place)
    return whole


def variable(builder: ir.IRBuilder, initial: ir.Value) -> ir.Value:
    """A pointer to it. It is made in the entry block, or a loop would grow the stack."""
    with builder.goto_entry_block():
        slot = builder.alloca(initial.type)
    builder.store(initial, slot)
    return slot


@contextlib.contextmanager
def counting(
    builder: ir.IRBuilder, start: ir.Value, stop: ir.Value, step: int = 1, may_skip: bool = False
) -> Iterator[ir.Value]:
    """A loop over `range(start, stop, step)`. It takes at least one turn, unless it `may_skip`."""
    before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
    if may_skip:
        builder.cbranch(builder.icmp_signed("<", start, stop), body, after)
    else:
        builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(start.type)
    index.add_incoming(start, before)
    yield index
    following = builder.add(index, start.type(step))
    index.add_incoming(following, builder.block)
    builder.cbranch(builder.icmp_signed("<", following, stop), body, after)
    builder.position_at_end(after)
