"""Some of the programs, rewritten for JAX. Each takes its original's inputs."""

import functools

import jax
import jax.numpy as jnp
from jax import lax

from . import heat_2d_small as _heat

jax.config.update("jax_enable_x64", True)


def _static(*places):
    return functools.partial(jax.jit, static_argnums=places)


def _repeated(steps, step, state):
    return lax.fori_loop(0, steps, lambda _, own: step(own), state)


@_static(1, 2)
def burgers_1d(u, nu, steps):
    dx = 2 * jnp.pi / (len(u) - 1)
    dt = 0.2 * dx**2 / nu

    def step(u):
        c = u[1:-1]
        new = c - c * dt / dx * (c - u[:-2]) + nu * dt / dx**2 * (u[2:] - 2 * c + u[:-2])
        return jnp.concatenate([new[-1:], new, new[:1]])

    return _repeated(steps, step, u)


@_static(1, 2)
def heat_2d_small(u, rate, steps):
    def step(u):
        u = u.at[1:-1, 1:-1].set(u[1:-1, 1:-1] + rate * _heat.laplacian(u)).at[0].set(1.0)
        return u.at[:, 0].set(u[:, 1]).at[:, -1].set(u[:, -2])

    return _repeated(steps, step, u)


@_static(2)
def heat_2d(a, b, steps):
    """Two sweeps to a turn, since XLA copies grids that a loop swaps."""

    def swept(a, b):
        around = a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]
        return b.at[1:-1, 1:-1].set(0.25 * around)

    def step(grids):
        return swept(b := swept(*grids), grids[0]), b

    return _repeated(steps // 2, step, (a, b))[0]


@jax.jit
def maxwell_2d(ex, ey, hz, source):
    def step(t, fields):
        ex, ey, hz = fields
        ey = ey.at[0].set(source[t]).at[1:].set(ey[1:] - 0.5 * (hz[1:] - hz[:-1]))
        ex = ex.at[:, 1:].set(ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return ex, ey, hz.at[:-1, :-1].set(hz[:-1, :-1] - 0.7 * curl)

    return lax.fori_loop(0, len(source), step, (ex, ey, hz))[2]


@jax.jit
def attention_block(scores, gain, bias):
    return jax.nn.softmax(gain * jax.nn.standardize(scores, epsilon=1e-5) + bias)


@_static(0, 1)
def mandelbrot(n, most):
    c = jnp.linspace(-2, 0.6, n) + 1j * jnp.linspace(-1.3, 1.3, n)[:, None]

    def step(k, state):
        z, times = state
        inside = jnp.abs(z) < 2
        return jnp.where(inside, z * z + c, z), jnp.where(inside, k, times)

    return lax.fori_loop(0, most, step, (jnp.zeros_like(c), jnp.zeros(c.shape, int)))[1]


@_static(3)
def n_bodies(position, velocity, mass, steps, dt=0.01):
    def step(state):
        position, velocity = state
        gaps = [each[None] - each[:, None] for each in position.T]
        weight = mass * lax.rsqrt(sum(gap**2 for gap in gaps) + 0.1**2) ** 3
        velocity += dt * jnp.stack([(gap * weight).sum(1) for gap in gaps], 1)
        return position + dt * velocity, velocity

    return _repeated(steps, step, (position, velocity))[0]


@jax.jit
def shortest_paths(d):
    return lax.fori_loop(0, len(d), lambda k, d: jnp.minimum(d, d[:, k, None] + d[k]), d)
