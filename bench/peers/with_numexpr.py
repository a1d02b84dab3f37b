import numexpr

import topi

numexpr.set_num_threads(topi.get_num_threads())


def _evaluating(source):
    return lambda *inputs: lambda: numexpr.evaluate(source, dict(zip("abcd", inputs, strict=False)))


haversine = _evaluating(
    "12742 * arcsin(sqrt(sin((c - a) / 2)**2 + cos(a) * cos(c) * sin((d - b) / 2)**2))"
)
tanh, where = _evaluating("tanh(a)"), _evaluating("where(a, b, c)")
