"""Instances as arrays: their boxes, and their masks on a coarse grid."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.objects import Instance

GRID = 8
_CELL_CENTRES = (np.arange(GRID) + 0.5) / GRID


def boxes_of(instances: Sequence[Instance]) -> NDArray[np.float64]:
    return np.array([instance.box for instance in instances]).reshape(-1, 4)


def cell_centres(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    """[N, 2, GRID]: the x of each column and the y of each row of a grid over the box."""
    return boxes[:, :2, None] + (boxes[:, 2:] - boxes[:, :2])[:, :, None] * _CELL_CENTRES


def silhouettes_of(instances: Sequence[Instance]) -> NDArray[np.float32]:
    """[N, GRID * GRID]: 1 where the mask covers a cell's centre. All ones where there is next to no mask."""
    cells = np.ones((len(instances), GRID, GRID), np.uint8)
    for instance, target in zip(instances, cells, strict=True):
        if instance.mask is not None:
            cv2.resize(instance.mask.view(np.uint8), (GRID, GRID), target, interpolation=cv2.INTER_LINEAR)
    silhouettes = (cells.reshape(-1, GRID * GRID) > 0).astype(np.float32)
    silhouettes[silhouettes.sum(1) < GRID / 2] = 1
    return silhouettes
