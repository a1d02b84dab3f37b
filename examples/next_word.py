"""Find each common word's likeliest successor in text files, with topi and with NumPy."""

import argparse
import re
import sys
import sysconfig
import time
import tokenize
import unicodedata
from pathlib import Path

import numpy as np

import topi

COMMON = 1000
LONGEST = 16  # Letters. Words are stored at a fixed width, so longer ones are skipped.


def read_words(paths):
    files = [
        file for path in paths for file in (sorted(path.glob("*.*")) if path.is_dir() else [path])
    ]
    words = []
    for file in files:
        if file in paths or file.suffix in (".py", ".txt", ".md", ".rst"):
            try:
                with tokenize.open(file) as stream:
                    text = unicodedata.normalize("NFC", stream.read()).lower()
            except OSError as error:
                raise SystemExit(f"Cannot read {file}: {error.strerror}") from None
            except (SyntaxError, UnicodeError) as error:
                raise SystemExit(f"Cannot read {file} as UTF-8 text: {error}") from None
            words += [word for word in re.findall(r"[^\W\d_]+", text) if len(word) <= LONGEST]
    if len(words) < 2:
        raise SystemExit(f"Found {len(words)} words; at least two are needed.")
    return np.array(words)


class Race:
    """Runs each step both ways, checks that they agree, and prints the times."""

    def __init__(self):
        self.totals = np.zeros(3)
        print(f"{'step':<36}{'NumPy':>12}{'topi':>12}{'compile or load':>18}")

    def step(self, name, with_topi, with_numpy):
        (first, _), (ours, result), (theirs, expected) = map(
            self.timed, (with_topi, with_topi, with_numpy)
        )
        for got, wanted in zip(result, expected, strict=True):
            np.testing.assert_array_equal(got, wanted)
        times = theirs, ours, max(first - ours, 0)
        self.totals += times
        self.show(name, times)
        return result

    @staticmethod
    def timed(call):
        started = time.perf_counter()
        result = call()
        return (time.perf_counter() - started) * 1e3, result

    @staticmethod
    def show(name, times):
        print("{:<36}{:>9.2f} ms{:>9.2f} ms{:>15.0f} ms".format(name, *times))


def main(paths):
    words = read_words(paths)
    print(f"{len(words):,} words from {', '.join(map(str, paths))}\n")
    race = Race()

    def number_words():
        found = topi.unique(words, return_counts=True)
        return found.values, found.inverse_indices, found.counts

    vocabulary, ids, counts = race.step(
        "number the words (unique)",
        number_words,
        lambda: np.unique(words, return_inverse=True, return_counts=True),
    )
    (common,) = race.step(
        "find the commonest (topk)",
        lambda: [topi.topk(counts, min(COMMON, len(counts)), ret_type="indices")],
        lambda: [np.argsort(-counts, kind="stable")[:COMMON]],
    )
    rank_of = np.full(len(vocabulary), -1)  # Rare words get -1, which `bounds="drop"` skips.
    rank_of[common] = np.arange(len(common))
    (ranks,) = race.step(
        "rank them (take)", lambda: [topi.take(rank_of, ids)], lambda: [rank_of[ids]]
    )

    (pairs,) = race.step(
        "pair neighbours (stack)",
        lambda: [topi.stack([ranks[:-1], ranks[1:]])],
        lambda: [np.stack([ranks[:-1], ranks[1:]])],
    )
    zeros = np.zeros((len(common), len(common)), np.int64)

    def count_with_numpy():
        table = zeros.copy()
        np.add.at(table, tuple(pairs[:, (pairs >= 0).all(0)]), 1)
        return [table]

    (table,) = race.step(
        "count pairs (scatter_nd)",
        lambda: [topi.scatter_nd(zeros, pairs, 1, "add", bounds="drop")],
        count_with_numpy,
    )
    successors, hits, totals = race.step(
        "pick successors (argmax, max, sum)",
        lambda: [topi.argmax(table, 1), topi.max(table, 1), topi.sum(table, 1)],
        lambda: [table.argmax(1), table.max(1), table.sum(1)],
    )

    def first_uses():
        np.minimum.at(places := np.full(len(common) + 1, len(ranks)), ranks, np.arange(len(ranks)))
        return [places[:-1]]

    (firsts,) = race.step(
        "find first uses (group_reduce)",
        lambda: [topi.group_reduce(ranks, ranks, "argmin", num_groups=len(common))],
        first_uses,
    )
    race.show("total", race.totals)
    lead = race.totals[0] / race.totals[1]
    print(f"\nEvery step agrees with NumPy, which took {lead:.1f}x as long.\n")
    for k in np.flatnonzero(totals)[:10]:
        word, successor = vocabulary[common[[k, successors[k]]]]
        start = firsts[k] + 1
        print(f"{word:>12} -> {successor:<12} {hits[k]:,} of {totals[k]:,}, from word {start:,}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        help="text files or folders of them (default: Python's standard library)",
    )
    sys.stdout.reconfigure(errors="backslashreplace")
    main(parser.parse_args().paths or [Path(sysconfig.get_path("stdlib"))])
