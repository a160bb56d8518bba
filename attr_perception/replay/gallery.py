"""The few pictures that a report keeps, however long the bag is."""

import base64
from collections.abc import Callable, Iterable
from typing import Any

import cv2

from attr_perception.evaluation.truth import Mistake
from attr_perception.objects import Image

MOST_FRAMES, MOST_MISTAKES = 12, 24
_FRAME_SIDE, _CROP_SIDE = 1920, 160


class Gallery:
    """Evenly spaced frames and the worst mistakes."""

    def __init__(self, expected_frames: int) -> None:
        self.frames: list[dict[str, Any]] = []
        self._stride = max(1, expected_frames // (3 * MOST_FRAMES))
        self._mistakes: dict[tuple[int, str], dict[str, Any]] = {}

    def wants_frame(self, number: int, has_objects: bool) -> bool:
        """The first frame is kept, and evenly spaced ones with objects."""
        return not self.frames or (has_objects and number - self.frames[-1]["frame"] >= self._stride)

    def add_frame(self, number: int, picture: Image) -> None:
        self.frames.append({"frame": number, "jpeg": _jpeg(picture, min(_FRAME_SIDE, max(picture.shape)))})
        if len(self.frames) > MOST_FRAMES:
            self.frames, self._stride = self.frames[::2], 2 * self._stride

    def add_mistakes(self, number: int, mistakes: Iterable[Mistake], rgb: Callable[[], Image | None]) -> None:
        """Keeps the most confident ones, and one for each object and attribute."""
        for mistake in mistakes:
            key = rival = (mistake.true_track or -number, mistake.attribute)
            if key not in self._mistakes and len(self._mistakes) == MOST_MISTAKES:
                rival = min(self._mistakes, key=lambda each: self._mistakes[each]["confidence"])
            if rival not in self._mistakes or self._mistakes[rival]["confidence"] < mistake.confidence:
                self._mistakes.pop(rival, None)
                self._mistakes[key] = mistake._asdict() | {"frame": number, "jpeg": _crop(rgb(), mistake)}

    def mistakes(self) -> list[dict[str, Any]]:
        return sorted(self._mistakes.values(), key=lambda mistake: -mistake["confidence"])


def _crop(rgb: Image | None, mistake: Mistake) -> str | None:
    if rgb is None:
        return None
    x0, y0, x1, y1 = map(round, mistake.box)
    margin = max(x1 - x0, y1 - y0) // 5 + 4
    left, top = max(x0 - margin, 0), max(y0 - margin, 0)
    crop = rgb[top : max(y1 + margin, 0), left : max(x1 + margin, 0)].copy()
    if not crop.size:
        return None
    cv2.rectangle(crop, (x0 - left, y0 - top), (x1 - left, y1 - top), (255, 0, 255), max(crop.shape) // _CROP_SIDE + 1)
    return _jpeg(crop, _CROP_SIDE)


def _jpeg(rgb: Image, side: int) -> str:
    scale = side / max(rgb.shape[:2])
    size = (max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1))
    bgr = cv2.cvtColor(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    return base64.b64encode(cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()).decode()
