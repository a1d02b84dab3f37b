"""Checks of arguments, and the arithmetic of shapes and strides. Nothing here imports Numba."""
