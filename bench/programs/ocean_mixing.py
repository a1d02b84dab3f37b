"""Vertical mixing of an ocean with land: masked coefficients, then a tridiagonal solve by level."""

import numpy as np


def inputs(rng):
    shape = 30, 120, 120
    bottom = rng.integers(0, 31, shape[1:])
    fields = rng.random((4, *shape))
    return 10 + 5 * fields[0], 35 + fields[1], fields[2], fields[3], bottom, np.linspace(5, 60, 30)


def solve_columns(lower, diagonal, upper, rhs):
    for k in range(1, len(rhs)):
        w = lower[k] / diagonal[k - 1]
        diagonal[k] -= w * upper[k - 1]
        rhs[k] -= w * rhs[k - 1]
    out = np.empty_like(rhs)
    out[-1] = rhs[-1] / diagonal[-1]
    for k in range(len(rhs) - 2, -1, -1):
        out[k] = (rhs[k] - upper[k] * out[k + 1]) / diagonal[k]
    return out


def run(temp, salt, u, v, bottom, dz, dt=1800.0):
    level = np.arange(len(dz))[:, None, None]
    thickness = dz[:, None, None]
    for _ in range(3):
        water = level < bottom
        face = water[1:] & water[:-1]
        gap = 0.5 * (thickness[1:] + thickness[:-1])
        anomaly = temp - 10
        density = 1027 * (1 - 1.7e-4 * anomaly - 5e-6 * anomaly**2 + 7.6e-4 * (salt - 35)) * water
        buoyancy = 9.81 / 1027 * (density[1:] - density[:-1]) / gap * face
        du = (u[1:] - u[:-1]) / gap * face
        dv = (v[1:] - v[:-1]) / gap * face
        shear = du**2 + dv**2 + 1e-12
        richardson = np.maximum(buoyancy / shear, 0)
        damping = 1 / (1 + 5 * richardson)
        viscosity = 1e-4 + 1e-2 * damping**2
        stable = 1e-5 + viscosity * damping
        diffusivity = np.where(buoyancy < 0, 0.1, stable) * face
        exchange = dt * diffusivity / gap
        lower = np.zeros_like(temp)
        upper = np.zeros_like(temp)
        lower[1:] = -exchange / thickness[1:]
        upper[:-1] = -exchange / thickness[:-1]
        diagonal = np.where(water, 1 - lower - upper, 1.0)
        heating = dt * 1e-5 * (level == 0) * (20 - temp)
        rhs = np.where(water, temp + heating, 0.0)
        temp = np.where(water, solve_columns(lower, diagonal, upper, rhs), temp)
    return temp
