"""Camera topics that hold a video stream, as raw images."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from attr_perception.errors import InputError
from attr_perception.pictures import require_size
from attr_perception.stamps import NS, header_ns

VIDEO_TYPES = ("foxglove_msgs/msg/CompressedVideo", "ffmpeg_image_transport_msgs/msg/FFMPEGPacket")
_CODECS = {"264": "h264", "265": "hevc", "hevc": "hevc"}


def codec_of(message: Any) -> str | None:
    """None for a message that is a picture of its own."""
    name = message.encoding if hasattr(message, "pts") else getattr(message, "format", "")
    return next((codec for mark, codec in _CODECS.items() if mark in name.lower()), None)


class VideoStream:
    """Decodes one topic's packets, which must all be given, in the order of recording."""

    def __init__(self, codec: str) -> None:
        import av

        self._av, self._frame_id = av, ""
        self._decoder: Any = av.CodecContext.create(codec, "r")

    def images(self, message: Any = None) -> Iterator[Any]:
        """Those that this packet completes; without one, those still held back."""
        packet = None
        if message is not None:
            header = getattr(message, "header", None) or SimpleNamespace(
                stamp=message.timestamp, frame_id=message.frame_id
            )
            packet, self._frame_id = self._av.Packet(bytes(message.data)), header.frame_id
            packet.pts = header_ns(SimpleNamespace(header=header))
        try:
            frames = self._decoder.decode(packet)
        except self._av.FFmpegError as error:
            raise InputError("a video packet is damaged, or comes before the first key frame") from error
        for frame in frames:
            require_size(frame.width, frame.height)
            sec, nanosec = divmod(frame.pts or 0, NS)
            header = SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=self._frame_id)
            layout = {"height": frame.height, "width": frame.width, "step": 3 * frame.width, "is_bigendian": 0}
            data = np.ascontiguousarray(frame.to_ndarray(format="rgb24")).ravel()
            yield SimpleNamespace(header=header, encoding="rgb8", data=data, **layout)
