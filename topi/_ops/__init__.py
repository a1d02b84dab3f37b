"""The public operators and their dispatch rows. Data makes one trip: check, fold, choose, run."""
