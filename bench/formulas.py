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


def sine_sums(xp, x):
    return xp.sin(x).sum(1)


def scaled_by_power(xp, x, row):
    return x * row**1.5


def written_softmax(xp, x):
    e = xp.exp(x - xp.amax(x, 1, keepdims=True))
    return e / e.sum(1, keepdims=True)


def column_cosines(xp, a, b):
    return (a * b).sum(0) / xp.sqrt((a * a).sum(0) * (b * b).sum(0))


def balanced(xp, x):
    p = xp.exp(x)
    for _ in range(16):
        p = p / p.sum(1, keepdims=True)
        p = p / p.sum(0, keepdims=True)
    return p


def periodic_step(xp, u):
    around = xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1)
    return u + 0.1 * (around - 4 * u)


def pair_distances(xp, points, i, j):
    return xp.sqrt(((points[i] - points[j]) ** 2).sum(1))


def flux_difference(xp, u):
    flux = 0.1 * xp.diff(u) - 0.5 * u[:, 1:] ** 2
    return xp.diff(flux)


RESIZED, CENTRE = (256, 455), (slice(16, 240), slice(115, 339))
SOBEL = ((-0.25, 0, 0.25), (-0.5, 0, 0.5), (-0.25, 0, 0.25))
DAYS = 60


def resnet18(images, layers, conv, relu, pool):
    """Up to its global pool. A layer is the arguments of `conv` after its input."""
    stem, *blocks = layers
    x = pool(relu(conv(images, *stem)))
    for first, second, *shortcut in blocks:
        kept = conv(x, *shortcut[0]) if shortcut else x
        x = relu(conv(relu(conv(x, *first)), *second) + kept)
    return x


def each_layer(convert, layers):
    return [convert(*layers[0]), *([convert(*each) for each in block] for block in layers[1:])]


def corner_response(xx, xy, yy):
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


def signal(prices, mean, deviation, peak):
    return (prices - mean) / deviation + (prices / peak - 1)
