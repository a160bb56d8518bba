"""Follows an object that must never be taken for its neighbour, such as a light, by template matching.

Its lamps may change, and the next one may look the same, so it is found by its surroundings. Doubt loses it.
"""

import cv2
import numpy as np

from attr_perception.objects import Image
from attr_perception.tracking.motion import Floats, centres, sides
from attr_perception.tracking.picture import GreyPicture

# In pixels of the cut-outs, in which the object's short side is at most _SHORT_SIDE.
_SHORT_SIDE, _LONG_SIDE = 8, 32
_SURROUNDINGS, _REACH, _RIM, _SLACK = 16, 26, 2, 4

_LEAST_LIKENESS, _UNCHANGED = 0.4, 0.75
_RIVAL_RATIO, _RIVAL_MARGIN = 1.3, 0.03
"""Any other place must be this many times as unlike, and this much more."""


def pin(before: GreyPicture, after: GreyPicture, box: Floats, expected: Floats) -> Floats | None:
    """The box in `after`, or None if it cannot be told where the object is."""
    step = max(sides(box).min() / _SHORT_SIDE, sides(box).max() / _LONG_SIDE, 1)
    next_step = step * np.sqrt(sides(expected).prod() / sides(box).prod())
    width, height = np.maximum(sides(box) / step, 1).round().astype(int).tolist()

    def cut(picture: GreyPicture, centre: Floats, scale: float, margin: int) -> Image:
        return picture.cut(centre[0], centre[1], scale, (width + 2 * margin, height + 2 * margin))

    surroundings = cut(before, centres(box), step, _SURROUNDINGS)
    likeness = _likeness(cut(after, centres(expected), next_step, _SURROUNDINGS + _REACH), surroundings)
    offset, best = _peak(likeness)
    if best < _LEAST_LIKENESS or 1 - _rival(likeness, offset) < _RIVAL_RATIO * (1 - best) + _RIVAL_MARGIN:
        return None
    # What is behind it moves differently.
    nearby = cut(after, centres(expected) + offset * next_step, next_step, _RIM + _SLACK)
    refinement, own = _peak(_likeness(nearby, cut(before, centres(box), step, _RIM)))
    if own >= _UNCHANGED and np.abs(refinement).max() < _SLACK:
        return np.asarray(expected + np.tile(offset + refinement, 2) * next_step)
    # A change of looks is believed only in the place expected. In the dark, the next lamp of the housing is the match.
    across, along = np.abs(offset if width <= height else offset[::-1])
    if across > min(width, height) / 2 or along > max(width, height) * 0.8:
        return None
    return expected if along > min(width, height) / 2 else np.asarray(expected + np.tile(offset, 2) * next_step)


def _likeness(region: Image, template: Image) -> Floats:
    scores = cv2.matchTemplate(region, template, cv2.TM_CCOEFF_NORMED)
    # OpenCV finds a blank template everywhere.
    return np.asarray(scores if np.ptp(template) else scores * 0)


def _peak(likeness: Floats) -> tuple[Floats, float]:
    """Its offset from the middle, to a part of a pixel, and its height."""
    _, best, _, (x, y) = cv2.minMaxLoc(likeness)
    place = np.array([x, y], float)
    for axis, line in enumerate((likeness[y, max(x - 1, 0) : x + 2], likeness[max(y - 1, 0) : y + 2, x])):
        if len(line) == 3 and (bend := 2 * line[1] - line[0] - line[2]) > 0:
            place[axis] += (line[2] - line[0]) / (2 * bend)
    return place - (len(likeness) - 1) / 2, best


def _rival(likeness: Floats, offset: Floats) -> float:
    """The highest other peak."""
    peaks = np.where(likeness >= cv2.dilate(likeness, np.ones((3, 3))), likeness, -1)
    x, y = (offset + _REACH).round().astype(int).tolist()
    peaks[max(y - _SLACK + 1, 0) : y + _SLACK, max(x - _SLACK + 1, 0) : x + _SLACK] = -1
    return float(peaks.max())
