"""Annotated pictures and clips: one file for each format, all giving records."""
