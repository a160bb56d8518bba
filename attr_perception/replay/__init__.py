"""Runs over a bag, and their results and report."""
