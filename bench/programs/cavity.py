"""Flow in a cavity with a moving lid. Pressure is iterated until it settles."""

import numpy as np


def inputs(rng):
    return 129, 12


def ddx(f, dx):
    return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * dx)


def ddy(f, dx):
    return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * dx)


def neighbours(f):
    return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]


class Cavity:
    viscosity = 0.05

    def __init__(self, n):
        self.u, self.v, self.p = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n))
        self.dx = 2 / (n - 1)
        self.dt = 0.1 * self.dx**2 / self.viscosity
        self.u[-1, :] = 1

    def source(self):
        ux, uy = ddx(self.u, self.dx), ddy(self.u, self.dx)
        vx, vy = ddx(self.v, self.dx), ddy(self.v, self.dx)
        return (ux + vy) / self.dt - ux**2 - 2 * uy * vx - vy**2

    def solve_pressure(self, tolerance=2e-3):
        p, b = self.p, self.source()
        for sweep in range(300):
            old = p.copy()
            p[1:-1, 1:-1] = (neighbours(old) - self.dx**2 * b) / 4
            p[:, -1] = p[:, -2]
            p[:, 0] = p[:, 1]
            p[0, :] = p[1, :]
            p[-1, :] = 0
            if sweep and np.abs(p - old).max() < tolerance * np.abs(old).max():
                break

    def advanced(self, f, pressure_slope):
        inner, dx = f[1:-1, 1:-1], self.dx
        carried = self.u[1:-1, 1:-1] * ddx(f, dx) + self.v[1:-1, 1:-1] * ddy(f, dx)
        spread = self.viscosity * (neighbours(f) - 4 * inner) / dx**2
        return inner + self.dt * (spread - carried - pressure_slope)

    def step(self):
        self.solve_pressure()
        u = self.advanced(self.u, ddx(self.p, self.dx))
        v = self.advanced(self.v, ddy(self.p, self.dx))
        self.u[1:-1, 1:-1], self.v[1:-1, 1:-1] = u, v


def run(n, steps):
    flow = Cavity(n)
    for _ in range(steps):
        flow.step()
    return flow.u
