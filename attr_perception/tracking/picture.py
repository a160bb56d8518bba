"""A grey copy of a frame, from which any region can be cut at any scale."""

import math

import cv2
import numpy as np

from attr_perception.objects import Image


class GreyPicture:
    """It keeps halved copies as they are asked for, so that a large region is not aliased."""

    def __init__(self, rgb: Image) -> None:
        is_reversed = rgb.strides[2] < 0
        pixels, code = (rgb[..., ::-1], cv2.COLOR_BGR2GRAY) if is_reversed else (rgb, cv2.COLOR_RGB2GRAY)
        self._levels = [cv2.cvtColor(pixels, code)]

    def cut(self, x: float, y: float, step: float, size: tuple[int, int]) -> Image:
        """`size` is width and height, centred on (x, y), with `step` pixels of the frame to each of its own."""
        level = max(int(math.log2(step) + 0.3), 0)
        while len(self._levels) <= level and min(self._levels[-1].shape) > 3:
            self._levels.append(cv2.resize(self._levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        level = min(level, len(self._levels) - 1)
        x, y, step = (value / 2**level for value in (x, y, step))
        left, top = x - 0.5 - step * (size[0] - 1) / 2, y - 0.5 - step * (size[1] - 1) / 2
        matrix, flags = np.array([[step, 0, left], [0, step, top]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cut = cv2.warpAffine(self._levels[level], matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(cut, np.uint8)
