"""From the statements of a loop over elements to procedures on scalars, with Python's meaning.

The statements are not run. They are followed down every branch, on values that have only a *kind*.
Whatever could raise, warn or leave those kinds is a check, and a failed check *exits*: Python then
runs that statement, and the rest of its turn, as written. One that is not covered always exits.
"""
