from numpy_groupies import aggregate_nb


def group_std(x, labels, groups):
    return lambda: aggregate_nb(labels, x, "std", groups)


def group_nanmean(x, labels, groups):
    return lambda: aggregate_nb(labels, x, "nanmean", groups, axis=0)
