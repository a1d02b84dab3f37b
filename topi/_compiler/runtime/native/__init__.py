"""The part of the runtime that is machine code, written in the subset of `_runtime/subset.py`."""
