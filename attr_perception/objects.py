"""What goes into the pipeline and what comes out."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from attr_perception.stamps import NS

UNKNOWN = "unknown"
ONE_OF = "|"
"""In ground truth, it separates values of which any is right."""
CARRIED = -1
"""The `instance_id` of an object in a frame without a mask."""
MAX_IMAGE_SIDE, MAX_OBJECTS = 16_384, 2_000

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1 in pixels of the camera image; x1 and y1 lie just past the last pixel."""
Image = NDArray[np.uint8]
Mask = NDArray[np.bool_]


@dataclass(slots=True, eq=False)
class Instance:
    """One object as the segmenter saw it. `mask` has the size of the box; without one the box is the mask."""

    label: str
    box: Box
    mask: Mask | None = None
    instance_id: int = 0
    segmenter_track_id: str | None = None
    score: float = 1.0


def masked_instance(label: str, mask: Mask, score: float, origin: tuple[int, int] = (0, 0)) -> Instance | None:
    """From a mask of any size whose first pixel lies at `origin`. None if it is empty."""
    rows, columns = np.flatnonzero(mask.any(1)).tolist(), np.flatnonzero(mask.any(0)).tolist()
    if not rows:
        return None
    (left, top), (x0, y0, x1, y1) = origin, (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1)
    return Instance(label, (left + x0, top + y0, left + x1, top + y1), mask[y0:y1, x0:x1], score=score)


class Viewpoint(NamedTuple):
    """A camera at one moment."""

    intrinsics: NDArray[np.float64]
    """3 x 3"""
    pose: NDArray[np.float64]
    """4 x 4, from the optical frame to a fixed one, in metres."""


@dataclass(frozen=True, slots=True)
class Attribute:
    """One published value. `stamp` is the time, in seconds, of the newest frame that the value rests on."""

    value: str
    confidence: float
    stamp: float


@dataclass(slots=True)
class ObjectAttributes:
    """One object's result. `category` is empty where the label maps to none. `track_id` counts from 1; 0 is none."""

    track_id: int
    instance_id: int
    category: str
    box: Box
    attributes: dict[str, Attribute] = field(default_factory=dict)
    label: str = field(default="", compare=False)
    score: float = field(default=1.0, compare=False)
    """These two are the detector's own. /attributes does not hold them."""


def turned_box(x: float, y: float, width: float, height: float, angle: float) -> Box:
    """The upright box around one with this centre and size that is turned by `angle` radians."""
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    half_width, half_height = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return x - half_width, y - half_height, x + half_width, y + half_height


class Result(NamedTuple):
    """The objects of one frame that has a ROS stamp."""

    stamp_ns: int
    objects: list[ObjectAttributes]
    origin_ns: int
    """The attributes' stamps are seconds from here: seconds from 1970 would lose the nanoseconds."""

    def attribute_ns(self, attribute: Attribute) -> int:
        return self.origin_ns + round(attribute.stamp * NS)
