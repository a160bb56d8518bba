"""What every standard output provides."""

from collections.abc import Callable
from typing import Any, NamedTuple

from attr_perception.objects import ObjectAttributes, Result
from attr_perception.taxonomy import Taxonomy

ClassOf = Callable[[str], Any]
"""Gives the class of a message type: one whose fields have defaults, and which has the type's constants."""


class StandardOutput(NamedTuple):
    """`build` takes the result, the image's header, the model's taxonomy and a ClassOf."""

    type: str
    build: Callable[[Result, Any, Taxonomy, ClassOf], Any]


def distinct(result: Result) -> list[ObjectAttributes]:
    """Without the doubles, and the detections that were too weak for a track."""
    return [entry for entry in result.objects if entry.track_id or not entry.category]
