"""Further calls of a random program, each with one more thing changed, so that guards are tested.

Some of a program's literals become names with the same values, which later calls then change.
"""

import dataclasses
import random
import re

import numpy as np

# Each is a parameter of the program, and a global that its helpers read.
CONSTANTS = {
    "k": [2, 3, 0, 1, 2.0, 0.5, True, np.int8(2), np.float32(3)],
    "start": [1, 0, 2, -1],
    "pair": [(1, 2), (1, 2, 3), (4,), (2, 0)],
    "axes": [(0,), (0, 1), (), (-1,), (-1, 0)],
    "place": [(0,), (0, 0), (), (-1, 0)],
}
GLOBALS = {"SCALE": [2, 5, 0, 1.0], "PICK": [np.maximum, np.minimum, np.add]}
PARAMETERS = ", ".join(f"{name}={values[0]}" for name, values in CONSTANTS.items())

_NAMED = {
    r"(?<=[*+] )2\b(?!\.)": ["k", "k", "SCALE", "len(pair)", "pair[-1]"],
    r"(?<=, )2(?=, (\d|None)\))": ["k", "SCALE"],
    r"(?<=\[)1(?=:)": ["start"],
    r"(?<=axis=)0|(?<=\.min\()0": ["axes"],
    r"(?<=\[)0(?=\])": ["place"],
    r"np\.maximum": ["PICK"],
}
ASPECTS = "size", "dtype", "constant", "constant", "global", "overlap", "overlap"


def with_names(source, seed):
    rng = random.Random(f"names {seed}")

    def named(line):
        is_scalar = re.search("argmin|diff", line)  # These take no tuple of axes.
        for pattern, names in _NAMED.items():
            if not (is_scalar and names == ["axes"]):
                line = re.sub(pattern, lambda x, names=names: rng.choice([x[0], *names * 2]), line)
        return line

    return "\n".join(map(named, source.split("\n")))


def first_globals():
    return {name: values[0] for name, values in (CONSTANTS | GLOBALS).items()}


@dataclasses.dataclass(frozen=True)
class Variation:
    longer: int = 0  # Added to each extent above 1.
    dtype: str | None = None  # In place of the first array's.
    gap: int | None = None  # Elements from the first array to the others, which then overlap it.
    constants: tuple = ()
    globals: tuple = ()

    def install(self, scope):
        scope.update(first_globals(), **dict(self.constants + self.globals))

    def overlapped(self, arrays):
        """Each keeps its shape and strides, and takes the first one's dtype."""
        if self.gap is None or not all(each.size for each in arrays):
            return arrays
        size, dtype = arrays[0].itemsize, arrays[0].dtype
        reaches = (np.dot(np.abs(x.strides), x.shape) // x.itemsize for x in arrays)
        reach = max(reaches) + abs(self.gap)
        memory = np.random.default_rng(0).integers(0, 6, 2 * reach + 1).astype(dtype)
        return [
            np.ndarray(x.shape, dtype, memory, (reach + self.gap * bool(k)) * size, strides)
            for k, x in enumerate(arrays)
            for strides in [[stride // x.itemsize * size for stride in x.strides]]
        ]


def variations(seed, dtypes):
    """The first call, then one for each aspect, and the first again."""
    rng, last = random.Random(f"variations {seed}"), Variation()
    yield last
    for aspect in rng.sample(ASPECTS, len(ASPECTS)):
        table = GLOBALS if aspect == "global" else CONSTANTS
        names = tuple((name, rng.choice(values)) for name, values in table.items())
        changes = {
            "size": {"longer": rng.choice([1, 2, 5])},
            "dtype": {"dtype": rng.choice(dtypes)},
            "constant": {"constants": names},
            "global": {"globals": names},
            "overlap": {"gap": rng.choice([0, 1, -1, 3, -7, 10**6])},
        }
        yield (last := dataclasses.replace(last, **changes[aspect]))
    yield Variation()
