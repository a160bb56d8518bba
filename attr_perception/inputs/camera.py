"""A camera's messages as RGB pictures."""

import re
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.errors import InputError
from attr_perception.inputs.images import is_compressed, view_pixels
from attr_perception.objects import Image
from attr_perception.pictures import AS_STORED, BitDepth, decompress, require_size

CHANNEL_ORDERS = ("auto", "rgb", "bgr")
# ROS names a Bayer pattern by its first row and OpenCV by its second.
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2RGB,
    "bayer_bggr": cv2.COLOR_BayerRG2RGB,
    "bayer_gbrg": cv2.COLOR_BayerGR2RGB,
    "bayer_grbg": cv2.COLOR_BayerGB2RGB,
}
_PACKED_YUV = {
    **dict.fromkeys(("yuv422", "uyvy"), cv2.COLOR_YUV2RGB_UYVY),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), cv2.COLOR_YUV2RGB_YUY2),
}
_PLANAR_YUV = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
_NAMED = re.compile(r"(rgba?|bgra?|mono|bayer_(rggb|bggr|gbrg|grbg))(8|16)|8uc1")
_UNNAMED_ORDER = re.compile(r"(8|16)uc[34]")


class Camera:
    """Decodes one stream. `channel_order` and `bit_depth` are those of InputSettings."""

    def __init__(self, channel_order: str = "auto", bit_depth: int = 0) -> None:
        self._order, self._bits = channel_order, bit_depth
        self._depth = BitDepth(bit_depth)
        self._layout: tuple[Any, ...] = ()

    def decode(self, message: Any) -> Image:
        """For rgb8 and bgr8 the pixels are a view of the message, not a copy."""
        if is_compressed(message):
            return self._decompress(message)
        encoding = message.encoding.strip().lower()
        if encoding in _PLANAR_YUV:
            return self._in_order(cv2.cvtColor(_planes(message), _PLANAR_YUV[encoding]), "rgb")
        if not (encoding in _PACKED_YUV or _NAMED.fullmatch(encoding) or _UNNAMED_ORDER.fullmatch(encoding)):
            raise InputError(
                f"encoding '{message.encoding}' does not name a camera's colours; use rgb8, bgr8, rgba8, bgra8, mono8, "
                "mono16, bayer_*, yuv422, yuv422_yuy2, nv12 or nv21"
            )
        if encoding not in _PACKED_YUV:
            return self._convert(view_pixels(message), encoding)
        if message.width % 2:
            raise InputError(f"a {encoding} image needs an even width, not {message.width}")
        return self._in_order(cv2.cvtColor(view_pixels(message), _PACKED_YUV[encoding]), "rgb")

    def _decompress(self, message: Any) -> Image:
        """image_transport's `format` is the camera's encoding, the codec, and what it converted the pixels to, if it
        did: "rgb8; jpeg compressed bgr8", "rgb8; tiff compressed ". Other publishers imitate it, and always write
        a colour picture in its true colours."""
        data = np.frombuffer(message.data, np.uint8)
        pixels = decompress(data, AS_STORED | cv2.IMREAD_IGNORE_ORIENTATION, f"a '{message.format}' image")
        encoding, _, rest = (part.strip() for part in message.format.lower().partition(";"))
        is_unconverted = not re.search("mono|rgb|bgr", rest)
        if pixels.ndim == 2:
            return self._convert(pixels, encoding if is_unconverted else "mono")
        if (rest == "tiff compressed" and encoding.startswith("rgb")) or (
            rest in ("tiff compressed", "png compressed") and _UNNAMED_ORDER.fullmatch(encoding)
        ):
            return self._convert(pixels, encoding)
        return self._convert(pixels[..., ::-1], "rgb")

    def _convert(self, pixels: NDArray[Any], encoding: str) -> Image:
        if self._order == "auto" and _UNNAMED_ORDER.fullmatch(encoding):
            raise InputError(f"encoding {encoding.upper()} does not say which channel is red; set channel_order")
        if self._layout != (layout := (encoding, pixels.shape)):
            self._layout, self._depth = layout, BitDepth(self._bits)
        mosaic = _BAYER.get(encoding.rstrip("816"))
        if pixels.shape[2:] == (4,):
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
        pixels = self._depth.eight_bits(pixels, is_mosaic=mosaic is not None)
        if pixels.ndim == 2:
            return self._in_order(cv2.cvtColor(pixels, mosaic or cv2.COLOR_GRAY2RGB), "rgb")
        return self._in_order(pixels, encoding[:3])

    def _in_order(self, pixels: NDArray[Any], stated: str) -> Image:
        return pixels[..., ::-1] if (stated if self._order == "auto" else self._order) == "bgr" else pixels


def _planes(message: Any) -> Image:
    """The rows of brightness, and half as many of colour. Publishers disagree on what `height` and `step` count."""
    data = np.frombuffer(message.data, np.uint8)
    width, height, step = message.width, message.height, message.step
    require_size(width, height)
    if 2 * len(data) == 3 * width * height:
        step = width
    rows = len(data) // max(step, 1)
    if width % 2 or step < width or rows % 3 or rows * step != len(data) or height not in (rows, rows * 2 // 3):
        raise InputError(
            f"a {width} x {height} {message.encoding} image with step {message.step} needs even sides "
            f"and 1.5 x step x height bytes, but has {len(data)}"
        )
    return data.reshape(rows, step)[:, :width]
