"""Sound in a cube of 96 points a side, by leapfrog, with a source at the centre."""

import numpy as np


def inputs(rng):
    return 0.1 + 0.1 * rng.random((96, 96, 96)), 30


def run(speed, steps):
    now, before = np.zeros_like(speed), np.zeros_like(speed)
    inner = (slice(1, -1),) * 3
    for step in range(steps):
        curvature = (
            now[2:, 1:-1, 1:-1]
            + now[:-2, 1:-1, 1:-1]
            + now[1:-1, 2:, 1:-1]
            + now[1:-1, :-2, 1:-1]
            + now[1:-1, 1:-1, 2:]
            + now[1:-1, 1:-1, :-2]
            - 6 * now[inner]
        )
        before[inner] = 2 * now[inner] - before[inner] + speed[inner] ** 2 * curvature
        before[48, 48, 48] += np.sin(0.3 * step)
        now, before = before, now
    return now
