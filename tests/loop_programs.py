"""Seeded random loops over elements and short rows, under `jit` and as they are.

    python tests/loop_programs.py --programs 2000

Their values, types, warnings, exceptions, tracebacks, arguments and random streams must be the
same. Each is compiled on mild data, and then meets extreme values, other dtypes and aliases.
"""

import array
import cmath
import collections
import math
import random
import textwrap

import jitted
import low_limits
import numpy as np
import programs

import topi
from topi._compiler.frontend.loops import statements

DTYPES = [*["f8"] * 6, "f4", "f4", "i8", "i8", "i4", "u1", "i1", "u8", "?", "c16"]
LENGTH = 7

PRELUDE = """
import array, bisect, collections, heapq, itertools
scale = 2
class Part:
    def __init__(self, size):
        self.size = size
    def grown(self, by):
        self.size += by
        return self.size
class Body:
    def __init__(self):
        self.mass, self.count, self.place = 1.5, 0, np.array([1.0, -2.0, 0.5])
        self.table, self.seen = {0: 1.5, 1: 2, (0, 1): -1.0}, {0, 8, 16, 3}
        self.queue, self.counts = collections.deque([1.0, 2.0], 4), collections.defaultdict(int)
        self.heap, self.packed = [(0, 0)], array.array("f", [1, 2, 3])
        self.parts = [Part(1.0), Part(2), Part(0.5)]
        self.part = self.parts[1]
    def pushed(self, force):
        self.count += 1
        return force / self.mass
    @property
    def weight(self):
        return self.mass * 9.81
def halved(x, by=2):
    return x / by
def bumped(a, k):
    global scale
    a[k] += 1
    scale += 1
    return 12 // (4 - k)
def depth(n):
    return 0 if n <= 0 else 1 + depth(n - 1)
def pair(x, y):
    if x > y:
        return y, x
    return x, y
def popped(items):
    return items.pop()
def total(row):
    s = 0
    for x in row:
        s += x
    return s
def signs(row, limit):
    for k, x in enumerate(row):
        if x > limit:
            yield k, x
        elif k == 2:
            return
    yield -1, limit
def noted(body, key, x):
    body.table[key] = x
    body.seen.add(key)
    body.seen.discard(key - 2)
    body.queue.append(x)
    return 12 // (3 - key)
def largest(*numbers):
    return max(numbers)
"""

PARAMETERS = "a, b, ints, u, v, m, items, text, body, rng"
VARIABLES = "x, y, z, n, r, made, i, j"


