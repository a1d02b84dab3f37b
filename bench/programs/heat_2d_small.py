"""Heat on a 100x100 plate with one hot edge and insulated sides, for many steps."""


def inputs(rng):
    return rng.random((100, 100)), 0.2, 2000


def laplacian(u):
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


def run(u, rate, steps):
    for _ in range(steps):
        u[1:-1, 1:-1] += rate * laplacian(u)
        u[0, :] = 1.0
        u[:, 0] = u[:, 1]
        u[:, -1] = u[:, -2]
    return u
