"""Where topi meets Numba and its users: their functions, their arrays, and calls to Python."""
