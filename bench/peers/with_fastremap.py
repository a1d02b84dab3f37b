import fastremap


def unique_inverse(x):
    return None if x.dtype.kind == "f" else lambda: fastremap.unique(x, return_inverse=True)


def unique_counts(x):
    return lambda: fastremap.unique(x, return_counts=True)


def unique_rows(x):
    return lambda: fastremap.unique(x, axis=0)
