"""NumPy programs that were written with no thought of topi. Each has `inputs(rng)` and `run`."""

SOLVERS = "burgers_1d heat_2d_small heat_2d wave_3d maxwell_2d shallow_water cavity".split()
OTHER_ARRAY_PROGRAMS = (
    "ocean_mixing seawater attention_block mandelbrot n_bodies radial_profile shortest_paths "
    "rank_one_updates small_windows k_means earthquakes"
).split()
BEYOND_HELP = (
    "edit_distance gauss_seidel pendulum queens cholesky sparse_rows power_iteration curve_fit"
).split()
