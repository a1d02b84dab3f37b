"""NumPy's functions as a graph's nodes. Importing this fills the table."""

from . import (  # noqa: F401
    constructors,
    elementwise,
    moves,
    operators,
    reductions,
    subscripts,
    ufuncs,
    views,
    writes,
)
from .table import MEANINGS

__all__ = ["MEANINGS"]