class Writer:
    """No variable is multiplied by another, so that integers stay of a size to print."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.risk = self.rng.choice([0.01, 0.03, 0.15])

    def one(self, *options):
        """A method among them is called only if it is chosen."""
        chosen = self.rng.choice(options)
        return chosen() if callable(chosen) else chosen

    def rarely(self, usual, *risky):
        return self.one(*risky) if self.rng.random() < self.risk else self.one(*usual)

    def index(self):
        usual = "i", "i", "j", "-1", "i - 1", "-j", "2", "ints[i] % 7"
        return self.rarely(usual, "i + 2", "n", "ints[j]", "i * 1.0", "i > 2", "-8")

    def short_index(self):
        return self.rarely(["0", "-1", "i % 3", "j % 2"], "i", "3")

    def bounded(self):
        k, short = self.index(), self.short_index()
        usual = (
            f"a[{k}]", f"a[{k}]", f"b[{k}]", f"ints[{k}]", f"u[{short}]", f"m[{short}, 1]",
            f"m[{short}][-1]", "i", "j", "2", "3", "-7", "0.5", "-1.25", "True", "len(a)",
            "a.shape[0]", f"ord(text[{k}])", "math.pi", "np.float32(1.5)", "np.int8(3)",
        )  # fmt: skip
        risky = "0", "0.0", "-0.0", "1e308", "2**62", "-2**63", "2**64", "1j", "math.inf", "300"
        return self.rarely(usual, *risky, "math.nan", "None", "5e-324", "2**53 + 1")

    def leaf(self):
        names = "x", "y", "z", "n", "scale", "body.mass", "body.weight", "body.count"
        return self.one(*[self.bounded] * 9, *names, f"items[{self.index()}]")

    def draw(self):
        return self.one(
            "random.random()", "random.randint(1, 6)", "random.uniform(-1, 2)", "rng.random()",
            "random.gauss(0, 1)", "random.randrange(i + 1)", "np.random.rand()", "rng.normal()",
            "np.random.randn()", "np.random.random()", "np.random.randint(5)", "rng.integers(9)",
            "np.random.normal(1, 2)", "rng.uniform(1, 3)", "rng.standard_normal()",
            "np.random.uniform(0, 2)", "random.choice(items)", "rng.exponential()",
            "np.random.exponential(scale=2)", "rng.integers(1, 9, size=3)[1]", "rng.gamma(2)",
            "np.random.randn(2, 3).sum()", "rng.normal(size=3, loc=1)[2]", "np.random.randint(4, size=3)[0]",
        )  # fmt: skip

    def whole(self):
        p, q = (self.one("i", "j", "n", "ints[i]", "len(made)", "-5", "3") for _ in "pq")
        small = self.rarely(["1", "2", "j"], "-1", "62", "64", "ints[i] % 70")
        sign = self.one("&", "|", "^", "+", "-")
        return self.one(f"({p} {sign} {q})", f"(i << {small})", f"({p} >> {small})", f"~{p}")

    def number(self, depth=2):
        if not depth or self.rng.random() < 0.2:
            return self.leaf()
        p, q, c = self.number(depth - 1), self.number(depth - 1), self.bounded()
        function = self.one(
            *"abs abs float int round bool math.floor math.ceil math.sin math.tanh".split(),
            *"np.sin np.abs np.tanh np.floor np.sign np.float64 np.square halved -".split(),
        )
        partial = self.one(*"math.sqrt math.log math.exp np.sqrt np.log np.exp cmath.sqrt".split())
        two = self.one(*"min max np.maximum np.minimum math.hypot math.atan2 np.hypot".split())
        argument = c if function == "np.square" else p
        return self.one(
            *[f"({p} + {q})", f"({p} - {q})", f"({p} * {c})"] * 3, f"({p} / {q})", f"({p} / {c})",
            f"({p} // {c})", f"({p} % {c})", f"(({c}) ** {self.one(2, 3, -1, 0.5, 'j', 1.5)})",
            *[f"{function}({argument})"] * 3, f"{partial}({self.rarely([f'abs({p}) + 1'], p)})",
            f"{two}({p}, {q})", f"{two}({p}, {q})", f"({p} {self.one('and', 'or')} {q})",
            lambda: f"({p} if {self.test()} else {q})", self.whole, self.whole, self.draw,
            self.reduced, self.reduced, self.called, self.looked_up, self.looked_up,
            f"({p} < {q})", f"divmod({p}, {c})[1]",
        )  # fmt: skip

    def called(self):
        return self.one(
            f"bumped(b, {self.one('j', 'j', 'i')})", "depth(i)", f"body.pushed({self.leaf()})",
            f"pair({self.leaf()}, {self.leaf()})[0]", f"halved(1, by={self.bounded()})",
            "total(a)", "total(items)", self.rarely(["len(items)"], "popped(items)"),
            "sum(k * 2 for k in range(i))", "max(e for e in a if e > 0)", "min(items)",
            "any(e > i for e in b)", "sum([e for e in ints])", "all(items)", "near(j)",
        )  # fmt: skip

    def key(self):
        return self.rarely(
            ["i", "j", "(j, 1)", "text[i]", "ints[i] % 3", "i * 8"], "x", "None", "made", "u"
        )

    def looked_up(self):
        key, k, leaf = self.key(), self.short_index(), self.leaf()
        return self.one(
            f"body.table.get({key}, {leaf})", f"body.table[{self.rarely(['0', 'j % 2'], key)}]",
            f"body.counts[{key}]", f"({key} in body.{self.one('seen', 'table', 'queue')})",
            "len(body.seen)", "body.queue[-1]", "sum(body.table.values())", "max(body.seen, key=hash)",
            f"body.parts[{k}].size", f"body.parts[{k}].grown({leaf})", "body.part.size",
            f"body.packed[{k}]", f"noted(body, {self.one('j', 'i')}, {leaf})", f"largest(*u, {leaf})",
            f"sum(e for _, e in signs(a, {leaf}))", f"next(signs(b, {leaf}))[1]", "sum(items, 0.5)",
            f"min(items, key=lambda e: abs(e - {leaf}))", "sum(map(abs, items))", "int(str(n)[::-1][-1])",
            "sorted(items)[2]", f"bisect.bisect(sorted(items), {leaf})", "len(set(text[:i]))",
            f"items.count({leaf})", "(text[i:] + 'n').find('an')", "math.gcd(i, ints[j])",
            f"((i, {leaf}) < (j, 1))", f"body.table.setdefault({key}, {leaf})", "np.sum(items)",
            f"np.clip({leaf}, -1, 2.5)", "len({e % 3 for e in range(i)} & body.seen)",
        )  # fmt: skip

    def changed(self):
        key, e = self.key(), self.number(1)
        return self.one(
            f"body.table[{key}] = {e}", f"body.counts[{key}] += 1", f"body.seen.add({key})",
            f"body.seen.discard({key})", f"y = body.table.pop({key}, 0)", f"body.queue.appendleft({e})",
            f"body.queue.append({e}); x = body.queue.popleft()", f"heapq.heappush(body.heap, ({e}, i))",
            "z, n = heapq.heappop(body.heap) if body.heap else (0, 0)", f"body.packed[j % 3] = {e}",
            f"body.parts[j % 3].size = {e}", f"body.part.size += {e}", f"made.insert(j, {e})",
            "made += items[:2]", "items.reverse()", "items.sort()", f"made.append({{'e': {e}, i: text}})",
            f"m[j % 3] = {e}, 1, x", "body.part = body.parts[i % 3]",
        )  # fmt: skip

    def reduced(self):
        p, q, how = (
            self.row(1),
            self.row(1),
            self.one(*"sum sum max min mean argmax argmin any all".split()),
        )
        long = self.one("a", "a[:i]", "b[j:]", "a[::2]", "(a * b)", "a[a > 0]", "a[ints % 7]", "m")
        return self.one(
            f"{p}.{how}()", f"np.{how}({long})", f"{long}.{how}()", f"({p} @ {q})", "a.dot(b)",
            f"np.dot({p}, {q})", f"np.linalg.norm({p})", f"{p}[{self.short_index()}]",
            "(a[:i] @ b[:i])", "a[slice(j, i)].sum()", "a[:j].dot(b[:j])",
            f"(*items, {self.leaf()})[i]", f"np.{self.one('std', 'var', 'prod', 'count_nonzero')}({long})",
            "np.trace(m)", f"np.array_equal({p}, {q})", f"np.dot({p}[::-1], ints[:3])",
        )  # fmt: skip

    def row(self, depth=2):
        """Of three elements."""
        if not depth or self.rng.random() < 0.3:
            usual = "u", "v", "r", "m[j % 3]", "m[:, 1]", "a[j : j + 3]", "u[::-1]", "body.place"
            return self.rarely(usual, "a[i : i + 3]", "u[:1]")
        p, q, c = self.row(depth - 1), self.row(depth - 1), self.leaf()
        function = self.one(*"np.sqrt np.abs np.exp np.sin abs np.copy np.zeros_like -".split())
        return self.one(
            f"({p} + {q})", f"({p} - {q})", f"({p} * {q})", f"({p} / {q})", f"({p} * {c})",
            f"({c} - {p})", f"({p} ** 2)", f"({function}({p}))", f"(m @ {p})", f"({p} @ m.T)",
            f"np.cross({p}, {q})", f"np.where({p} > 0, {q}, {c})", f"np.maximum({p}, {c})",
            f"np.array([{c}, {self.leaf()}, 1.0])", "np.ones(3)", f"np.outer({p}, {q}).sum(axis=0)",
            f"np.linalg.solve(m, {p})", f"(np.linalg.inv(m + np.eye(3)) @ {p})", f"{p}.copy()",
            self.one(
                f"np.roll({p}, i)", f"np.cumsum({p})", f"np.append({p}[1:], {c})", f"np.flipud({p})",
                f"np.diff(np.concatenate(({p}, {q}[:1])))", f"np.pad({p}[:1], 1)", "np.arange(j, j + 3)",
                f"{p}.astype({self.one('int', 'np.float32', 'bool')})", f"np.clip({p}, {c}, 3)",
                "np.array(items[:3])", f"np.full(3, {c})", "m.ravel()[::3]", "m[ints[:3] % 3][..., 1]",
                f"({p} + [1, 2, {c}])", f"np.array([{p}, {q}]).reshape(3, -1)[:, 0]", "m.T.flatten()[:3]",
            ),
        )  # fmt: skip

    def test(self):
        p, q, sign = self.number(1), self.number(1), self.one("<", "<=", ">", ">=", "==", "!=")
        return self.one(
            *[f"{p} {sign} {q}"] * 4, f"i == {self.rng.randrange(LENGTH)}", f"0 < {p} <= {q}",
            f"not {p}", f"i % 2 and {p} {sign} {q}", "text[i] == 'a'", "text[i] != text[j]",
            "z is None", "i in (1, 4)", "made", f"isinstance({p}, float)",
        )  # fmt: skip

    def simple(self):
        e, name, k = self.number(), self.one("x", "y", "z"), self.index()
        update = self.one("+=", "+=", "-=")
        usual = (
            *[f"{name} = {e}", f"{name} {update} {e}", f"{self.one('a', 'b')}[{k}] = {e}"] * 3,
            f"b[{k}] {update} {e}", f"{name} {self.one('*=', '/=', '//=')} {self.bounded()}",
            f"n = {self.whole()}", f"n = n * {self.one(3, 1000003, -2**31)} + 1", "x, y = y, x",
            f"a[i], a[{k}] = a[{k}], {e}", f"made.append({e})", f"items[{k}] = {e}",
            f"body.mass {update} {e}", f"scale = {e}", f"x, z = pair(y, {e})", f"ints[{k}] = n",
            f"r = {self.row()}", f"r = {self.row()}", f"{self.one('u', 'r')} {update} {self.row()}",
            f"m[{self.short_index()}] = {self.row()}", "a[1:] = a[:-1]", f"b[j:i] = {e}",
            f"body.place = {self.row()}", f"made.append({self.row()})", f"x, y, z = {self.row()}",
            f"made.append((i, {e}))", f"u[u > 0] = {self.leaf()}", "u, v = v, u", f"y = z = {e}",
            "made = [*made[:2], slice(i, ints[j])]", f"m[:, 0] *= {self.bounded()}",
            f"made = [e + {self.leaf()} for e in u]", *[self.changed] * 10,
        )  # fmt: skip
        risky = f"print({e})", f"assert {self.test()}", "del z", f"return {e}, r", "items.pop()"
        return self.rarely(usual, *risky, "items.append(i)" * (name == "x") or "z = None")

    def block(self, depth):
        lines = [self.statement(depth) for _ in range(self.rng.randint(1, 3))]
        return textwrap.indent("\n".join(lines), "    ")

    def statement(self, depth):
        if not depth or self.rng.random() < 0.6:
            return self.simple()
        body, other = self.block(depth - 1), self.block(0)
        return self.one(
            f"if {self.test()}:\n{body}", f"if {self.test()}:\n{body}\nelse:\n{other}",
            f"if {self.test()}:\n    {self.one('break', 'continue')}",
            f"if i == 5:\n    print(x)\n{body}", f"try:\n{body}\nexcept Exception:\n{other}",
            *[self.loop("j", self.one(3, 4), body) + self.one("", "", f"\nelse:\n{other}")] * 3,
        )  # fmt: skip

    def loop(self, name, count, body):
        turns = f"turns_{self.rng.randrange(1 << 20)}"
        head = self.one(
            *[f"for {name} in range({count}):"] * 4, f"for {name} in range({count} - 1, -1, -2):",
            f"for {name}, y in enumerate({self.one('a', 'items', 'ints')}[:{count}]):",
            f"for {name}, x in zip(range({count}), {self.one('b', 'items', 'reversed(a)')}):",
            f"for {name} in reversed(range({count})):", f"for {name}, r in enumerate(m):",
            f"for {name} in (0, 2, 1):", f"for {name} in np.arange({count}):",
            f"for {name}, y in signs(a[:{count}], 0):", f"for {name} in (e - 1 for e in range(1, {count})):",
            f"for {name}, z in zip(range({count}), body.{self.one('seen', 'queue', 'table.values()')}):",
            f"for {name}, n in itertools.product(range(3), (1, 2)):",
            f"{turns} = 0\nwhile {turns} < {count}:\n    {name} = {turns}\n    {turns} += 1",
        )  # fmt: skip
        return f"{head}\n{body}"


def source_of(seed):
    writer = Writer(seed)
    lines = [
        "global scale",
        f"{VARIABLES} = 0, 0.5, a[0], 1, u * 2, [], 0, 0",
        "near = lambda k: b[k] - 1",
        writer.loop("i", LENGTH, f"{writer.block(2)}\n{writer.block(1)}"),
        f"made = [{writer.number()} for i in range({LENGTH}) if {writer.test()}]" * (seed % 4 == 1),
        f"return {VARIABLES}",
    ]
    return f"{PRELUDE}def program({PARAMETERS}):\n" + textwrap.indent("\n".join(lines), "    ")


def _array(rng, shape, dtype, is_extreme):
    x = rng.normal(size=shape) * 4 + 1j * rng.normal(size=shape)
    x = (x if dtype == "c16" else abs(x) if dtype[0] == "u" else x.real).astype(dtype)
    if is_extreme and x.dtype.kind in "iu":
        x.flat[-2] = rng.choice([np.iinfo(dtype).min, np.iinfo(dtype).max, 0]).item() // 2
    elif is_extreme and x.dtype.kind in "fc":
        limits = np.finfo(dtype)
        x.flat[-2] = rng.choice([0, -0.0, np.nan, np.inf, limits.max, -limits.max, limits.tiny])
    return x


def _arguments(seed, dtypes, call):
    """The first call's are mild. The third's overlap, and the fourth's have other dtypes."""
    rng, choices = np.random.default_rng([seed, call]), random.Random(seed + (call == 3))
    first = choices.choice(dtypes)
    own = [choices.choice([first, "f8", "f8", choices.choice(dtypes)]) for _ in range(4)]
    shapes = [LENGTH, LENGTH, LENGTH, 3, 3, (3, 3)]
    a, b, ints, u, v, m = (
        _array(rng, shape, dtype, call and rng.random() < 0.6)
        for shape, dtype in zip(shapes, [first, own[0], "i8", *own[1:]], strict=True)
    )
    items = (rng.normal(size=LENGTH) * 5).astype(choices.choice("fi")).tolist()
    items[-2] = random.Random(seed + call).choice([1, 2.5, 2**70, True, a[0]]) if call else items[0]
    if call == 2:
        b, v, m = choices.choice([a, a[::-1]]), choices.choice([u, m[0]]), choices.choice([m, m.T])
        u.flags.writeable = choices.random() < 0.9
    return a, b, ints, u, v, m, items, "banana\u20ac"


