"""Scores on still pictures and on video."""
