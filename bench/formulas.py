"""Array expressions that read the same in every library. `xp` is its namespace."""


def haversine(xp, lat1, lon1, lat2, lon2):
    a = (
        xp.sin((lat2 - lat1) / 2) ** 2
        + xp.cos(lat1) * xp.cos(lat2) * xp.sin((lon2 - lon1) / 2) ** 2
    )
    return 12742.0 * xp.arcsin(xp.sqrt(a))


def whiten(x, mean, scale):
    return (x - mean) * scale


def react(u, v):
    """The interiors of two fields after a step of the Gray-Scott model."""
    a, b = u[1:-1, 1:-1], v[1:-1, 1:-1]
    meetings = a * b * b
    return (
        a + 0.16 * _laplacian(u) - meetings + 0.035 * (1 - a),
        b + 0.08 * _laplacian(v) + meetings - 0.1 * b,
    )


def _laplacian(x):
    return x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2] - 4 * x[1:-1, 1:-1]


STEPS, CROP, BORDER = 5, 16, 4
