"""The compiler behind `jit`. `docs/architecture.md` follows one function through every stage."""
