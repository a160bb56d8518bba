"""The release. package.xml has the same number."""

__version__ = "0.2.0"
