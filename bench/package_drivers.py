"""A short driver for each of some packages from PyPI, whose code is other people's.

A driver takes a decorator, puts it on the one function named, and gives a call that does the job.
"""

import importlib
import logging.config
from unittest import mock

import numpy as np


def _rng():
    return np.random.default_rng(0)


def textdistance(jit):
    import textdistance

    a, b = ("".join(letters) for letters in _rng().choice(list("acgt"), (2, 400)))
    align = jit(textdistance.NeedlemanWunsch(external=False))
    return lambda: align(a, b)


def eqsig(jit):
    from eqsig import sdof

    motion, respond = _rng().standard_normal(6000), jit(sdof.response_series)
    return lambda: respond(motion, 0.01, np.linspace(0.1, 5, 50), 0.05)


def padasip(jit):
    from padasip.filters import FilterRLS

    x, run = _rng().standard_normal((20_000, 4)), jit(FilterRLS.run)
    return lambda: run(FilterRLS(4, mu=0.99, w="zeros"), x @ [2, 0.1, -4, 0.5], x)


def cellpylib(jit):
    import cellpylib as cpl

    evolve = jit(cpl.evolve)
    return lambda: evolve(cpl.init_simple(200), 100, lambda cells, *_: cpl.nks_rule(cells, 30))


def fastdtw(jit):
    walks = _rng().standard_normal((2, 3000)).cumsum(1)
    warp = jit(importlib.import_module("fastdtw.fastdtw").fastdtw)
    return lambda: warp(*walks)


def rainflow(jit):
    import rainflow

    series, count = _rng().standard_normal(200_000), jit(rainflow.count_cycles)
    return lambda: count(series)


def perlin_noise(jit):
    from perlin_noise import PerlinNoise

    noise = jit(PerlinNoise.noise)

    def run():
        field = PerlinNoise(octaves=4, seed=1)
        return [noise(field, [i / 60, j / 60]) for i in range(60) for j in range(60)]

    return run


def pylev(jit):
    import pylev

    a, b = ("".join(letters) for letters in _rng().choice(list("acgt"), (2, 600)))
    distance = jit(pylev.levenshtein)
    return lambda: distance(a, b)


def frechetdist(jit):
    import frechetdist

    curves, distance = _rng().standard_normal((2, 120, 2)).cumsum(1), jit(frechetdist.frdist)
    return lambda: distance(*curves)


def crccheck(jit):
    from crccheck.crc import Crc32

    data, process = _rng().bytes(50_000), jit(Crc32.process)
    return lambda: process(Crc32(), data).final()


def lttb(jit):
    import lttb

    series = np.stack([np.arange(50_000.0), _rng().standard_normal(50_000).cumsum()], 1)
    downsample = jit(lttb.downsample)
    return lambda: downsample(series, 2500)


def filterpy(jit):
    from filterpy.kalman import KalmanFilter

    readings, run = _rng().standard_normal((1500, 2)).cumsum(0), jit(KalmanFilter.batch_filter)

    def tracked():
        tracker = KalmanFilter(4, 2)
        tracker.x, tracker.F, tracker.H = np.zeros(4), np.eye(4) + np.eye(4, k=2), np.eye(2, 4)
        return run(tracker, readings)

    return tracked


def ahrs(jit):
    from ahrs.filters import Madgwick

    turning, pull = _rng().standard_normal((2, 1500, 3)) / 10
    return jit(lambda: Madgwick(gyr=turning, acc=pull + [0, 0, 9.8]).Q)


def sdeint(jit):
    import sdeint

    drift, spread = np.array([[-0.5, -2.0], [2.0, -1.0]]), np.diag([0.5, 0.5])
    solve, times = jit(sdeint.itoEuler), np.linspace(0, 10, 50_001)
    return lambda: solve(
        lambda x, t: drift.dot(x), lambda x, t: spread, np.ones(2), times, None, _rng()
    )


def tmm(jit):
    import tmm

    layers, solve = ([1, 2.2, 3.3 + 0.3j, 1], [np.inf, 100, 300, np.inf]), jit(tmm.coh_tmm)
    return lambda: [solve("s", *layers, 0.3, length)["R"] for length in np.linspace(400, 800, 2000)]


def pykalman(jit):
    from pykalman import KalmanFilter

    track, smooth = _rng().standard_normal((1500, 2)).cumsum(0), jit(KalmanFilter.smooth)
    return lambda: smooth(KalmanFilter(n_dim_obs=2, n_dim_state=2), track)


def emcee(jit):
    import emcee

    start, sample = _rng().standard_normal((32, 5)), jit(emcee.EnsembleSampler.run_mcmc)

    def run():
        np.random.seed(0)
        sampler = emcee.EnsembleSampler(32, 5, lambda x: -0.5 * np.sum(x**2))
        sample(sampler, start, 500)
        return sampler.get_chain()

    return run


def minisom(jit):
    from minisom import MiniSom

    data, train = _rng().random((500, 20)), jit(MiniSom.train)

    def run():
        train(som := MiniSom(30, 30, 20, sigma=3, random_seed=0), data, 2000)
        return som.get_weights()

    return run


def pyswarms(jit):
    quiet = mock.patch.object(logging.config, "dictConfig")  # It would write a log file here.
    with quiet:
        from pyswarms.single import GlobalBestPSO
        from pyswarms.utils.functions.single_obj import sphere
    optimize = jit(GlobalBestPSO.optimize)

    def run():
        np.random.seed(0)
        with quiet:
            swarm = GlobalBestPSO(500, 50, {"c1": 0.5, "c2": 0.3, "w": 0.9})
        return optimize(swarm, sphere, 300, verbose=False)

    return run


def lightpipes(jit):
    import LightPipes

    field = LightPipes.CircAperture(LightPipes.Begin(0.02, 1e-6, 768), 0.004)
    propagate = jit(LightPipes.Forvard)
    return lambda: propagate(field, 1.0).field


def colour_science(jit):
    import colour

    picture, model = 10 + 80 * _rng().random((700, 700, 3)), jit(colour.XYZ_to_CIECAM02)
    return lambda: tuple(vars(model(picture, np.array([95.05, 100, 108.88]), 318.31, 20)).values())


def skyfield(jit):
    from skyfield import nutationlib

    dates, nutation = 2451545.0 + np.arange(5000), jit(nutationlib.iau2000a)
    return lambda: nutation(dates)


def pybaselines(jit):
    from pybaselines import smooth

    spectrum, snip = _rng().standard_normal(200_000).cumsum(), jit(smooth.snip)
    return lambda: snip(spectrum, 40)[0]


KINDS = {
    "elements and short rows": [
        textdistance,
        eqsig,
        padasip,
        cellpylib,
        fastdtw,
        rainflow,
        perlin_noise,
        pylev,
        frechetdist,
        crccheck,
        lttb,
    ],
    "small matrices and callbacks": [sdeint, tmm, pykalman, emcee, filterpy, ahrs],
    "arrays behind objects": [minisom, pyswarms, lightpipes, colour_science, skyfield, pybaselines],
}
DRIVERS = {driver.__name__: driver for drivers in KINDS.values() for driver in drivers}

# These are kept aside from tuning, to show whether a gain is general.
HELD_OUT = "pylev", "frechetdist", "crccheck", "lttb", "filterpy", "ahrs"
HELD_OUT += "padasip", "rainflow", "pykalman", "emcee", "pyswarms", "skyfield"
