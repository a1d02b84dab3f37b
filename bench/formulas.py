"""Array expressions that read the same in every library. `xp` is its namespace."""


def haversine(xp, lat1, lon1, lat2, lon2):
    a = (
        xp.sin((lat2 - lat1) / 2) ** 2
        + xp.cos(lat1) * xp.cos(lat2) * xp.sin((lon2 - lon1) / 2) ** 2
    )
    return 12742.0 * xp.arcsin(xp.sqrt(a))


def whiten(x, mean, scale):
    return (x - mean) * scale
