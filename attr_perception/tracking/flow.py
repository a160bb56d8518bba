"""Follows boxes from one picture to the next by optical flow (Lucas-Kanade, checked forwards and backwards).

Each object is cut out at one size, so the cost depends on the number of objects and not on the camera's resolution.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.objects import Image
from attr_perception.tracking.motion import Floats, centres, sides
from attr_perception.tracking.picture import GreyPicture
from attr_perception.tracking.silhouettes import GRID, cell_centres

POINTS = 16
_TILE, _OBJECT = 68, 36
_TILES_AT_ONCE = 256
# OpenCV is twice as fast on widths that are multiples of 8. It skips a level that is no wider than the window.
_WINDOW, _LEVELS = (16, 9), 2
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05)
_MOST_RETURN_ERROR = 1.0
_LEAST_POINTS = 3
_MOST_GROWTH = 1.08
_PAIRS = np.triu_indices(POINTS, 1)
_FROM_THE_MIDDLE = np.abs(np.indices((GRID, GRID)) - (GRID - 1) / 2).max(0).ravel()


def cells_to_follow(silhouettes: NDArray[np.float32]) -> NDArray[np.intp]:
    """[N, POINTS]: cells spread over each mask, away from the box's rim where there are enough."""
    chosen = np.empty((len(silhouettes), POINTS), np.intp)
    for row, covered in enumerate(silhouettes > 0):
        inner = np.flatnonzero(covered & (_FROM_THE_MIDDLE < GRID / 2 - 1))
        cells = inner if len(inner) >= POINTS else np.flatnonzero(covered)
        chosen[row] = cells[(np.arange(POINTS) * len(cells)) // POINTS]
    return chosen


def follow(
    before: GreyPicture, after: GreyPicture, boxes: Floats, expected: Floats, cells: NDArray[np.intp]
) -> tuple[Floats, NDArray[np.bool_]]:
    """The boxes in `after`, and whether the pixels bear each out. One that they do not stays where it is `expected`."""
    found, is_found = expected.copy(), np.zeros(len(boxes), bool)
    for start in range(0, len(boxes), _TILES_AT_ONCE):
        rows = slice(start, start + _TILES_AT_ONCE)
        found[rows], is_found[rows] = _follow(before, after, boxes[rows], expected[rows], cells[rows])
    return found, is_found


def _follow(
    before: GreyPicture, after: GreyPicture, boxes: Floats, expected: Floats, cells: NDArray[np.intp]
) -> tuple[Floats, NDArray[np.bool_]]:
    steps = np.maximum(sides(boxes).max(1) / _OBJECT, 0.7)
    next_steps = steps * np.sqrt(sides(expected).prod(1) / sides(boxes).prod(1))
    first, second = _tiles(before, boxes, steps), _tiles(after, expected, next_steps)
    grid, rows = cell_centres(boxes), np.arange(len(boxes))[:, None]
    places = np.stack((grid[rows, 0, cells % GRID], grid[rows, 1, cells // GRID]), 2)
    starts = (places - centres(boxes)[:, None]) / steps[:, None, None]
    middles = np.column_stack((np.zeros(len(boxes)), rows[:, 0] * _TILE))[:, None] + (_TILE - 1) / 2
    ends, is_good = _flow(first, second, starts + middles)
    ends = ends - middles

    one, other = _PAIRS
    spans = [np.hypot(*(points[:, one] - points[:, other]).transpose(2, 0, 1)) for points in (starts, ends)]
    is_span = is_good[:, one] & is_good[:, other] & (spans[0] > 0.25 * spans[0].max(1, keepdims=True))
    growth = np.where(is_span.any(1), _median(spans[1] / spans[0].clip(1e-6), is_span), 1)
    growth = growth.clip(1 / _MOST_GROWTH, _MOST_GROWTH)
    shifts = ends - growth[:, None, None] * starts
    shift = np.column_stack([_median(shifts[..., axis], is_good) for axis in range(2)])

    is_found = is_good.sum(1) >= _LEAST_POINTS
    centre = centres(expected) + shift * next_steps[:, None]
    half = sides(boxes) * (growth * next_steps / steps / 2)[:, None]
    return np.where(is_found[:, None], np.hstack((centre - half, centre + half)), expected), is_found


def _tiles(picture: GreyPicture, boxes: Floats, steps: Floats) -> Image:
    places = zip(centres(boxes).tolist(), steps.tolist(), strict=True)
    return np.vstack([picture.cut(x, y, step, (_TILE, _TILE)) for (x, y), step in places])


def _flow(first: Image, second: Image, points: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    def track(source: Image, target: Image, starts: NDArray[np.float32]) -> tuple[NDArray[np.float32], Floats]:
        ends, status, _ = cv2.calcOpticalFlowPyrLK(
            source, target, starts, starts.copy(), winSize=_WINDOW, maxLevel=_LEVELS, criteria=_STOP
        )
        return np.asarray(ends, np.float32), np.asarray(status[:, 0], float)

    starts = points.reshape(-1, 2).astype(np.float32)
    ends, went = track(first, second, starts)
    returns, came = track(second, first, ends)
    is_good = (went * came > 0) & (np.abs(returns - starts).max(1) < _MOST_RETURN_ERROR)
    is_good &= np.abs(ends - starts).max(1) < _TILE / 3
    return np.nan_to_num(ends).reshape(points.shape).astype(float), is_good.reshape(points.shape[:2])


def _median(values: Floats, counts: NDArray[np.bool_]) -> Floats:
    """Of those in each row that count; 0 where none does."""
    ordered, count = np.sort(np.where(counts, values, np.inf), 1), counts.sum(1)
    return np.where(count > 0, ordered[np.arange(len(values)), np.maximum(count - 1, 0) // 2], 0)
