"""Whole programs with no edit: `python -m topi run`, and `%load_ext topi`."""
