"""Every benchmark, and its harness."""
