"""Cheap measures of how an object appears in a frame: how well it can be seen, and how much it has changed."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.objects import Image, Instance
from attr_perception.tracking.silhouettes import GRID, cell_centres

_LEAST_SIDE = 3
_LEAST_CONTRAST = 5
_CLEAR_SIZE = 96
_WHOLE_FILL = 0.7
_CUT_QUALITY = 0.5

# One unit of change.
_SIZE_STEP, _ASPECT_STEP, _FILL_STEP, _COLOUR_STEP = 0.45, 0.3, 0.24, 60
_COLOUR_JUMP = 70


class View(NamedTuple):
    """An object's size, shape and mean colour in one frame."""

    log_size: float
    log_aspect: float
    fill: float
    """The share of the box that the mask covers."""
    red: float
    green: float
    blue: float

    def change_from(self, other: "View") -> float:
        """At 1, the object looks different enough to be inferred twice as soon."""
        return max(
            abs(self.log_size - other.log_size) / _SIZE_STEP,
            abs(self.log_aspect - other.log_aspect) / _ASPECT_STEP,
            abs(self.fill - other.fill) / _FILL_STEP,
            self._colour_distance(other) / _COLOUR_STEP,
        )

    def breaks_with(self, previous: "View") -> bool:
        """Whether this may be another object than the one in the track's previous frame."""
        return self._colour_distance(previous) > _COLOUR_JUMP

    def _colour_distance(self, other: "View") -> float:
        return max(abs(self.red - other.red), abs(self.green - other.green), abs(self.blue - other.blue))


def views_of(rgb: Image, boxes: NDArray[np.float64], silhouettes: NDArray[np.float32]) -> list[View]:
    if not len(boxes):
        return []
    log_width, log_height = np.log(boxes[:, 2:] - boxes[:, :2]).T
    covered = silhouettes.sum(1)
    colours = (silhouettes[:, None] @ _cell_pixels(rgb, boxes))[:, 0] / covered[:, None]
    columns = np.column_stack(((log_width + log_height) / 2, log_width - log_height, covered / GRID**2, colours))
    return list(map(View._make, columns.tolist()))


def quality(rgb: Image, instance: Instance, view: View) -> float:
    """The weight of a look among others of its track: near, unhidden and inside the frame counts most."""
    x0, y0, x1, y1 = instance.box
    is_cut = x0 < 1 or y0 < 1 or x1 > rgb.shape[1] - 1 or y1 > rgb.shape[0] - 1
    nearness = min(math.exp(view.log_size) / _CLEAR_SIZE, 1)
    return nearness * min(view.fill / _WHOLE_FILL, 1) ** 2 * (_CUT_QUALITY if is_cut else 1)


def visible_size(rgb: Image, instance: Instance) -> float:
    """The square root of its pixels; 0 for a sliver, or in a featureless part of the picture."""
    x0, y0, x1, y1 = instance.box
    width, height = x1 - x0, y1 - y0
    if min(width, height) < _LEAST_SIDE:
        return 0.0
    # The surroundings count, so that a plain object on a plain background has contrast.
    rows = slice(max(int(y0 - height / 8) - 1, 0), int(y1 + height / 8) + 2, int(height / 24) + 1)
    columns = slice(max(int(x0 - width / 8) - 1, 0), int(x1 + width / 8) + 2, int(width / 24) + 1)
    if cv2.meanStdDev(rgb[rows, columns])[1].max() < _LEAST_CONTRAST:
        return 0.0
    pixels = (0 if instance.mask is None else int(np.count_nonzero(instance.mask))) or width * height
    return math.sqrt(pixels)


class Stillness:
    """How long the picture has been exactly the same, on a grid over the frame and a finer one over each object."""

    def __init__(self) -> None:
        self._since = 0.0
        self._grid = b""
        self._boxes = np.empty((0, 4))
        self._cells = b""

    def update(self, rgb: Image, boxes: NDArray[np.float64], stamp: float) -> float:
        grid = rgb[:: rgb.shape[0] // 24 + 1, :: rgb.shape[1] // 24 + 1].tobytes()
        if grid != self._grid:
            self._since, self._grid, self._boxes, self._cells = stamp, grid, boxes[:0], b""
            return 0.0
        if _cell_pixels(rgb, self._boxes).tobytes() != self._cells:
            self._since = stamp
        self._boxes, self._cells = boxes, _cell_pixels(rgb, boxes).tobytes()
        return stamp - self._since


def _cell_pixels(rgb: Image, boxes: NDArray[np.float64]) -> Image:
    """[N, GRID * GRID, 3]"""
    points = cell_centres(boxes).astype(np.intp)
    rows, columns = points[:, 1, :, None], points[:, 0, None, :]
    cells = rgb.reshape(-1, 3).take(rows * rgb.shape[1] + columns, 0) if rgb.flags.c_contiguous else rgb[rows, columns]
    return cells.reshape(-1, GRID * GRID, 3)
