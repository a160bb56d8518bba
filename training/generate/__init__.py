"""Synthetic traffic lights and signs, for the values and conditions that real sets lack."""
