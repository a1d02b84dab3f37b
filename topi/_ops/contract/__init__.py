"""Convolution and correlation: sums of products of weights with a window of the data."""
