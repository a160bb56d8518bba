"""Picture files and their bytes as pixels, and 16-bit pixels as 8-bit ones."""

import io
from collections import deque
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image as PillowImage

from attr_perception.errors import InputError
from attr_perception.objects import MAX_IMAGE_SIDE, Image

MAX_PIXELS = 64_000_000
_JPEG_END = b"\xff\xd9"
AS_STORED = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
"""One channel or three, of 8 or 16 bits."""
DEPTHS = (10, 12, 14, 16)
_SETTLING_FRAMES, _RECENT_FRAMES = 3, 20
_MOST_HOT_SHARE = 0.01


class BitDepth:
    """How many low bits a stream's sensor fills, which no message says.

    It is `bits` if given, or else the most that its frames have needed, so that dark stays dark. What only one or two
    frames needed is forgotten again, since they may have been damaged.
    """

    def __init__(self, bits: int = 0) -> None:
        self._given = bits
        self._settled = DEPTHS[0]
        self._recent: deque[int] = deque(maxlen=_RECENT_FRAMES)

    def eight_bits(self, pixels: NDArray[Any], is_mosaic: bool = False) -> Image:
        if pixels.itemsize == 1:
            return pixels
        if pixels.ndim == 3 and pixels.strides[2] < 0:
            return self.eight_bits(pixels[..., ::-1])[..., ::-1]
        bits = self._given or self._follow(pixels, is_mosaic)
        return np.asarray(np.minimum(pixels >> (bits - 8), 255), np.uint8)

    def _follow(self, pixels: NDArray[Any], is_mosaic: bool) -> int:
        self._recent.append(
            next(bits for bits in DEPTHS if bits >= self._settled and _fits(pixels, bits, 2 if is_mosaic else 1))
        )
        if len(self._recent) >= _SETTLING_FRAMES:
            self._settled = max(self._settled, sorted(self._recent)[-_SETTLING_FRAMES])
        return max(self._recent)


def _fits(pixels: NDArray[Any], bits: int, period: int) -> bool:
    """Hot pixels and lines do not count, but a lamp of 3 x 3 pixels does. `period` is that of the colour filter."""
    if bits == DEPTHS[-1] or pixels.max() < 1 << bits:
        return True
    over = pixels >= 1 << bits
    if np.count_nonzero(over) > _MOST_HOT_SHARE * over.size:
        return False
    planes = (over[row::period, column::period] for row in range(period) for column in range(period))
    kernel = np.ones((3, 3), np.uint8)
    return not any(cv2.erode(plane.astype(np.uint8), kernel, borderValue=(0,) * 4).any() for plane in planes)


def decompress(data: NDArray[np.uint8], flags: int, source: str) -> NDArray[Any]:
    damaged = f"the {len(data)} bytes of {source} are not a whole JPEG, PNG, TIFF, WebP, BMP or PPM picture"
    stream = io.BytesIO(data.data)
    try:
        # The header alone, so that an oversized picture is refused before it takes memory.
        picture = PillowImage.open(stream, formats=("JPEG", "PNG", "TIFF", "WEBP", "BMP", "PPM"))
    except (OSError, ValueError) as error:
        raise InputError(damaged) from error
    except PillowImage.DecompressionBombError as error:
        raise InputError(f"{source} is past the limit of {MAX_PIXELS // 1_000_000} megapixels") from error
    require_size(*picture.size, source)
    # OpenCV 4 makes up the rest of a JPEG that was cut short.
    if picture.format == "JPEG" and stream.getvalue().rfind(_JPEG_END, stream.tell()) < 0:
        raise InputError(damaged)
    pixels = cv2.imdecode(data, flags)
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(damaged)
    return pixels


def require_size(width: int, height: int, source: str = "an image") -> None:
    if not (0 < width <= MAX_IMAGE_SIDE and 0 < height <= MAX_IMAGE_SIDE and width * height <= MAX_PIXELS):
        raise InputError(
            f"{source} is {width} x {height}: empty, or past the limit of {MAX_IMAGE_SIDE} pixels a side "
            f"and {MAX_PIXELS // 1_000_000} megapixels"
        )


def read_image(path: Path) -> Image:
    """RGB pixels. A rotation in the file's EXIF data is applied."""
    if not path.is_file():
        raise InputError(f"{path}: no such image")
    pixels = BitDepth().eight_bits(decompress(np.fromfile(path, np.uint8), AS_STORED, str(path)))
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB if pixels.ndim == 2 else cv2.COLOR_BGR2RGB), np.uint8)
