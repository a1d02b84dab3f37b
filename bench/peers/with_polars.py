import os

import topi

os.environ["POLARS_MAX_THREADS"] = str(topi.get_num_threads())

import polars as pl


def unique_inverse(x):
    series = pl.Series(x)
    return lambda: (series.unique().sort(), series.rank("dense") - 1)


def unique_counts(x):
    series = pl.Series("x", x)
    return lambda: series.value_counts(parallel=True).sort("x").get_columns()


def unique_rows(x):
    frame = pl.DataFrame(x)
    return lambda: frame.unique().sort(frame.columns)


def sort(x):
    return pl.Series(x).sort


def argsort(x):
    return pl.Series(x).arg_sort if x.ndim == 1 else None


def searchsorted(sequence, values):
    sequence, values = pl.Series(sequence), pl.Series(values)
    return lambda: sequence.search_sorted(values, "left")


def isin(elements, members):
    elements, members = pl.Series(elements), pl.Series(members).implode()
    return lambda: elements.is_in(members)


def group_std(x, labels, groups):
    frame = pl.DataFrame({"x": x, "label": labels})
    return lambda: frame.group_by("label").agg(pl.col("x").std(ddof=0)).sort("label")["x"]


def cumsum(x, axis):
    return pl.Series(x).cum_sum if x.ndim == 1 else None


def compress(mask, x):
    mask, x = pl.Series(mask), pl.Series(x)
    return lambda: x.filter(mask)


def rolling_std(x, window):
    series = pl.Series(x)
    return lambda: series.rolling_std(window, ddof=0)


def rolling_median(x, window):
    series = pl.Series(x)
    return lambda: series.rolling_median(window)