def _with_new_views(x):
    """A view that a loop stores twice may be two objects, as the manual says."""
    if type(x) in (list, tuple):
        return type(x)(map(_with_new_views, x))
    return x[...] if type(x) is np.ndarray and x.base is not None else x


def _contents(x):
    """As lists, in their own order."""
    if isinstance(x, dict):
        return list(map(_contents, x.items()))
    if isinstance(x, list | tuple | set | collections.deque | array.array):
        return list(map(_contents, x))
    return _contents(vars(x)) if type(x).__module__ == "cell" else x


def _outcome(function, scope, seed, dtypes, call):
    random.seed(call), np.random.seed(call)
    scope["scale"], body, rng = 2, scope["Body"](), np.random.default_rng(call)
    with np.errstate(all=["warn", "raise", "ignore", None, None][(seed + call) % 5]):
        values, *rest = jitted.outcome(
            lambda *given: function(*given, body, rng), _arguments(seed, dtypes, call)
        )
    streams = random.random(), random.gauss(0, 1), np.random.randn(), rng.integers(1 << 20)
    return _with_new_views([values, scope["scale"], _contents(body), streams]), *rest


def _exiting_at_random(seed):
    """A limit under which any statement may hand over to Python, on some of its turns."""
    begin = statements.Statements._begin

    def begin_or_exit(self, node, positions):
        begin(self, node, positions)
        if random.Random(seed * 1000 + node.lineno).random() < 0.25:
            self.code.check(self.scope.spend(1) & 3 > 0)

    return statements.Statements, "_begin", begin_or_exit


def check(seed, dtypes=DTYPES, limits=(), calls=4):
    """Whether its loop was compiled."""
    source = source_of(seed)
    scope = jitted.defined(source, math=math, cmath=cmath, random=random)
    with programs.limited(low_limits.EAGER_LOOPS + [_exiting_at_random(seed)] * (seed % 3 == 0)):
        program = topi.jit(scope["program"])
        for call in [0, *range(calls)]:
            got, expected = (
                _outcome(function, scope, seed, dtypes, call)
                for function in (program, scope["program"])
            )
            try:
                jitted.assert_same_outcome(got, expected)
                assert "compiler failed" not in program.report(full=True)
            except AssertionError as error:
                facts = [getattr(x, "dtype", x) for x in _arguments(seed, dtypes, call)]
                own = f"{source[len(PRELUDE) :]}\n{program.report(full=True)}"
                raise AssertionError(f"seed {seed}, call {call} on {facts}\n{own}") from error
    return jitted.has_compiled_loop(program)


if __name__ == "__main__":
    programs.main(check, __doc__, DTYPES)
