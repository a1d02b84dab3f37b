"""The compiled loops, a file for each algorithm, in plain Python on `_lang`.

Each `@kernel` is a factory for one. The rules in `_ops` choose among them, and give them arguments.
"""
