"""Where compiled loops may take over from instrumented code, and the code that lets them.

A loop's turns come from a *cursor*. Between items it may give itself, to ask for one of these:

    for item in cursor.turns():
        if item is cursor:
            if cursor.is_plain:
                ...                 # Some turns of a plain copy of the loop.
            if not cursor.is_resuming:
                ...                 # Compiled code runs until it exits, and the variables are set.
            # The body goes on from the statement that `done` names.
        else:
            done, target = 0, item
        body
"""

import ast
import copy
from collections.abc import Iterator

from .flattening import PREFIX
from .liveness import Liveness, reads
from .loops.records import RETURNED, EnclosingFunction, Entrance, StatementPositions
from .syntax import last_name, rebuilt
from .templates import DONE, HANDED, OWN_SCOPES, SKIPPED, VALUES, expression, parsed

Loop = ast.For | ast.While

# How a loop's iterable is written: None, or the patterns of what `enumerate` or its kin is given.
Pattern = tuple["Pattern", ...] | None

MADE, _ITEM, _OUTCOME = (PREFIX + name for name in ("made", "one", "outcome"))

_LEAST_OPERATIONS = 20


def _assigned_in(body: list[ast.stmt], variables: frozenset[str]) -> list[str]:
    names = (node for each in body for node in ast.walk(each) if isinstance(node, ast.Name))
    return sorted(variables.intersection(x.id for x in names if not isinstance(x.ctx, ast.Load)))


def _may_pay(body: list[ast.stmt], name: str) -> bool:
    """Whether a function of that name loops, calls itself, or is long."""
    every = [node for statement in body for node in ast.walk(statement)]
    return (
        any(isinstance(node, ast.For | ast.While | ast.comprehension) for node in every)
        or any(isinstance(node, ast.Call) and last_name(node.func) == name for node in every)
        or sum(isinstance(node, ast.BinOp) for node in every) >= _LEAST_OPERATIONS
    )


def function_entrance(
    name: str, body: list[ast.stmt], function: EnclosingFunction, given: frozenset[str]
) -> Entrance:
    """Only the `given` variables have values at its start."""
    live = Liveness(body, frozenset()).before & given
    return Entrance(
        0,
        None,
        body,
        sorted(live),
        live,
        _assigned_in(body, function.variables),
        function,
        _may_pay(body, name),
    )


def loop_entrance(loop: Loop, head: int, around: Entrance) -> Entrance:
    """It passes what any loop around it needs too, since their code may serve for it."""
    function = around.function
    live = Liveness([loop], frozenset()).heads[loop] & function.variables
    assigned = _assigned_in([loop], function.variables)
    kept = set(around.parameters).difference(around.assigned) | (
        around.live if around.node else set()
    )
    return Entrance(head, loop, [loop], sorted(live | kept), live, assigned, function)


def comprehension_entrance(node: ast.ListComp, around: EnclosingFunction) -> Entrance:
    """As a loop in a function of its own, whose one statement is the comprehension of one item."""
    first, *others = node.generators
    single = ast.comprehension(first.target, expression(f"({_ITEM},)", node), first.ifs, 0)
    results = ast.copy_location(ast.GeneratorExp(node.elt, [single, *others]), node)
    (loop,) = parsed(f"for {_ITEM} in (): {MADE}.extend({PREFIX}results)", node, results=results)
    assert isinstance(loop, ast.For)
    loop.end_lineno = node.end_lineno
    own = {
        x.id for each in node.generators for x in ast.walk(each.target) if isinstance(x, ast.Name)
    }
    live = (reads(results) & around.variables) - around.globals - own | {MADE}
    positions = StatementPositions({loop.body[0]: 2}, {loop: 1})
    function = EnclosingFunction(around.filename, live | {_ITEM}, around.shared, positions, {})
    function.entrances[1] = Entrance(1, loop, [loop], sorted(live), live, [_ITEM], function)
    return function.entrances[1]


def watched_comprehension(
    node: ast.ListComp, iterable: ast.expr, entrance: Entrance, watch: str, start: str, begun: str
) -> ast.expr:
    """It is still a comprehension, so that its variables and its frame are as they were."""
    clauses = list(map(copy.copy, node.generators))
    clauses[0].iter = expression(f"{begun}.items", node)
    adds = expression(f"{begun}.add({PREFIX}result)", node, result=node.elt)
    clauses[-1].ifs = [*clauses[-1].ifs, adds]
    own = ast.copy_location(ast.ListComp(expression("0", node), clauses), node)
    reader = f"lambda: [{', '.join(name for name in entrance.parameters if name != MADE)}]"
    steps = f"{begun} := {watch}.begin({reader}, {PREFIX}iterable{start}), {PREFIX}own"
    text = f"({steps}, {begun}.made, {begun} := None)[2] if {watch}.head.is_open else {PREFIX}plain"
    return expression(text, node, iterable=iterable, own=own, plain=node)


