"""The compiled loops, a file for each algorithm, in plain Python on `_lang`."""
