"""Flat shapes in a 3D street (x right, y up, z ahead, in metres), painted as a camera on a car sees them."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Colour = Sequence[float]
Points = NDArray[np.float64]

EYE = np.array([0.0, 1.7, 0.0])
HORIZON = 0.54
_SUBPIXEL_BITS = 4


class Canvas:
    """`ids` is a Cityscapes-style id image that is painted along with the picture."""

    def __init__(self, rgb: NDArray[np.uint8], ids: NDArray[np.uint16]) -> None:
        self.rgb, self.ids = rgb, ids
        self.height, self.width = ids.shape
        self.focal = 0.85 * self.width

    def project(self, points: ArrayLike) -> Points:
        x, y, z = (np.asarray(points) - EYE).T
        scale = self.focal / np.maximum(z, 0.5)
        return np.stack([self.width / 2 + x * scale, HORIZON * self.height - y * scale], -1)

    def fill(self, points: ArrayLike, colour: Colour, object_id: int = 0) -> None:
        outline = [np.round(self.project(points) * (1 << _SUBPIXEL_BITS)).astype(np.int32)]
        cv2.fillPoly(self.rgb, outline, [float(part) for part in colour], cv2.LINE_AA, _SUBPIXEL_BITS)
        if object_id:
            cv2.fillPoly(self.ids, outline, [object_id], cv2.LINE_8, _SUBPIXEL_BITS)

    def ground(self, x0: float, x1: float, z0: float, z1: float, colour: Colour, y: float = 0) -> None:
        self.fill([(x0, y, z0), (x1, y, z0), (x1, y, z1), (x0, y, z1)], colour)

    def front(self, x0: float, x1: float, y0: float, y1: float, z: float, colour: Colour, object_id: int = 0) -> None:
        self.fill([(x0, y0, z), (x1, y0, z), (x1, y1, z), (x0, y1, z)], colour, object_id)

    def flank(self, z0: float, z1: float, y0: float, y1: float, x: float, colour: Colour) -> None:
        self.fill([(x, y0, z0), (x, y0, z1), (x, y1, z1), (x, y1, z0)], colour)

    def disc(self, x: float, y: float, z: float, radius: float, colour: Colour, object_id: int = 0) -> None:
        self.fill(np.insert(arc(x, y, radius, radius), 2, z, axis=1), colour, object_id)


def arc(x: float, y: float, radius_x: float, radius_y: float, start: float = 0, stop: float = 360) -> Points:
    angles = np.radians(np.linspace(start, stop, 28))
    return np.stack([x + radius_x * np.cos(angles), y + radius_y * np.sin(angles)], -1)


def shade(colour: Colour, light: float, haze: float = 0) -> Colour:
    return np.clip((1 - haze) * light * np.asarray(colour) + haze * np.array([205, 218, 232]), 0, 255).tolist()
