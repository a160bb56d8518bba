"""16-bit pixels as 8-bit ones. Sensors of 10, 12 and 14 bits fill only the low bits, and no message says so."""

from collections import deque
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.objects import Image

DEPTHS = (10, 12, 14, 16)
_SETTLING_FRAMES, _RECENT_FRAMES = 3, 20
_MOST_HOT_SHARE = 0.01


class BitDepth:
    """That of one stream: `bits` if given, or else the most that its frames have needed, so that dark stays dark.

    What only one or two frames needed is forgotten again, since they may have been damaged.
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
