"""The frames that a report keeps, however long the drive is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from attr_perception.evaluation.tally import FORGET_AFTER_FRAMES, MOST_TRACKS
from attr_perception.evaluation.truth import Mistake
from attr_perception.objects import Image, ObjectAttributes
from attr_perception.outputs.thumbnails import crop_jpeg, frame_jpeg

MOST_FRAMES, MOST_MISTAKES, MOST_OBJECTS = 120, 24, 150

Shown = dict[str, Any]
"""A frame as the page's viewer takes it."""


@dataclass
class _Track:
    length: int = 0
    last_frame: int = 0


class Gallery:
    """Evenly spaced frames, one for each of the longest tracks, and those of the worst mistakes."""

    def __init__(self, expected_frames: int) -> None:
        self._spaced: list[Shown] = []
        self._stride = expected_frames // MOST_FRAMES + 1
        self._live: dict[int, _Track] = {}
        self._of_tracks: dict[int, tuple[_Track, Shown]] = {}
        self._mistakes: dict[tuple[int, str], tuple[dict[str, Any], Shown]] = {}

    def add(
        self,
        number: int,
        seconds: float,
        objects: Sequence[ObjectAttributes],
        mistakes: Sequence[Mistake],
        rgb: Callable[[], Image | None],
    ) -> None:
        """`rgb` is called only for a frame that is kept."""
        shown = cache(lambda: _shown(number, seconds, objects, rgb()))
        if number % self._stride == 0:
            self._spaced.append(shown())
        if len(self._spaced) > MOST_FRAMES:
            self._spaced, self._stride = self._spaced[::2], 2 * self._stride
        self._follow(number, objects, shown)
        for mistake in mistakes:
            # The most confident ones, and one for each object and attribute.
            key = rival = (mistake.true_track or -number, mistake.attribute)
            if key not in self._mistakes and len(self._mistakes) == MOST_MISTAKES:
                rival = min(self._mistakes, key=lambda each: self._mistakes[each][0]["confidence"])
            if rival not in self._mistakes or self._mistakes[rival][0]["confidence"] < mistake.confidence:
                self._mistakes.pop(rival, None)
                self._mistakes[key] = (
                    mistake._asdict() | {"frame": number, "jpeg": crop_jpeg(rgb(), mistake.box)},
                    shown(),
                )

    def frames(self) -> list[Shown]:
        kept = [*self._spaced, *(shown for _, shown in (*self._of_tracks.values(), *self._mistakes.values()))]
        return [shown for _, shown in sorted({shown["number"]: shown for shown in kept}.items())]

    def mistakes(self) -> list[dict[str, Any]]:
        return sorted((mistake for mistake, _ in self._mistakes.values()), key=lambda mistake: -mistake["confidence"])

    def _follow(self, number: int, objects: Sequence[ObjectAttributes], shown: Callable[[], Shown]) -> None:
        """A track gets its frame when it becomes one of the longest."""
        shortest = None
        for track_id in (entry.track_id for entry in objects if entry.track_id):
            track = self._live.setdefault(track_id, _Track())
            track.length, track.last_frame = track.length + 1, number
            if track_id in self._of_tracks:
                continue
            if len(self._of_tracks) == MOST_TRACKS:
                shortest = shortest or min(self._of_tracks, key=lambda each: self._of_tracks[each][0].length)
                # The margin keeps a crowd of equals from displacing each other in every frame.
                if track.length <= self._of_tracks[shortest][0].length + 1:
                    continue
                del self._of_tracks[shortest]
            self._of_tracks[track_id], shortest = (track, shown()), None
        if number % FORGET_AFTER_FRAMES == 0:
            self._live = {
                key: each for key, each in self._live.items() if each.last_frame > number - FORGET_AFTER_FRAMES
            }


def _shown(number: int, seconds: float, objects: Sequence[ObjectAttributes], rgb: Image | None) -> Shown:
    entries = [
        {
            "track": entry.track_id,
            "category": entry.category or entry.label[:60],
            "box": [round(edge, 1) for edge in entry.box],
            "values": {name: [each.value, round(each.confidence, 2)] for name, each in entry.attributes.items()},
        }
        for entry in sorted(objects, key=lambda entry: not entry.track_id)[:MOST_OBJECTS]
    ]
    extent = [max((entry.box[edge] for entry in objects), default=1) for edge in (2, 3)]
    size, jpeg = (extent, None) if rgb is None else (rgb.shape[1::-1], frame_jpeg(rgb))
    return {"number": number, "seconds": round(seconds, 2), "size": size, "jpeg": jpeg, "objects": entries}
