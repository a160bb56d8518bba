"""Video files and folders of pictures, as frames."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from attr_perception.bags.reader import holds_storage, natural_order
from attr_perception.errors import InputError
from attr_perception.inputs.drops import DropLog
from attr_perception.inputs.intake import DecodedFrame
from attr_perception.pictures import read_image, require_size
from attr_perception.stamps import NS

DEFAULT_HZ = 10.0
# Playlists and the like would have FFmpeg open other files and addresses.
_CONTAINERS = "mov,mp4,m4a,3gp,3g2,mj2,matroska,webm,avi,mpegts,mpeg,flv,asf,ogg,h264,hevc"
_VIDEOS = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".flv", ".wmv", ".ogv"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".h264", ".h265", ".hevc"),
)
_PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm")
_HEADER = SimpleNamespace(frame_id="camera")


class Footage(ABC):
    """Frames without objects. `count` may be an estimate, and `damage` grows as they are read."""

    kind: str
    count: int
    rate_hz: float

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damage: list[str] = []

    @abstractmethod
    def frames(self, drops: DropLog) -> Iterator[DecodedFrame]: ...


def footage_at(path: Path, pictures_hz: float | None) -> Footage | None:
    """None for what may be a bag."""
    if path.is_file() and path.suffix.lower() in _VIDEOS:
        return VideoFile(path)
    if not path.is_dir() or holds_storage(path):
        return None
    # Hidden files are such as the "._" twins that macOS leaves on a memory card.
    files = [file for file in path.iterdir() if not file.name.startswith(".")]
    if pictures := [file for file in files if file.suffix.lower() in _PICTURES]:
        return Pictures(path, sorted(pictures, key=natural_order), pictures_hz or DEFAULT_HZ)
    if any(file.suffix.lower() in _VIDEOS for file in files):
        raise InputError(f"{path} is a folder of videos; give the videos themselves, with --detect")
    return None


class Pictures(Footage):
    """In the natural order of their names, at a steady rate."""

    kind = "a folder of pictures"

    def __init__(self, path: Path, files: list[Path], rate_hz: float) -> None:
        super().__init__(path)
        self._files, self.count, self.rate_hz = files, len(files), rate_hz

    def frames(self, drops: DropLog) -> Iterator[DecodedFrame]:
        for number, file in enumerate(self._files):
            stamp_ns = round(number * NS / self.rate_hz)
            try:
                yield DecodedFrame(stamp_ns, _HEADER, read_image(file), [])
            except InputError as error:
                drops.add("bad image", stamp_ns, str(error))


class VideoFile(Footage):
    """With its own time stamps, and turned as a player would show it."""

    kind = "a video"

    def __init__(self, path: Path) -> None:
        import av

        super().__init__(path)
        self._av = av
        with ExitStack() as stack:
            container, stream = self._open(stack)
            self.rate_hz = min(max(float(stream.average_rate or stream.guessed_rate or DEFAULT_HZ), 1), 240)
            self.count = stream.frames or round((container.duration or 0) / av.time_base * self.rate_hz)

    def _open(self, stack: ExitStack) -> tuple[Any, Any]:
        try:
            file = stack.enter_context(self.path.open("rb"))
            container = stack.enter_context(
                self._av.open(file, "r", container_options={"format_whitelist": _CONTAINERS})
            )
        except self._av.FFmpegError as error:
            raise InputError(f"{self.path}: not a video that can be read; was its recording cut off?") from error
        if not container.streams.video:
            raise InputError(f"{self.path}: has no video stream")
        stream: Any = container.streams.best("video")
        decoder = stream.codec_context
        if decoder is None:
            raise InputError(f"{self.path}: its video codec is unknown")
        require_size(decoder.width, decoder.height, str(self.path))
        decoder.thread_type = "AUTO"
        return container, stream

    def frames(self, drops: DropLog) -> Iterator[DecodedFrame]:
        with ExitStack() as stack:
            for number, frame in enumerate(self._decoded(*self._open(stack))):
                seconds = number / self.rate_hz if frame.pts is None else frame.pts * frame.time_base
                rgb = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                yield DecodedFrame(round(seconds * NS), _HEADER, np.ascontiguousarray(rgb), [])

    def _decoded(self, container: Any, stream: Any) -> Iterator[Any]:
        is_damaged = False
        try:
            for packet in container.demux(stream):
                try:
                    yield from packet.decode()
                    is_damaged |= packet.is_corrupt
                except self._av.FFmpegError:
                    is_damaged = True
        except self._av.FFmpegError:
            is_damaged = True
        self.damage[:] = [f"{self.path.name} is damaged; what could be decoded was read"] * is_damaged
