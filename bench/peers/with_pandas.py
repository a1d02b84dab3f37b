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


def group_std(x, labels, groups):
    series, keys = pd.Series(x), pd.Categorical.from_codes(labels, range(groups))
    return lambda: series.groupby(keys, observed=False).std(ddof=0)


def group_nanmean(x, labels, groups):
    frame = pd.DataFrame(x.reshape(len(x), -1))
    return lambda: frame.groupby(labels).mean().to_numpy().reshape(groups, *x.shape[1:])


def rolling_mean(x, window, least):
    frame = pd.DataFrame(x.T)
    return lambda: frame.rolling(window, least).mean().to_numpy().T


def rolling_std(x, window):
    series = pd.Series(x)
    return lambda: series.rolling(window).std(ddof=0)


def rolling_median(x, window):
    series = pd.Series(x)
    return lambda: series.rolling(window).median()
