"""Reaching arrays: buffers, iterators, indices, keys, and moves of whole vectors."""
