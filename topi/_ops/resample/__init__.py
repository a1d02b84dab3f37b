"""The resample engine: a separable resize, and a sampler of points."""
