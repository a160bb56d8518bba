"""Entries of the COCO files that `label` and `generate` write."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from attr_perception.objects import Box, Image, Mask


def image_entry(number: int, name: str, rgb: Image, group: str) -> dict[str, Any]:
    return {"id": number, "file_name": name, "width": rgb.shape[1], "height": rgb.shape[0], "group": group}


def annotation_entry(number: int, image: int, category: int, box: Box, mask: Mask | None) -> dict[str, Any]:
    """`mask` has the size of the image."""
    x0, y0, x1, y1 = map(float, box)
    entry: dict[str, Any] = {
        "id": number,
        "image_id": image,
        "category_id": category,
        "bbox": [round(value, 1) for value in (x0, y0, x1 - x0, y1 - y0)],
        "area": round((x1 - x0) * (y1 - y0)),
        # CVAT refuses an annotation that lacks one of these.
        "iscrowd": 0,
        "segmentation": [],
    }
    if mask is not None:
        encoded = coco_mask.encode(np.asfortranarray(mask))
        entry["segmentation"] = {"size": encoded["size"], "counts": encoded["counts"].decode()}
    return entry


def category_entries(labels: Iterable[str]) -> list[dict[str, Any]]:
    return [{"id": number, "name": label} for number, label in enumerate(labels, 1)]
