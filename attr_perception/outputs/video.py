"""Video files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from attr_perception.errors import InputError
from attr_perception.objects import Image

_CODECS = {".mp4": "mp4v", ".avi": "MJPG", ".webm": "VP80"}


@contextmanager
def video_writer(path: Path, rate_hz: float) -> Iterator[Callable[[Image], None]]:
    """Yields a function that appends an RGB frame. Later frames are scaled to the size of the first."""
    if path.suffix.lower() not in _CODECS:
        raise InputError(f"{path}: a video's name must end in {', '.join(_CODECS)}")
    writer = cv2.VideoWriter()
    size = (0, 0)

    def write(rgb: Image) -> None:
        nonlocal size
        if not writer.isOpened():
            size = (rgb.shape[1] + rgb.shape[1] % 2, rgb.shape[0] + rgb.shape[0] % 2)
            codec = cv2.VideoWriter.fourcc(*_CODECS[path.suffix.lower()])
            if not writer.open(str(path), codec, round(rate_hz, 2), size):
                raise InputError(f"{path}: OpenCV cannot write this video")
        bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
        writer.write(bgr if bgr.shape[1::-1] == size else cv2.resize(bgr, size, interpolation=cv2.INTER_NEAREST))

    try:
        yield write
    finally:
        writer.release()
