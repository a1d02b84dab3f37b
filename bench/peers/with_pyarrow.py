import pyarrow as pa
import pyarrow.compute as pc

import topi

pa.set_cpu_count(topi.get_num_threads())


def unique_inverse(x):
    array = pa.array(x)

    def call():
        encoded = array.dictionary_encode()
        order = pc.sort_indices(encoded.dictionary).cast(pa.int64())
        return encoded.dictionary.take(order), pc.inverse_permutation(order).take(encoded.indices)

    return call


def unique_counts(x):
    array = pa.array(x)
    return lambda: array.value_counts().sort(by="values").flatten()


def unique_first_seen(x):
    array = pa.array(x)

    def call():
        encoded = array.dictionary_encode()
        return encoded.dictionary, encoded.indices

    return call


def group_std(x, labels, groups):
    table = pa.table({"x": x, "label": labels})
    return lambda: table.group_by("label").aggregate([("x", "stddev")]).sort_by("label")["x_stddev"]


def cumsum(x, axis):
    array = pa.array(x.ravel())
    return (lambda: pc.cumulative_sum(array)) if x.ndim == 1 else None


def compress(mask, x):
    mask, x = pa.array(mask), pa.array(x)
    return lambda: x.filter(mask)
