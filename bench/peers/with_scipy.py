import numpy as np
import scipy.sparse
import scipy.special


def softmax(x, axis):
    return lambda: scipy.special.softmax(x, axis)


def propagate(x, weights, sources, targets, nodes):
    return lambda: scipy.sparse.coo_array((weights, (targets, sources)), (nodes, len(x))) @ x


def embedding_bag(table, offsets, rows):
    ones, shape = np.ones(len(rows), table.dtype), (len(offsets) - 1, len(table))
    return lambda: scipy.sparse.csr_array((ones, rows, offsets), shape) @ table
