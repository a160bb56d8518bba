"""Pixels of sensor_msgs/Image and CompressedImage messages."""

import re
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.errors import InputError
from attr_perception.pictures import decompress, require_size

IMAGE_TYPE, COMPRESSED_TYPE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"

_CHANNELS = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "mono": 1, "bayer": 1}
_PACKED_YUV = ("yuv422", "uyvy", "yuv422_yuy2", "yuyv")


def decode_ids(message: Any) -> tuple[NDArray[Any], str]:
    """An id image's untouched values, and their encoding."""
    if not is_compressed(message):
        return view_pixels(message), message.encoding.lower()
    if bytes(message.data[:4]) != b"\x89PNG":
        raise InputError(f"an id image may be compressed as PNG only, not as '{message.format}', which changes ids")
    pixels = decompress(np.frombuffer(message.data, np.uint8), cv2.IMREAD_UNCHANGED, f"a '{message.format}' image")
    return pixels, ("mono" if pixels.ndim == 2 else "bgra"[: pixels.shape[2]]) + str(8 * pixels.itemsize)


def is_compressed(message: Any) -> bool:
    return hasattr(message, "format")


def view_pixels(message: Any) -> NDArray[Any]:
    """[height, width] or [height, width, channels], in this machine's byte order."""
    number, channels = _layout(message.encoding)
    height, width, step = message.height, message.width, message.step
    require_size(width, height)
    data = np.frombuffer(message.data, np.uint8)
    row = width * channels * number.itemsize
    if step < row or len(data) != height * step:
        raise InputError(
            f"a {width} x {height} {message.encoding} image with step {step} needs a step of at least {row} "
            f"and step x height bytes, but has {len(data)}"
        )
    stored = number.newbyteorder(">" if message.is_bigendian else "<")
    pixels = np.ndarray((height, width, channels), stored, data, 0, (step, channels * number.itemsize, number.itemsize))
    pixels = np.require(pixels, number, "A")
    return pixels[..., 0] if channels == 1 else pixels


def _layout(encoding: str) -> tuple[np.dtype[Any], int]:
    name = encoding.strip().lower()
    if name in _PACKED_YUV:
        return np.dtype(np.uint8), 2
    if named := re.fullmatch(r"(rgba?|bgra?|mono|bayer)(?:_[rgb]{4})?(8|16)", name):
        return np.dtype(f"uint{named[2]}"), _CHANNELS[named[1]]
    if generic := re.fullmatch(r"(8|16|32)([us])c([1-4]?)", name):
        bits, sign, channels = generic.groups()
        return np.dtype(f"{'u' if sign == 'u' else ''}int{bits}"), int(channels or 1)
    raise InputError(f"encoding '{encoding}' is not one of the integer encodings that can be read")
