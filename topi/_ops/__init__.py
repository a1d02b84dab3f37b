"""The public operators and their dispatch rules. Data makes one trip: check, fold, choose, run."""

from .._loops.relay import await_bell
from .._runtime import helpers

# Loops are written a layer above the threads, so the spin is handed down.
helpers.lingering.kernel = await_bell()
