import pandas as pd


def unique_inverse(x):
    return lambda: pd.factorize(x, sort=True)[::-1]


def unique_counts(x):
    series = pd.Series(x)

    def call():
        counts = series.value_counts(sort=False).sort_index()
        return counts.index, counts

    return call


def unique_first_seen(x):
    return lambda: pd.factorize(x)[::-1]


def unique_rows(x):
    frame = pd.DataFrame(x)
    return lambda: frame.drop_duplicates().sort_values(list(frame.columns))
