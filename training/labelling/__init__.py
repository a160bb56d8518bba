"""Soft labels from a teacher."""
