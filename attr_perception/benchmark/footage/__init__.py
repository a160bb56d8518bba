"""Benchmarks of the way from footage to a verdict and a better model."""
