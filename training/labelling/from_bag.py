"""A bag's frames and segmented objects as a COCO document."""

import hashlib
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from attr_perception.datasets.coco_writing import annotation_entry, category_entries, image_entry
from attr_perception.files import atomic_output
from attr_perception.inputs.intake import DecodedFrame
from attr_perception.objects import Image, Instance, Mask
from attr_perception.pipeline.validation import checked_instances
from attr_perception.stamps import NS

GROUP_S = 30


def coco_of_frames(frames: Iterable[DecodedFrame], every_s: float, folder: Path) -> dict[str, Any]:
    """Saves one frame in every `every_s` seconds to `folder`, from which the image names start."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    labels: dict[str, int] = {}
    last_ns = -math.inf
    for frame in frames:
        if not frame.instances or abs(frame.stamp_ns - last_ns) < every_s * NS:
            continue
        last_ns = frame.stamp_ns
        # Neighbouring frames show the same objects, so a split has to keep them together.
        group = str(frame.stamp_ns // (GROUP_S * NS))
        images.append(image_entry(len(images) + 1, _save(frame.rgb, frame.stamp_ns, folder), frame.rgb, group))
        for instance in checked_instances(frame.instances, frame.rgb):
            category = labels.setdefault(instance.label, len(labels) + 1)
            mask = _frame_mask(instance, frame.rgb)
            annotations.append(annotation_entry(len(annotations) + 1, len(images), category, instance.box, mask))
    return {"images": images, "annotations": annotations, "categories": category_entries(labels)}


def _save(rgb: Image, stamp_ns: int, folder: Path) -> str:
    """Named by its content, so that a later run cannot change the pictures of an earlier output."""
    encoded = cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes()
    name = f"{stamp_ns}_{hashlib.sha256(encoded).hexdigest()[:8]}.jpg"
    with atomic_output(folder / name, overwrite=True) as draft:
        draft.write_bytes(encoded)
    return name


def _frame_mask(instance: Instance, rgb: Image) -> Mask | None:
    if instance.mask is None:
        return None
    mask = np.zeros(rgb.shape[:2], bool)
    left, top = int(instance.box[0]), int(instance.box[1])
    mask[top : top + instance.mask.shape[0], left : left + instance.mask.shape[1]] = instance.mask
    return mask
