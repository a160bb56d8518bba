"""The error that users see."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)
"""What Python raises when it walks a document that is not as its format says."""


class InputError(ValueError):
    """A file, message, setting or argument cannot be used. The text names the place and the cause."""


def reason(error: BaseException) -> str:
    """An error from reading a user's file, in words about that file."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return ": ".join(map(str, filter(None, (error.filename, error.strerror)))) or str(error)
    if isinstance(error, UnicodeError):
        return "it is not text"
    if isinstance(error, json.JSONDecodeError):
        fault = "is not valid" if error.doc[error.pos :].strip() else "is where it ends too soon"
        return f"line {error.lineno}, column {error.colno} {fault}" if error.doc.strip() else "it is empty"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, KeyError):
        return f"{error} is missing"
    if literal := re.search(r"(?:to float|with base 10): (.*)", str(error)):
        return f"{literal[1]:.60} is not a {'whole ' * ('base 10' in literal[0])}number"
    if field := re.search(r"(missing|unexpected) .*argument(?:s:|:)? ('.*')", str(error)):
        return f"{field[2]} is {field[1]}"
    return "an entry is missing or of the wrong kind (a list, an object, text or a number)"


@contextmanager
def blame(place: str) -> Iterator[None]:
    """What goes wrong inside is a fault of a user's document, at this place."""
    try:
        yield
    except MALFORMED as error:
        raise InputError(f"{place}: {reason(error)}") from error
