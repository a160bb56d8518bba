"""Entries of the COCO files that `label`, `generate` and `predict` write."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from attr_perception.datasets.coco import PREDICTED, attributes_of
from attr_perception.datasets.records import Record
from attr_perception.objects import UNKNOWN, Box, Image, Mask, ObjectAttributes
from attr_perception.schema import find_name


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


def add_predictions(annotation: dict[str, Any], record: Record, result: ObjectAttributes, replace_labels: bool) -> None:
    """`attributes` gets the values that are known, and PREDICTED every result and whether it was put there."""
    attributes = annotation["attributes"] = attributes_of(annotation)
    # A value goes where the file has that attribute, in its spelling.
    places = dict.fromkeys((*record.attributes, *record.guesses), annotation) | dict.fromkeys(attributes, attributes)
    for key in record.guesses:
        del places[key][key]
    annotation[PREDICTED] = {}
    for name, attribute in result.attributes.items():
        applied = attribute.value != UNKNOWN and (replace_labels or not find_name(name, record.attributes))
        if applied:
            key = find_name(name, places) or name
            places.get(key, attributes)[key] = attribute.value
        confidence = round(attribute.confidence, 4)
        annotation[PREDICTED][name] = {"value": attribute.value, "confidence": confidence, "applied": applied}
