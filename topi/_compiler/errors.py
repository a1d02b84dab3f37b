"""How any stage says that it cannot give NumPy's result, so that NumPy runs the statement."""

from typing import NoReturn


class Unsupported(Exception):
    """Its message names the construct, in words that `report()` can show to the user."""


def unsupported(construct: str) -> NoReturn:
    raise Unsupported(construct)


class Untranslatable(Exception):
    """The whole loop has to stay as it is written."""
