"""The regions of an id image, found in one pass over its pixels."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.errors import InputError
from attr_perception.objects import MAX_OBJECTS, Instance, Mask

PixelBox = tuple[int, int, int, int]
MAX_MASK_FRAMES = 64
"""The boxes of a frame may together cover it this many times."""
MIN_PART_PIXELS = 4
_MOST_BACKGROUND_IDS = 256


def find_regions(ids: NDArray[Any]) -> dict[int, PixelBox]:
    """The box around each value, in rising order of value."""
    height, width = ids.shape
    begins = np.empty((height, width), bool)
    begins[:, 0] = True
    np.not_equal(ids[:, 1:], ids[:, :-1], out=begins[:, 1:])
    if np.count_nonzero(begins) > max(ids.size // 4, 1 << 16):
        raise InputError("the id changes at every few pixels: this is a picture, not an id image")
    starts = np.flatnonzero(begins)
    rows = starts // width
    lefts = starts - rows * width
    rights = lefts + np.diff(starts, append=ids.size)
    values = ids[rows, lefts]
    order = np.argsort(values, kind="stable")
    values = values[order]
    firsts = np.flatnonzero(np.concatenate(([True], values[1:] != values[:-1])))
    require_few(len(firsts), spare=_MOST_BACKGROUND_IDS)
    lasts = np.append(firsts[1:], len(values)) - 1
    x0, x1 = np.minimum.reduceat(lefts[order], firsts), np.maximum.reduceat(rights[order], firsts)
    y0, y1 = rows[order[firsts]], rows[order[lasts]] + 1
    if ((x1 - x0) * (y1 - y0)).sum() > MAX_MASK_FRAMES * max(ids.size, 1 << 20):
        raise InputError("the ids are scattered over the frame: the id image was interpolated, or is a picture")
    boxes = zip(x0.tolist(), y0.tolist(), x1.tolist(), y1.tolist(), strict=True)
    return dict(zip(values[firsts].tolist(), boxes, strict=True))


def whole(ids: NDArray[Any], value: int, box: PixelBox, label: str, instance_id: int) -> Instance:
    x0, y0, x1, y1 = box
    return Instance(label, box, ids[y0:y1, x0:x1] == value, instance_id, str(value))


def parts(ids: NDArray[Any], value: int, box: PixelBox, label: str, instance_id: int) -> Iterator[Instance]:
    """One instance for each connected component of a value, from left to right."""
    x0, y0, x1, y1 = box
    region: Mask = ids[y0:y1, x0:x1] == value
    # Tracing outlines is several times as fast as labelling every pixel of a region this sparse.
    outlines, _ = cv2.findContours(region.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    require_few(len(outlines))
    for outline in sorted(outlines, key=lambda outline: tuple(cv2.boundingRect(outline))):
        x, y, width, height = cv2.boundingRect(outline)
        inside = np.zeros((height, width), np.uint8)
        cv2.drawContours(inside, [outline], 0, (1,), cv2.FILLED, offset=(-x, -y))
        mask = region[y : y + height, x : x + width] & inside.view(bool)
        if np.count_nonzero(mask) >= MIN_PART_PIXELS:
            yield Instance(label, (x0 + x, y0 + y, x0 + x + width, y0 + y + height), mask, instance_id)


def require_few(count: int, spare: int = 0) -> None:
    if count > MAX_OBJECTS + spare:
        raise InputError(f"the segmentation has {count} regions, past the limit of {MAX_OBJECTS}")