def _entering(entrance: Entrance, head: str, cursor: str, declined: str, indent: int) -> str:
    """A variable that it passes may be unbound, which only a statement of the user's may report."""
    arguments = ", ".join([cursor, f"{head}.globals()", *entrance.parameters])
    lines = [
        f"try: {_OUTCOME} = {head}.run({arguments})",
        f"except {head}.Unbound:",
        f"    {head}.reraise_unless_unbound()",
        f"    {_OUTCOME} = {head}.values_among({head}.locals(), {head}.globals())",
        f"if {_OUTCOME}.__class__ is {head}.Values:",
        f"    {_OUTCOME} = {head}.run({cursor}, {head}.globals(), *{_OUTCOME})",
        f"if {_OUTCOME}:",
        f"    {DONE}, {HANDED}, {VALUES}, {_OUTCOME} = {_OUTCOME}",
        *(
            f"    if {VALUES}[{k}] is not {head}.UNCHANGED: {name} = {VALUES}[{k}]"
            for k, name in enumerate(entrance.assigned)
        ),
        *[f"    if {DONE} == {RETURNED} and not {_OUTCOME}: return {VALUES}[-1]"]
        * (not entrance.node),
        f"    {SKIPPED}, {VALUES} = {DONE}, None",
        f"    if {_OUTCOME}: raise {_OUTCOME}.pop()",  # A signal's handler has raised that.
        f"else: {declined}",
    ]
    return ("\n" + " " * indent).join(lines)


def function_start(entrance: Entrance, head: str) -> list[ast.stmt]:
    entering = _entering(entrance, head, "None", f"{PREFIX}call = {head}.token()", 1)
    return parsed(f"if {head}.is_open:\n {entering}", entrance.body[0])


def declarations_in(node: ast.AST) -> list[ast.stmt]:
    if isinstance(node, ast.Global | ast.Nonlocal):
        return [node]
    inner = () if isinstance(node, (*OWN_SCOPES, ast.expr)) else ast.iter_child_nodes(node)
    return [each for child in inner for each in declarations_in(child)]


def undeclared(node: ast.stmt) -> ast.stmt:
    if isinstance(node, ast.Global | ast.Nonlocal):
        return ast.copy_location(ast.Pass(), node)
    return node if isinstance(node, (*OWN_SCOPES, ast.expr)) else rebuilt(node, undeclared)


def with_parts_named(
    node: ast.expr, names: Iterator[str], found: list[str]
) -> tuple[ast.expr, Pattern]:
    """`found` is given a source for each function and each argument of the pattern, in order."""
    name = getattr(getattr(node, "func", None), "id", "")
    if not (isinstance(node, ast.Call) and name in ("enumerate", "zip", "reversed")):
        return node, None
    if any(isinstance(x, ast.Starred) for x in node.args) or any(
        k.arg != "start" for k in node.keywords
    ):
        return node, None
    found.append(name)
    patterns: list[Pattern] = []

    def named(part: ast.AST) -> ast.AST:
        if isinstance(part, ast.keyword):
            return rebuilt(part, named)
        if part is node.func or not isinstance(part, ast.expr):
            return part
        own, pattern = with_parts_named(part, names, found)
        patterns.append(pattern)
        if pattern is not None:
            return own
        found.append(f"({(temporary := next(names))}, {temporary} := None)[0]")
        return expression(f"({temporary} := {PREFIX}part)", part, part=own)

    return rebuilt(node, named), tuple(patterns)


def cursor_name(position: int) -> str:
    return f"{PREFIX}loop{position}"


def watched_loop(
    own: Loop, original: Loop, entrance: Entrance, watch: str, start: str
) -> list[ast.stmt]:
    """`own` has the instrumented parts, and `start` the further arguments of `watch.start`."""
    head, cursor, item = entrance.position, cursor_name(entrance.position), f"{PREFIX}item"
    holes: dict[str, ast.expr | list[ast.stmt]] = {"body": own.body, "plain": original.body}
    if isinstance(own, ast.For):
        batch, taken = (
            f"for {PREFIX}target in {cursor}.batch: {PREFIX}plain",
            f"{PREFIX}target = {item}",
        )
        holes |= {"iterable": own.iter, "target": own.target, "rest": own.orelse}
    else:
        batch, taken = f"for {item} in {cursor}.batch: {PREFIX}plain", "pass"
        ends = parsed(f"if {PREFIX}test: pass\nelse: break", original, test=original.test)  # type: ignore[union-attr]
        holes |= {
            "iterable": expression("None", own),
            "plain": [*ends, *original.body],
            "rest": [original],
        }
    entering = _entering(entrance, f"{watch}.head", cursor, "continue", 16)
    text = f"""\
{cursor} = {watch}.start({PREFIX}iterable{start}) if {DONE} < {head} else {HANDED}.pop()
if {cursor}.source is None: {cursor}.iterable = {watch}.opened({cursor}.iterable, None)
with {cursor}:
    for {item} in {cursor}.turns():
        if {item} is {cursor}:
            {item} = None
            if {cursor}.is_plain:
                {batch}
                else: continue
                break
            if not {cursor}.is_resuming:
                {entering}
                if {DONE} == {head}: continue
        else:
            {DONE} = {SKIPPED} = 0
            {taken}
            {item} = None
        {PREFIX}body
    else: {PREFIX}rest"""
    return parsed(text, own, **holes)
