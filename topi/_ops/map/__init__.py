"""The map engine: graphs of elementwise functions, and the named operators on it."""
