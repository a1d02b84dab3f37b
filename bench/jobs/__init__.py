"""Whole jobs, as each library's best users would write them. They follow `bench.peers`."""
