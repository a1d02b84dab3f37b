"""Why a function cannot be fused. After one of these, nothing that it did is written."""

from typing import Any, NoReturn

_OUTSIDE = "Do that outside, and pass the result in, or split the function in two around it"


class Refusal(TypeError):
    pass


class PastLimit(ValueError):
    pass


def refusal(operation: str, advice: str = _OUTSIDE) -> str:
    return f"{operation} cannot be fused. {advice}. Or use `topi.jit`, which takes any function"


def refuse(operation: str, advice: str = _OUTSIDE) -> NoReturn:
    raise Refusal(refusal(operation, advice))


def refusing(operation: str, advice: str = _OUTSIDE) -> Any:
    return lambda *_, **__: refuse(operation, advice)
