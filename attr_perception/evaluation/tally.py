"""What can be said of results without ground truth: flips, the share of `unknown`, and each track's history."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from attr_perception.evaluation.scoring import share
from attr_perception.objects import UNKNOWN, ObjectAttributes, Result
from attr_perception.scale import Scale
from attr_perception.taxonomy import Taxonomy

MOST_TRACKS, MOST_SPANS = 100, 300
FORGET_AFTER_FRAMES = 600


@dataclass
class _Track:
    track_id: int
    category: str
    first_frame: int
    last_frame: int
    frames: int = 0
    flips: int = 0
    known: dict[str, str] = field(default_factory=dict)
    spans: dict[str, list[list[Any]]] = field(default_factory=dict)
    """By attribute: first frame, last frame, value."""

    def summary(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "known"}


class Tally:
    """Counts results. A flip is a change of value along a track; `unknown` in between does not count.

    A number flips when it jumps by more than its tolerance.
    """

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        self.frames = self.objects = self.tracks = 0
        self.published: Counter[str] = Counter()
        """By `category.attribute`."""
        self._unknown: Counter[str] = Counter()
        self._flips: Counter[str] = Counter()
        self._live: dict[tuple[int, str], _Track] = {}
        self._ended: list[_Track] = []

    def add(self, result: Result) -> None:
        self.objects += len(result.objects)
        for entry in result.objects:
            for name, attribute in entry.attributes.items():
                self.published[f"{entry.category}.{name}"] += 1
                self._unknown[f"{entry.category}.{name}"] += attribute.value == UNKNOWN
            if entry.track_id:
                self._follow(entry)
        self.frames += 1
        if self.frames % FORGET_AFTER_FRAMES == 0:
            gone = [key for key, track in self._live.items() if track.last_frame < self.frames - FORGET_AFTER_FRAMES]
            self._ended = _longest([*self._ended, *map(self._live.pop, gone)])

    def summary(self) -> dict[str, Any]:
        return {
            "frames": self.frames,
            "objects": self.objects,
            "tracks": self.tracks,
            "flips_per_track": share(self._flips.total(), self.tracks),
            "unknown_share": share(self._unknown.total(), self.published.total()),
            "attributes": {
                key: {"count": count, "unknown_share": self._unknown[key] / count, "flips": self._flips[key]}
                for key, count in sorted(self.published.items())
            },
        }

    def timelines(self) -> list[dict[str, Any]]:
        """Of the longest tracks, in order of appearance."""
        tracks = _longest([*self._ended, *self._live.values()])
        return [track.summary() for track in sorted(tracks, key=lambda track: (track.first_frame, track.track_id))]

    def _follow(self, entry: ObjectAttributes) -> None:
        frame, key = self.frames, (entry.track_id, entry.category)
        if key not in self._live:
            self._live[key] = _Track(*key, frame, frame)
            self.tracks += 1
        track = self._live[key]
        track.last_frame, track.frames = frame, track.frames + 1
        for name, attribute in entry.attributes.items():
            value, scale = attribute.value, self._taxonomy.scale_of(entry.category, name)
            if value != UNKNOWN:
                has_flipped = differ(track.known.get(name, value), value, scale)
                track.flips += has_flipped
                self._flips[f"{entry.category}.{name}"] += has_flipped
                track.known[name] = value
            spans = track.spans.setdefault(name, [])
            if spans and spans[-1][1] == frame - 1 and not differ(spans[-1][2], value, scale):
                spans[-1][1] = frame
            elif len(spans) < MOST_SPANS:
                spans.append([frame, frame, value])


def differ(first: str, second: str, scale: Scale | None) -> bool:
    """Numbers differ only by more than their tolerance."""
    if (
        scale
        and first != second
        and (one := scale.parse(first)) is not None
        and (other := scale.parse(second)) is not None
    ):
        return bool(abs(scale.difference(one, other)) > scale.tolerance)
    return first != second


def _longest(tracks: list[_Track]) -> list[_Track]:
    return heapq.nlargest(MOST_TRACKS, tracks, key=lambda track: track.frames)
