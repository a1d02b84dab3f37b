"""How Python and NumPy hand a proxy's operations over, and how each becomes steps.

What a step computes is for the compiler's table of meanings to say. These files only take options
such as `out=` apart, and refuse by name what needs an array's values. Importing this gives a proxy
its methods.
"""

from . import functions, moves, reductions, subscripts, ufuncs  # noqa: F401

functions.refuse_the_rest()
