"""The public operators and their dispatch rules. Data makes one trip: check, fold, choose, run."""

from .._loops.linger import await_bell
from .._runtime import pool

pool.linger_in(await_bell())
