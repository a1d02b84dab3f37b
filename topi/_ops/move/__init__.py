"""Operators that only move data, and so care for an element's size and not its dtype."""
