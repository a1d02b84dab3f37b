"""NumPy programs that were written with no thought of topi. Each has `inputs(rng)` and `run`."""

SOLVERS = "burgers_1d heat_2d_small heat_2d wave_3d maxwell_2d shallow_water cavity".split()
OTHER_ARRAY_PROGRAMS = (
    "ocean_mixing seawater attention_block mandelbrot n_bodies radial_profile shortest_paths "
    "rank_one_updates small_windows k_means earthquakes"
).split()
BEYOND_HELP = ["power_iteration", "curve_fit"]
LOOPS = (
    "gauss_seidel tridiagonal lu cholesky gram_schmidt sparse_rows edit_distance knapsack checksum "
    "sieve metropolis pendulum pair_forces kalman escape_time queens"
).split()
