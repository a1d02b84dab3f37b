"""NumPy's functions as a graph's nodes. Importing this fills the table."""

from . import elementwise, moves, operators, reductions, subscripts, ufuncs, views, writes  # noqa: F401
from .table import MEANINGS

__all__ = ["MEANINGS"]
