"""Boxes that lie on each other: one object detected twice, and a rider on their mount."""

from collections.abc import Sequence

import numpy as np
from pycocotools import mask as coco_mask
from scipy.optimize import linear_sum_assignment

from attr_perception.objects import Instance
from attr_perception.tracking.motion import Floats, centres, sides
from attr_perception.tracking.silhouettes import boxes_of, silhouettes_of

SAME_BOX, _SAME_MASK = 0.65, 0.5
_TO_CORNER_AND_SIDES = np.eye(4) - np.eye(4, k=2)


def overlaps(first: Floats, second: Floats) -> Floats:
    """[len(first), len(second)]: intersection over union."""
    if not (len(first) and len(second)):
        return np.zeros((len(first), len(second)))
    sized = (boxes @ _TO_CORNER_AND_SIDES for boxes in (first, second))
    return np.asarray(coco_mask.iou(*sized, np.zeros(len(second), np.uint8)))


def doubles(instances: Sequence[Instance], categories: Sequence[str]) -> set[int]:
    """The positions of those that repeat a surer instance of their category.

    Without scores, two boxes of one label are taken at their word.
    """
    labels = set(zip(categories, (each.label for each in instances), strict=True))
    if len(labels) == len(set(categories)) and all(each.score == 1 for each in instances):
        return set()
    order = np.argsort([-each.score for each in instances], kind="stable")
    boxes = boxes_of(instances)[order]
    is_alike = overlaps(boxes, boxes) > SAME_BOX
    if np.count_nonzero(is_alike) == len(boxes):
        return set()
    groups = np.array(categories)[order]
    is_alike = np.triu(is_alike & (groups[:, None] == groups), 1)
    found: set[int] = set()
    for row in np.flatnonzero(is_alike.any(1)):
        if (surer := int(order[row])) not in found:
            others = set(order[is_alike[row]].tolist()) - found
            found |= {other for other in others if _is_double(instances[surer], instances[other])}
    return found


def _is_double(surer: Instance, other: Instance) -> bool:
    if other.score == 1 and other.label == surer.label:
        return False
    if surer.mask is None or other.mask is None:
        return True
    first, second = silhouettes_of((surer, other))
    return bool(first @ second > _SAME_MASK * np.maximum(first, second).sum())


def seats(riders: Floats, mounts: Floats) -> list[tuple[int, int]]:
    """Pairs of a rider and what they sit on: above its middle, with their head above it and their feet within it."""
    rider, mount = riders[:, None], mounts[None]
    width, height = sides(mount).transpose(2, 0, 1)
    aside = np.abs(centres(rider) - centres(mount))[..., 0] / np.maximum(width, sides(rider)[..., 0])
    feet, head = (mount[..., 3] - rider[..., 3]) / height, (mount[..., 1] - rider[..., 1]) / height
    fits = (aside < 0.25) & (feet > -0.03) & (feet < 0.6) & (head > 0.1) & (head < 1.3)
    rows, columns = linear_sum_assignment(np.where(fits, 1 - aside, 0), maximize=True)
    return [(row, column) for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if fits[row, column]]
