"""Network inputs from a frame. Training and serving share this code."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.objects import Box, Image, Instance

SCENE_BOXES = 64
GEOMETRY_SIZE = 7

Inputs = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Preprocessing:
    """How a model wants its inputs cut."""

    crop_size: int
    """A crop's height."""
    margin: float
    """Surroundings on each side of the box, as a share of its size."""
    scene_size: int
    scene_max_age_s: float
    """How long scene features may be reused. 0: objects are read from them, so they must be this frame's."""
    aspect: float = 1
    """A crop's width over its height."""

    @property
    def crop_shape(self) -> tuple[int, int]:
        return self.crop_size, round(self.crop_size * self.aspect)


@dataclass(frozen=True, slots=True)
class Region:
    """The part of a frame that a box needs, and the box within it."""

    rgb: Image
    box: Box

    @classmethod
    def around(cls, box: Box, rgb: Image) -> "Region":
        x0, y0, x1, y1 = box
        left, top = max(math.floor(x0) - 1, 0), max(math.floor(y0) - 1, 0)
        return cls(rgb[top : math.ceil(y1) + 1, left : math.ceil(x1) + 1], (x0 - left, y0 - top, x1 - left, y1 - top))

    @classmethod
    def whole(cls, rgb: Image) -> "Region":
        return cls(rgb, (0, 0, rgb.shape[1], rgb.shape[0]))

    def oversampling(self, rows: int, columns: int) -> int:
        """Sampling at twice the size and averaging limits aliasing at a cost that does not grow with the box."""
        x0, y0, x1, y1 = self.box
        return 2 if x1 - x0 > 1.5 * columns or y1 - y0 > 1.5 * rows else 1

    def resampled(self, rows: int, columns: int) -> NDArray[Any]:
        """The box, stretched to this shape. What lies outside the frame is black."""
        if self.rgb.strides[2] < 0:
            # A BGR frame seen backwards: OpenCV would copy all of it.
            return cv2.cvtColor(Region(self.rgb[..., ::-1], self.box).resampled(rows, columns), cv2.COLOR_BGR2RGB)
        (x0, y0, x1, y1), factor = self.box, self.oversampling(rows, columns)
        samples = (factor * columns, factor * rows)
        step_x, step_y = (x1 - x0) / samples[0], (y1 - y0) / samples[1]
        to_region = np.array([[step_x, 0, x0 + (step_x - 1) / 2], [0, step_y, y0 + (step_y - 1) / 2]])
        sampled = cv2.warpAffine(self.rgb, to_region, samples, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        return sampled if factor == 1 else cv2.resize(sampled, (columns, rows), interpolation=cv2.INTER_AREA)


def scene_inputs(rgb: Image, boxes: Sequence[Box], preprocessing: Preprocessing) -> Inputs:
    """`image`: uint8 [1, S, S, 3]. `boxes`: float32 [1, SCENE_BOXES, 4], shares of the frame, padded with zeros."""
    height, width = rgb.shape[:2]
    image = Region.whole(rgb).resampled(preprocessing.scene_size, preprocessing.scene_size)
    return {"image": image[None], "boxes": scene_layout(boxes, width, height)[None]}


def scene_layout(boxes: Sequence[Box], width: int, height: int) -> NDArray[np.float32]:
    layout = np.zeros((SCENE_BOXES, 4), np.float32)
    shares = np.array(boxes[:SCENE_BOXES], np.float32).reshape(-1, 4) / (width, height, width, height)
    layout[: len(shares)] = shares.clip(0, 1)
    return layout


def object_inputs(
    rgb: Image, instances: Sequence[Instance], categories: Sequence[int], preprocessing: Preprocessing
) -> Inputs:
    """`crops`: uint8 [N, H, W, 3]. `masks`: uint8 [N, H, W], 0 or 1. `category`: int32 [N].

    `geometry`: float32 [N, GEOMETRY_SIZE]: the box as shares of the frame, its width and height as
    log2(pixels) / 8, and 1 if it has a mask. Each box must overlap the frame.
    """
    inputs, shape = uncut_inputs(rgb, instances, categories, preprocessing), preprocessing.crop_shape
    crops = np.empty((len(instances), *shape, 3), np.uint8)
    for index, region in enumerate(inputs.pop("regions")):
        crops[index] = region.resampled(*shape)
    return {"crops": crops} | inputs


def uncut_inputs(
    rgb: Image, instances: Sequence[Instance], categories: Sequence[int], preprocessing: Preprocessing
) -> Inputs:
    """`object_inputs`, with an array of Regions as `regions` in place of the crops."""
    (rows, columns), count = preprocessing.crop_shape, len(instances)
    height, width = rgb.shape[:2]
    regions = np.empty(count, object)
    masks = np.zeros((count, rows, columns), np.uint8)
    geometry = np.empty((count, GEOMETRY_SIZE), np.float32)
    top, left = (round(side * preprocessing.margin / (1 + 2 * preprocessing.margin)) for side in (rows, columns))
    inner = (columns - 2 * left, rows - 2 * top)
    for index, instance in enumerate(instances):
        x0, y0, x1, y1 = instance.box
        pad_x, pad_y = (x1 - x0) * left / inner[0], (y1 - y0) * top / inner[1]
        regions[index] = Region.around((x0 - pad_x, y0 - pad_y, x1 + pad_x, y1 + pad_y), rgb)
        has_mask = False
        if instance.mask is not None and instance.mask.size:
            mask = cv2.resize(instance.mask.view(np.uint8), inner, interpolation=cv2.INTER_LINEAR_EXACT)
            # An empty mask says nothing, and a full one no more than the box.
            has_mask = 0 < cv2.countNonZero(mask) < mask.size
        masks[index, top : rows - top, left : columns - left] = mask if has_mask else 1
        geometry[index] = (*box_geometry(instance.box, width, height), float(has_mask))
    return {"regions": regions, "masks": masks, "geometry": geometry, "category": np.array(categories, np.int32)}


def box_geometry(box: Box, width: int, height: int) -> tuple[float, ...]:
    x0, y0, x1, y1 = box
    shares = (max(x0 / width, 0), max(y0 / height, 0), min(x1 / width, 1), min(y1 / height, 1))
    return (*shares, math.log2(max(x1 - x0, 1)) / 8, math.log2(max(y1 - y0, 1)) / 8)
