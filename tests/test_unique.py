"""unique on distributions that strain its algorithms."""

import numpy as np
import pytest
from checks import agrees, assert_same

import topi
import topi.numpy
from topi._lang.memory import keys as _keys
from topi._loops.unique_table import CACHED_SPAN
from topi._ops.unique import hashing
from topi._ops.unique.survey import Survey, Wanted

RNG = np.random.default_rng(0)
N = 300_000


def spiked(values, *spikes):
    values[RNG.integers(0, len(values), 40 * len(spikes))] = np.repeat(
        np.array(spikes, values.dtype), 40
    )
    return values


DISTRIBUTIONS = {
    "cluster and far outliers": lambda: spiked(RNG.integers(0, 2**22, N), -(2**63), 2**63 - 1),
    "core at the top": lambda: spiked(RNG.integers(2**63 - 99, 2**63, N), -(2**63), 0),
    "unsigned core": lambda: spiked(RNG.integers(2**63 - 99, 2**63 + 99, N, "u8"), 0, 2**64 - 1),
    "core only in the sample": lambda: np.where(
        np.arange(N) % (N // 256), RNG.integers(0, 2**60, N), 5
    ),
    "close floats": lambda: spiked(1 + RNG.integers(0, N, N) * 2e-16, np.nan, -np.inf, 0.0, -0.0),
    "long tail": lambda: RNG.zipf(1.1, N).astype("f8"),
    "almost sorted": lambda: spiked(np.arange(N) * 10**9, 17),
    "dates": lambda: spiked(RNG.integers(0, 10**12, N).astype("M8[s]"), "NaT"),
    "shared prefixes": lambda: np.char.add(
        RNG.choice([b"a" * 9, b"z" * 9], 9999), RNG.integers(0, 9999, 9999).astype("S4")
    ),
}


@pytest.mark.thorough
@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_distribution(name):
    data = DISTRIBUTIONS[name]()
    result = agrees("unique", data, True, True)
    values, counts = topi.numpy.unique(data, return_counts=True)
    assert_same((values, counts), (result.values, result.counts))
    assert values.tobytes() == data[result.indices].tobytes()  # The first zero keeps its sign.


@pytest.mark.parametrize("shape", [(5, 1), (7, 3), (200_003, 3), (30_001, 31), (30_001, 33)])
def test_each_column_has_its_own_range(shape):
    data = RNG.integers(0, 9, shape) + 100 * np.arange(shape[1])
    data[0] -= 20
    data[-1] += 20
    topi.set_num_threads(3)
    assert Survey(data, None).ranges == np.stack([data.min(0), data.max(0)], 1).tolist()


def test_a_table_beyond_the_cache():
    agrees("unique", RNG.integers(0, 2 * CACHED_SPAN, N), True, True, kernel="unique.table")


def test_values_alone_are_sorted_directly():
    assert topi.explain(topi.numpy.unique, RNG.random(99_999)).kernel == "unique.sort_values"


def test_every_small_size():
    for size in range(140):
        agrees("unique", RNG.integers(0, size // 2 + 1, size), size % 2, True)


def test_rows_that_shed_one_a_round():
    agrees("unique", RNG.permutation(np.eye(700) * 1e300 - np.eye(700, k=1)), axis=0)


def test_keys_that_collide_under_a_known_seed_spread_under_the_secret_one(monkeypatch):
    def unmix(word):
        for mixer in (_keys._SECOND_MIXER, _keys._FIRST_MIXER):
            word = word * pow(mixer, -1, 2**64) % 2**64
            word ^= word >> 32
        return word

    keys = np.array([unmix(code) for code in range(1, 3001)], "u8").view("i8")
    tables, grow = [], hashing._grown_table
    monkeypatch.setattr(hashing, "_grown_table", lambda *a: tables.append(grow(*a)) or tables[-1])

    def longest_probe():
        hashing.by_hashing(Survey(keys[:, None], Wanted(False, True, True, False)))
        return np.diff(np.flatnonzero(np.r_[0, tables[-1][1::2], 0] == 0)).max()

    assert longest_probe() < 200
    monkeypatch.setattr(hashing, "_SEED", 0)
    assert longest_probe() > 3000


def test_values_alone_keep_the_first_nan_on_any_number_of_threads():
    x = np.minimum(np.random.default_rng(0).random(1_000_000), 0.8)
    x[5], x[6:1000] = -np.nan, np.nan
    for threads in (1, 2, 16):
        topi.set_num_threads(threads)
        assert topi.numpy.unique(x)[-1].tobytes() == x[5].tobytes()
