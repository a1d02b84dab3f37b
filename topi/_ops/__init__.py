"""The public operators and their dispatch rules. Data makes one trip: check, fold, choose, run."""
