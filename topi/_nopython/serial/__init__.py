"""Whole operators in compiled code: they plan a walk over Numba arrays, then run the shared loops.

Each factory takes Numba types and returns a function that compiled code can call. They serve
`topi.kernels`, and topi's operators inside a user's `@njit` function.
"""
