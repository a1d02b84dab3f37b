"""The order engine, which `unique` shares, and the operators on it."""
