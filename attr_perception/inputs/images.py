"""Pixels of sensor_msgs/Image and CompressedImage messages."""

import io
import re
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image as PillowImage

from attr_perception.errors import InputError
from attr_perception.objects import Image
from attr_perception.validation import MAX_IMAGE_SIDE

IMAGE_TYPE, COMPRESSED_TYPE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
MAX_PIXELS = 64_000_000
_JPEG_END = b"\xff\xd9"

# ROS names a Bayer pattern by its first row and OpenCV by its second.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_TO_RGB: dict[str, tuple[int, int | None]] = {
    **{f"{name}{bits}": (3, None) for name in ("rgb", "bgr") for bits in (8, 16)},
    **{f"rgba{bits}": (4, cv2.COLOR_RGBA2RGB) for bits in (8, 16)},
    **{f"bgra{bits}": (4, cv2.COLOR_BGRA2RGB) for bits in (8, 16)},
    **{f"mono{bits}": (1, cv2.COLOR_GRAY2RGB) for bits in (8, 16)},
    **{f"bayer_{name}{bits}": (1, code) for name, code in _BAYER.items() for bits in (8, 16)},
    **dict.fromkeys(("yuv422", "uyvy"), (2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, cv2.COLOR_YUV2RGB_YUY2)),
    "8uc1": (1, cv2.COLOR_GRAY2RGB),
}


def decode_camera(message: Any) -> Image:
    """RGB pixels. For rgb8 and bgr8 they are a view of the message, not a copy."""
    if is_compressed(message):
        return _compressed_camera(message)
    encoding = message.encoding.lower()
    if encoding not in _TO_RGB:
        raise InputError(
            f"encoding '{message.encoding}' does not name a camera's colours; use rgb8, bgr8, rgba8, bgra8, mono8, "
            "mono16, bayer_*, yuv422 or yuv422_yuy2"
        )
    channels, conversion = _TO_RGB[encoding]
    pixels = _eight_bits(view_pixels(message))
    if channels == 2 and message.width % 2:
        raise InputError(f"a {encoding} image needs an even width, not {message.width}")
    if conversion is not None:
        return np.asarray(cv2.cvtColor(pixels, conversion), np.uint8)
    return pixels[..., ::-1] if encoding.startswith("bgr") else pixels


def decode_ids(message: Any) -> tuple[NDArray[Any], str]:
    """An id image's untouched values, and their encoding."""
    if not is_compressed(message):
        return view_pixels(message), message.encoding.lower()
    if bytes(message.data[:4]) != b"\x89PNG":
        raise InputError(f"an id image may be compressed as PNG only, not as '{message.format}', which changes ids")
    pixels = _decompress(message, cv2.IMREAD_UNCHANGED)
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
    name = encoding.lower()
    if name in _TO_RGB:
        return np.dtype(np.uint16 if name.endswith("16") else np.uint8), _TO_RGB[name][0]
    if generic := re.fullmatch(r"(8|16|32)([us])c([1-4]?)", name):
        bits, sign, channels = generic.groups()
        return np.dtype(f"{'u' if sign == 'u' else ''}int{bits}"), int(channels or 1)
    raise InputError(f"encoding '{encoding}' is not one of the integer encodings that can be read")


def _eight_bits(pixels: NDArray[Any]) -> Image:
    if pixels.itemsize == 1:
        return pixels
    # 10, 12 and 14-bit sensors fill only the low bits.
    brightest = int(pixels.max())
    bits = next(bits for bits in (10, 12, 14, 16) if brightest < 1 << bits)
    return np.asarray(pixels >> (bits - 8), np.uint8)


def _compressed_camera(message: Any) -> Image:
    """image_transport's `format` reads "rgb8; jpeg compressed bgr8": the camera's encoding, then the encoder's."""
    pixels = _eight_bits(_decompress(message, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION))
    mosaic = re.fullmatch(r"bayer_(\w{4})\d+;(?!.*compressed (bgr|rgb)).*", message.format)
    if mosaic and mosaic[1] in _BAYER:
        return np.asarray(cv2.cvtColor(pixels[..., 0], _BAYER[mosaic[1]]), np.uint8)
    return pixels if "compressed rgb" in message.format else pixels[..., ::-1]


def _decompress(message: Any, flags: int) -> NDArray[Any]:
    return decompress(np.frombuffer(message.data, np.uint8), flags, f"a '{message.format}' image")


def decompress(data: NDArray[np.uint8], flags: int, source: str) -> NDArray[Any]:
    damaged = f"the {len(data)} bytes of {source} are not a whole JPEG, PNG, TIFF, WebP, BMP or PPM picture"
    stream = io.BytesIO(data.data)
    try:
        # The header alone, so that an oversized picture is refused before it takes memory.
        picture = PillowImage.open(stream, formats=("JPEG", "PNG", "TIFF", "WEBP", "BMP", "PPM"))
    except (OSError, ValueError, PillowImage.DecompressionBombError) as error:
        raise InputError(damaged) from error
    require_size(*picture.size)
    # OpenCV 4 makes up the rest of a JPEG that was cut short.
    if picture.format == "JPEG" and stream.getvalue().rfind(_JPEG_END, stream.tell()) < 0:
        raise InputError(damaged)
    pixels = cv2.imdecode(data, flags)
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(damaged)
    return pixels


def require_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_IMAGE_SIDE and 0 < height <= MAX_IMAGE_SIDE and width * height <= MAX_PIXELS):
        raise InputError(
            f"an image of {width} x {height} is empty or past the limit of {MAX_IMAGE_SIDE} pixels a side "
            f"and {MAX_PIXELS // 1_000_000} megapixels"
        )
