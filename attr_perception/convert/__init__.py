"""Labelled clips from public datasets, and bags made from them."""
