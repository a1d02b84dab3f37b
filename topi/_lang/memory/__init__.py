"""Reaching arrays: buffers, walks, indices, keys, and moves of whole vectors."""
