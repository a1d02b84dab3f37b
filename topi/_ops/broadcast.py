"""`broadcast_to`: a copy of a view whose new axes have no stride."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .._args.arrays import as_source
from .._args.axes import as_shape, require_broadcast
from .._args.hints import Integers, Out
from .._runtime.calls import Call
from .copy import materialise_from
from .repeats import repeatable


@repeatable
def broadcast_to(data: ArrayLike, shape: Integers, *, out: Out = None) -> Call[np.ndarray]:
    """Repeat an array as broadcasting would, into a new one.

    Parameters
    ----------
    data : array_like
        What is repeated.
    shape : sequence of int
        The result's shape.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        A copy, and not a view.

    Raises
    ------
    ValueError
        If `data` does not broadcast to `shape`.

    Examples
    --------
    >>> topi.broadcast_to([1, 2], (2, 2))
    array([[1, 2],
           [1, 2]])
    """
    data, shape = as_source(data, "data"), as_shape(shape, "shape")
    require_broadcast(data.shape, shape, "data")
    return materialise_from(data, np.broadcast_to(data, shape), out)
