"""Checks on what is passed to the pipeline, and its limits."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from attr_perception.errors import InputError
from attr_perception.objects import MAX_IMAGE_SIDE, MAX_OBJECTS, Box, Image, Instance, Mask, Viewpoint

_FURTHEST_M = 1e9


def checked_image(rgb: Any) -> Image:
    pixels = np.asarray(rgb)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        raise InputError(f"the image must be uint8 RGB of shape (height, width, 3), not {pixels.dtype} {pixels.shape}")
    height, width = pixels.shape[:2]
    if max(height, width) > MAX_IMAGE_SIDE:
        raise InputError(f"the image is {width} x {height}; the limit is {MAX_IMAGE_SIDE} pixels a side")
    return pixels


def checked_stamp(stamp: Any) -> float:
    try:
        seconds = float(stamp)
    except (TypeError, ValueError, OverflowError):
        seconds = math.nan
    if not math.isfinite(seconds):
        raise InputError(f"the stamp must be a finite number of seconds, not {stamp!r}")
    return seconds


def checked_viewpoint(intrinsics: Any, pose: Any) -> Viewpoint | None:
    """None unless both are given."""
    if intrinsics is None or pose is None:
        return None
    intrinsics, pose = _matrix(intrinsics, 3, "intrinsics"), _matrix(pose, 4, "pose")
    if intrinsics.diagonal()[:2].min() < 1 or not np.allclose(intrinsics[2], (0, 0, 1)):
        raise InputError("intrinsics must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels")
    rotation = pose[:3, :3]
    is_rotation = np.abs(rotation @ rotation.T - np.eye(3)).max() < 0.01 and np.linalg.det(rotation) > 0
    if not is_rotation or pose[3].tolist() != [0, 0, 0, 1] or np.abs(pose).max() > _FURTHEST_M:
        raise InputError("pose must be a rotation and a translation in metres, with the last row 0, 0, 0, 1")
    return Viewpoint(intrinsics, pose)


def _matrix(given: Any, side: int, name: str) -> Any:
    with suppress(TypeError, ValueError):
        if (matrix := np.array(given, float)).shape == (side, side) and np.isfinite(matrix).all():
            return matrix
    raise InputError(f"{name} must be a {side} x {side} matrix of finite numbers")


def checked_instances(instances: Iterable[Instance], rgb: Image) -> list[Instance]:
    """Copies with plain numbers and bool masks, cut to the frame. Each box is at least one pixel wide and high."""
    given = list(instances)
    if len(given) > MAX_OBJECTS:
        raise InputError(f"the frame has {len(given)} objects; the limit is {MAX_OBJECTS}")
    height, width = map(float, rgb.shape[:2])
    checked: list[Instance] = []
    try:
        for instance in given:
            checked.append(_checked_instance(instance, width, height))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"object {len(checked)}: {error}") from error
    return checked


def _checked_instance(instance: Instance, width: float, height: float) -> Instance:
    if not isinstance(instance, Instance):
        raise TypeError(f"expected an Instance, not {type(instance).__name__}")
    if not isinstance(instance.label, str):
        raise TypeError(f"the label must be a class name such as 'car', not {instance.label!r}")
    box = _checked_box(instance.box)
    mask = None if instance.mask is None else _checked_mask(instance.mask, box)
    x0, y0, x1, y1 = box
    if not (0 <= x0 <= x1 - 1 and x1 <= width and 0 <= y0 <= y1 - 1 and y1 <= height):
        left, top = min(max(x0, 0.0), width - 1), min(max(y0, 0.0), height - 1)
        inside = (left, top, min(max(x1, left + 1), width), min(max(y1, top + 1), height))
        box, mask = inside, None if mask is None else _part_of_mask(mask, box, inside)
    if not 0 <= (score := float(instance.score)) <= 1:
        raise ValueError(f"the score must be from 0 to 1, not {score}")
    return Instance(instance.label, box, mask, int(instance.instance_id), instance.segmenter_track_id, score)


def _checked_box(box: Any) -> Box:
    try:
        x0, y0, x1, y1 = map(float, box)
    except (TypeError, ValueError):
        raise ValueError(f"the box must be four numbers, x0, y0, x1, y1, not {box!r}") from None
    if not math.isfinite(x0 + y0 + x1 + y1):
        raise ValueError(f"the box {(x0, y0, x1, y1)} is not finite")
    if x1 < x0 or y1 < y0:
        raise ValueError(f"the box {(x0, y0, x1, y1)} ends before it starts; expected x0, y0, x1, y1")
    return x0, y0, x1, y1


def _checked_mask(given: Any, box: Box) -> Mask | None:
    mask = np.asarray(given)
    if not mask.size:
        return None
    x0, y0, x1, y1 = box
    # A box with fractional edges may have been rounded either way.
    if not (
        mask.ndim == 2
        and y1 - y0 - 1 < mask.shape[0] <= math.ceil(y1) - math.floor(y0)
        and x1 - x0 - 1 < mask.shape[1] <= math.ceil(x1) - math.floor(x0)
    ):
        raise ValueError(f"the mask has shape {mask.shape}; it must have its box's, ({y1 - y0:g}, {x1 - x0:g})")
    if mask.dtype.kind not in "biuf":
        raise TypeError(f"the mask must hold booleans or numbers, not {mask.dtype}")
    return mask if mask.dtype.kind == "b" else mask > 0.5


def _part_of_mask(mask: Mask, box: Box, part: Box) -> Mask | None:
    left, top, right, bottom = (max(round(edge - box[index % 2]), 0) for index, edge in enumerate(part))
    kept = mask[top:bottom, left:right]
    return kept if kept.size else None
