"""Brings a segmentation of another resolution onto the camera image."""

from dataclasses import replace

import cv2
import numpy as np

from attr_perception.errors import InputError
from attr_perception.inputs.formats.interface import Segmentation
from attr_perception.objects import Instance
from attr_perception.pictures import require_size

FITS = ("same_shape", "stretch", "letterbox")
NEEDS_SIZE = "segmentation_fit needs segmentation_size, since these detections do not say what picture they refer to"
_SHAPE_TOLERANCE = 0.03


def fit_to_image(
    segmentation: Segmentation, image_size: tuple[int, int], fit: str, given_size: tuple[int, int] | None
) -> list[Instance]:
    size = segmentation.size or given_size
    if given_size and size != given_size:
        raise InputError(
            "the segmentation is {} x {}, and segmentation_size says {} x {}".format(*size or (), *given_size)
        )
    if size is None and fit != FITS[0] and segmentation.instances:
        raise InputError(NEEDS_SIZE)
    if size in (None, image_size):
        return segmentation.instances
    source, target = np.array(size, float), np.array(image_size, float)
    scale = target / source
    if fit == "letterbox":
        scale[:] = scale.max()
    elif fit == "same_shape" and scale.max() / scale.min() > 1 + _SHAPE_TOLERANCE + 1 / source.min():
        raise InputError(
            f"a segmentation of {source[0]:.0f} x {source[1]:.0f} has another shape than the image of "
            f"{image_size[0]} x {image_size[1]}; set segmentation_fit to stretch or letterbox"
        )
    corners = np.array([instance.box for instance in segmentation.instances], float).reshape(-1, 2, 2)
    boxes = ((corners - source / 2) * scale + target / 2).reshape(-1, 4)
    return [_moved(instance, box) for instance, box in zip(segmentation.instances, boxes.tolist(), strict=True)]


def _moved(instance: Instance, box: list[float]) -> Instance:
    if instance.mask is None:
        return replace(instance, box=(box[0], box[1], box[2], box[3]))
    x0, y0, x1, y1 = map(round, box)
    width, height = max(x1 - x0, 1), max(y1 - y0, 1)
    require_size(width, height)
    mask = cv2.resize(instance.mask.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return replace(instance, box=(x0, y0, x0 + width, y0 + height), mask=mask.view(bool))
