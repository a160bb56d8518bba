"""Bags in; results, scores and a report out."""
