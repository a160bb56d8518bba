"""The error that users see."""


class InputError(ValueError):
    """A file, message, setting or argument cannot be used. The text names the place and the cause."""
