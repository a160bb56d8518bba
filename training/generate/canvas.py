"""Flat drawing, in units with the origin at the middle of the canvas and y downwards."""

import math
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from attr_perception.training.generate.dice import Colour, Dice, Pixels

SHIFT = 4


class Canvas:
    """`pixels` is RGBA with premultiplied colour; `resolution` is pixels per unit."""

    def __init__(self, width: float = 2, height: float = 2, resolution: float = 48) -> None:
        self.width, self.height, self._resolution = width, height, resolution
        self.pixels = np.zeros((round(height * resolution), round(width * resolution), 4), np.uint8)
        self._middle = (np.array(self.pixels.shape[1::-1]) - 1) / 2

    def _fixed(self, points: Any) -> Pixels:
        return np.array((np.asarray(points) * self._resolution + self._middle) * (1 << SHIFT), np.int32)

    def polygon(self, points: Any, colour: Colour) -> None:
        cv2.fillPoly(self.pixels, [self._fixed(points)], (*colour, 255), cv2.LINE_AA, SHIFT)

    def line(self, points: Any, width: float, colour: Colour) -> None:
        thickness = max(round(width * self._resolution) - 1, 1)
        cv2.polylines(self.pixels, [self._fixed(points)], False, (*colour, 255), thickness, cv2.LINE_AA, SHIFT)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        reach = max(round((radius * self._resolution - 0.5) * (1 << SHIFT)), 1)
        cv2.circle(self.pixels, self._fixed((x, y)).tolist(), reach, (*colour, 255), -1, cv2.LINE_AA, SHIFT)

    def plate(self, x: float, y: float, width: float, height: float, colour: Colour, rounding: float = 0) -> None:
        corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * (width / 2 - rounding, height / 2 - rounding)
        quarters = np.stack([arc(rounding, start, start + 90, 4) for start in (0, 90, 180, 270)]) if rounding else 0
        self.polygon((corners[:, None] + quarters).reshape(-1, 2) + np.array([x, y]), colour)

    def arrow(self, path: Any, width: float, colour: Colour, chevron: bool = False) -> None:
        """The tip is the path's last point."""
        path = np.array(path, float)
        tip, along = path[-1].copy(), (path[-1] - path[-2]) / math.dist(path[-1], path[-2]) * width
        across = np.array([along[1], -along[0]])
        head = [tip - 2.2 * along + 1.8 * across, tip, tip - 2.2 * along - 1.8 * across]
        path[-1] -= 1.5 * along
        self.line(path, width, colour)
        if chevron:
            self.line(head, width * 0.8, colour)
        else:
            self.polygon(head, colour)

    def figure(self, x: float, y: float, height: float, stride: float, colour: Colour) -> None:
        self.disc(x, y - 0.4 * height, 0.1 * height, colour)
        self.line([(x, y - 0.2 * height), (x, y + 0.05 * height)], 0.2 * height, colour)
        for joint, end in ((-0.27, 0.05), (0, 0.47)):
            limbs = np.array([(-stride, end), (0, joint), (stride, end)]) * height + (x, y)
            self.line(limbs, 0.11 * height, colour)

    def vehicle(self, x: float, y: float, size: float, colour: Colour, cabin: float = 0.7) -> None:
        self.plate(x, y + 0.1 * size, size, 0.4 * size, colour)
        self.plate(x, y - 0.3 * cabin * size, (0.3 + 0.55 * cabin) * size, 0.6 * cabin * size, colour)
        for side in (-0.33, 0.33):
            self.disc(x + side * size, y + 0.35 * size, 0.13 * size, colour)

    def stamp(self, coverage: Pixels, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        """Stretch lettering over a rectangle that lies within the canvas."""
        left, top = np.maximum(self._fixed((x - width / 2, y - height / 2)) / (1 << SHIFT) + 1, 0).astype(int)
        rows, columns = max(round(height * self._resolution), 1), max(round(width * self._resolution), 1)
        window = self.pixels[top : top + rows, left : left + columns]
        alpha = cv2.resize(coverage, window.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)
        window[:] = window + (np.array((*colour, 255), np.float32) - window) * alpha

    def scribble(self, x: float, y: float, reach: float, colour: Colour, dice: Dice) -> None:
        """A stand-in for any pictogram."""
        for _ in range(dice.randint(1, 3)):
            points = dice.arrays.uniform(-reach, reach, (dice.randint(3, 6), 2)) + np.array([x, y])
            if dice.chance(0.5):
                self.polygon(points, colour)
            else:
                self.line(points[:4], reach * dice.uniform(0.2, 0.45), colour)


@dataclass
class Drawing:
    """An object's surface, its glow and its labels."""

    surface: Canvas
    glow: Canvas | None = None
    """Linear light that it gives off."""
    attributes: dict[str, str] = field(default_factory=dict)


def arc(radius: float, start: float, end: float, points: int = 8) -> Pixels:
    angles = np.radians(start + np.arange(points) * (end - start) / (points - 1))
    return np.array([np.cos(angles), np.sin(angles)]).T * radius


def regular(corners: int, radius: float, first: float) -> Pixels:
    return arc(radius, first, first + 360 - 360 / corners, corners)
