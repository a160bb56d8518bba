"""A drawn street, for the demo, benchmarks and tests."""
