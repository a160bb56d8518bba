"""Identities over time, from geometry alone."""
