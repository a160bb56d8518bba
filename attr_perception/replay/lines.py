"""Results as JSON lines, and several such files read side by side."""

import heapq
import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from attr_perception.errors import blame
from attr_perception.objects import Attribute, ObjectAttributes, Result
from attr_perception.stamps import NS

Moment = tuple[int, int]
"""How often time had gone back, and the stamp."""


class Laps:
    """Tells a stream's frames apart, also where its stamps repeat."""

    def __init__(self) -> None:
        self._lap, self._last_ns = 0, -1

    def moment(self, stamp_ns: int) -> Moment:
        self._lap, self._last_ns = self._lap + (stamp_ns <= self._last_ns), stamp_ns
        return self._lap, stamp_ns


def line_of(result: Result) -> str:
    objects = [
        {
            "track_id": entry.track_id,
            "instance_id": entry.instance_id,
            "category": entry.category,
            "box": [round(edge, 2) for edge in entry.box],
            "attributes": {
                name: {"value": each.value, "confidence": round(each.confidence, 4)} | _stamp(result.attribute_ns(each))
                for name, each in entry.attributes.items()
            },
        }
        for entry in result.objects
    ]
    return json.dumps(_stamp(result.stamp_ns) | {"objects": objects}) + "\n"


def _stamp(stamp_ns: int) -> dict[str, Any]:
    return {"stamp": stamp_ns / NS, "stamp_ns": stamp_ns}


def read_lines(path: Path) -> Iterator[tuple[Moment, list[ObjectAttributes]]]:
    laps = Laps()
    with path.open("rb") as lines:
        for number, text in enumerate(lines, 1):
            with blame(f"{path}: line {number}"):
                if line := text.strip() and json.loads(text):
                    yield laps.moment(int(line["stamp_ns"])), list(map(_object, line["objects"]))


def _object(entry: Any) -> ObjectAttributes:
    attributes = {name: Attribute(each["value"], each["confidence"], 0) for name, each in entry["attributes"].items()}
    return ObjectAttributes(entry["track_id"], entry["instance_id"], entry["category"], tuple(entry["box"]), attributes)


def side_by_side(paths: Sequence[Path]) -> Iterator[tuple[Moment, list[list[ObjectAttributes]]]]:
    """For each frame that any file has, each file's objects; none where it lacks the frame."""

    def numbered(number: int) -> Iterator[tuple[Moment, int, list[ObjectAttributes]]]:
        return ((moment, number, objects) for moment, objects in read_lines(paths[number]))

    merged = heapq.merge(*map(numbered, range(len(paths))), key=itemgetter(0))
    for moment, lines in groupby(merged, itemgetter(0)):
        found = {number: objects for _, number, objects in lines}
        yield moment, [found.get(number, []) for number in range(len(paths))]
