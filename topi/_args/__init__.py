"""Rules for arguments, shapes and strides. Nothing here imports Numba."""
