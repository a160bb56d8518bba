"""Carries the objects of the newest mask through the pictures that came after it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from attr_perception.tracking.flow import POINTS, cells_to_follow, follow
from attr_perception.tracking.motion import Floats, areas, centres, sides
from attr_perception.tracking.overlap import overlaps
from attr_perception.tracking.picture import GreyPicture
from attr_perception.tracking.pinning import pin
from attr_perception.tracking.silhouettes import GRID

MAX_UNSEEN_S = 0.35
"""For so long an object that the pixels do not bear out goes on by its motion."""
MAX_PICTURES = 64
_LEAST_INSIDE = 0.05
_VELOCITY_MEMORY_S = 0.06
_MOST_GROWTH = 1.5
_SAME_PIXELS = 0.6
"""The overlap from which a corrected box moves as the one that it replaces did."""
_ALL_OVER = cells_to_follow(np.ones((1, GRID**2), np.float32))

_CARRIED = np.dtype(
    [
        ("id", np.int64),
        ("box", float, 4),  # it may reach beyond the frame
        ("start", float, 4),  # its box in the picture before
        ("velocity", float, 4),
        ("cells", np.intp, POINTS),
        ("is_pinned", bool),
        ("unseen_s", float),
    ]
)
_NONE = np.empty(0, _CARRIED)


class Carried(NamedTuple):
    """Where a track is in a picture that has no mask."""

    track_id: int
    box: tuple[float, float, float, float]
    is_certain: bool
    """Whether the pixels bear it out."""


@dataclass(frozen=True)
class _Stage:
    stamp: float
    picture: GreyPicture | None
    objects: NDArray[np.void]


class Carrier:
    """It keeps the pictures since the newest mask, so that a late mask can be carried through them."""

    def __init__(self, height: int, width: int, most_s: float) -> None:
        self._frame, self._most_s = np.array([width, height, width, height], float), most_s
        self._stages: list[_Stage] = []
        self._mask_stamp = -np.inf

    def advance(self, picture: GreyPicture, stamp: float) -> list[Carried]:
        """To a picture that is newer than all before it."""
        last = self._stages[-1] if self._stages else _Stage(stamp, picture, _NONE)
        kept = [stage for stage in self._stages[1 - MAX_PICTURES :] if stamp - stage.stamp <= self._most_s]
        self._stages = [*kept, self._step(last, picture, stamp)]
        return self._inside(self._stages[-1])

    def picture_at(self, stamp: float) -> GreyPicture | None:
        return next((stage.picture for stage in self._stages if stage.stamp == stamp), None)

    def expected(self, picture: GreyPicture, stamp: float) -> list[Carried]:
        """Where the objects of the last mask are in the picture of the next."""
        earlier = [stage for stage in self._stages if stage.stamp <= stamp]
        if not earlier:
            return []
        stage = earlier[-1] if earlier[-1].stamp == stamp else self._step(earlier[-1], picture, stamp)
        self._stages = [stage, *self._stages[len(earlier) :]]
        return self._inside(stage)

    def anchor(
        self,
        picture: GreyPicture | None,
        stamp: float,
        ids: list[int],
        boxes: Floats,
        velocities: Floats,
        silhouettes: NDArray[np.float32],
        pinned: list[bool],
    ) -> None:
        """Starts again from a mask. The `pinned` are followed with most care; `velocities` are the tracker's.

        Without its picture, the objects go to the next by their motion alone.
        """
        objects = np.zeros(len(ids), _CARRIED)
        objects["id"], objects["box"], objects["velocity"], objects["is_pinned"] = ids, boxes, velocities, pinned
        objects["cells"] = cells_to_follow(silhouettes) if picture else _ALL_OVER
        later = [stage for stage in self._stages if stage.stamp > stamp]
        for known in (stage.objects for stage in self._stages if stage.stamp == stamp and picture):
            seen = known[known["unseen_s"] == 0]
            _, rows, others = np.intersect1d(objects["id"], seen["id"], return_indices=True)
            objects["velocity"][rows] = seen["velocity"][others]
        self._stages, self._mask_stamp = [_Stage(stamp, picture, objects)], stamp
        for stage in later:
            self._stages.append(self._step(self._stages[-1], stage.picture, stage.stamp, stage.objects))

    def _step(
        self, last: _Stage, picture: GreyPicture | None, stamp: float, followed: NDArray[np.void] = _NONE
    ) -> _Stage:
        """`followed` are what an earlier step between the same two pictures gave."""
        objects, seconds = last.objects.copy(), stamp - last.stamp
        if not len(objects) or stamp - self._mask_stamp > self._most_s:
            return _Stage(stamp, picture, objects[:0])
        boxes, is_found = last.objects["box"], np.zeros(len(objects), bool)
        found = _moved(boxes, objects["velocity"] * seconds)
        if last.picture and picture:
            free = ~objects["is_pinned"]
            if len(guides := followed[(followed["unseen_s"] == 0) & ~followed["is_pinned"]]):
                likeness = overlaps(boxes, guides["start"])
                is_found = free & (likeness.max(1) >= _SAME_PIXELS)
                guides = guides[likeness[is_found].argmax(1)]
                found[is_found] = _moved_alike(boxes[is_found], guides["start"], guides["box"])
            rows = np.flatnonzero(free & ~is_found)
            found[rows], is_found[rows] = follow(
                last.picture, picture, boxes[rows], found[rows], objects["cells"][rows]
            )
            # Found again, it might be its neighbour.
            for row in np.flatnonzero(~free & (objects["unseen_s"] == 0)):
                if (box := pin(last.picture, picture, boxes[row], found[row])) is not None:
                    found[row], is_found[row] = box, True
        trust = seconds / (seconds + _VELOCITY_MEMORY_S)
        objects["velocity"] += trust * ((found - boxes) / seconds - objects["velocity"])
        objects["start"], objects["box"] = boxes, found
        objects["unseen_s"] = np.where(is_found, 0, objects["unseen_s"] + seconds)
        is_inside = (areas(found.clip(0, self._frame)) >= _LEAST_INSIDE * areas(found))[:, 0]
        return _Stage(stamp, picture, objects[is_inside & (objects["unseen_s"] <= MAX_UNSEEN_S)])

    def _inside(self, stage: _Stage) -> list[Carried]:
        objects = stage.objects
        boxes, certain = objects["box"].clip(0, self._frame).tolist(), (objects["unseen_s"] == 0).tolist()
        return list(map(Carried, objects["id"].tolist(), map(tuple, boxes), certain))


def _moved(boxes: Floats, shifts: Floats) -> Floats:
    """Each keeps its shape: an edge's own speed is mostly that of something passing in front."""
    growth = np.sqrt((sides(boxes + shifts) / sides(boxes)).clip(1 / _MOST_GROWTH, _MOST_GROWTH).prod(1, keepdims=True))
    centre, half = centres(boxes + shifts), np.maximum(sides(boxes) * growth, 1) / 2
    return np.hstack((centre - half, centre + half))


def _moved_alike(boxes: Floats, starts: Floats, ends: Floats) -> Floats:
    growth = sides(ends) / sides(starts)
    shift = centres(ends) - growth * centres(starts)
    corners = boxes.reshape(-1, 2, 2) * growth[:, None]
    corners += shift[:, None]
    return corners.reshape(-1, 4)
