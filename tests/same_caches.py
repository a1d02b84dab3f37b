"""Imported before the operators, it gives any machine the caches that the rules' cases assume."""

from pathlib import Path

from topi._runtime import target

target.CACHE_FOLDER = Path(__file__).parent / "no such folder"
