"""Changes to one object's shape, surroundings and mask, so that no dataset's habits become a shortcut."""

import math
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from attr_perception.objects import Box, Instance
from attr_perception.training.data.packing import SURROUNDINGS

HIDDEN_LEVELS = ("none", "partial", "heavy")
"""`occlude` works for an attribute with these values."""


@dataclass(frozen=True)
class Cutout:
    """An object in a patch of its frame. `mask` is 0 or 1 and has the size of the patch."""

    rgb: NDArray[Any]
    mask: NDArray[Any] | None
    box: Box

    def instance(self) -> Instance:
        if self.mask is None:
            return Instance("", self.box)
        x0, y0, x1, y1 = (round(edge) for edge in self.box)
        x0, y0 = max(x0, 0), max(y0, 0)
        x1, y1 = max(x1, x0 + 1), max(y1, y0 + 1)
        return Instance("", (x0, y0, x1, y1), np.ascontiguousarray(self.mask[y0:y1, x0:x1]).view(bool))


def warp(cutout: Cutout, backdrop: NDArray[Any] | None, mirror: bool, shrink: float, rng: Generator) -> Cutout:
    """Mirror, tilt and shrink it onto a canvas with room on all sides; `backdrop` fills what its frame lacked."""
    x0, y0, x1, y1 = cutout.box
    width, height = x1 - x0, y1 - y0
    scale = 1.0
    if rng.random() < shrink:
        least = min(max(12 / min(width, height), 20 / max(width, height)), 1)
        scale = math.exp(rng.uniform(math.log(least), 0))
    size = (math.ceil(width * (1 + 2 * SURROUNDINGS)) + 2, math.ceil(height * (1 + 2 * SURROUNDINGS)) + 2)
    tilt, shear = (rng.normal(0, 0.06, 2) * (rng.random() < 0.6)).tolist()
    linear = np.array([[-1.0 if mirror else 1.0, shear * min(width / height, 1)], [tilt * min(height / width, 1), 1]])
    shift = (np.array(size) - 1) / 2 - linear @ ((x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2)
    matrix = np.column_stack([linear, shift])
    if backdrop is None:
        border = cv2.BORDER_CONSTANT if rng.random() < 0.7 else cv2.BORDER_REPLICATE
        rgb = cv2.warpAffine(cutout.rgb, matrix, size, borderMode=border)
    else:
        rgb = cv2.warpAffine(cutout.rgb, matrix, size, cv2.resize(backdrop, size), borderMode=cv2.BORDER_TRANSPARENT)
    mask = None if cutout.mask is None else cv2.warpAffine(cutout.mask, matrix, size)
    small = (max(round(size[0] * scale), 4), max(round(size[1] * scale), 4))
    if small != size:
        rgb = cv2.resize(rgb, small, interpolation=cv2.INTER_AREA)
        mask = None if mask is None else cv2.resize(mask, small, interpolation=cv2.INTER_AREA)
    half_x, half_y = width * small[0] / size[0] / 2, height * small[1] / size[1] / 2
    box = (small[0] / 2 - half_x, small[1] / 2 - half_y, small[0] / 2 + half_x, small[1] / 2 + half_y)
    return Cutout(rgb, mask, box)


def degrade(cutout: Cutout, rng: Generator) -> Cutout:
    rgb = cutout.rgb
    if rng.random() < 0.12:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.3, 0.9), sigmaY=rng.uniform(0.3, 0.7))
    if rng.random() < 0.15:
        encoded = cv2.imencode(".jpg", rgb, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))))[1]
        rgb = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return replace(cutout, rgb=rgb)


def turn(cutout: Cutout, rng: Generator) -> Cutout:
    """On its side or upside down."""
    for _ in range(rng.integers(1, 4)):
        (x0, y0, x1, y1), width = cutout.box, cutout.rgb.shape[1]
        mask = None if cutout.mask is None else np.rot90(cutout.mask).copy()
        cutout = Cutout(np.rot90(cutout.rgb).copy(), mask, (y0, width - x1, y1, width - x0))
    return cutout


def sodium_light(rng: Generator) -> NDArray[np.float64]:
    """A matrix on colours that leaves little but the lamp's own orange."""
    kept, lamp = rng.uniform(0, 0.5), (1, rng.uniform(0.5, 0.85), rng.uniform(0.03, 0.4))
    return np.asarray(np.diag(lamp) @ (kept * np.eye(3) + (1 - kept) / 3) * rng.uniform(0.6, 1.3))


def loosen_box(cutout: Cutout, rng: Generator) -> Cutout:
    """Drop the mask, and move each edge as a detector might."""
    x0, y0, x1, y1 = cutout.box
    outwards = (rng.normal(0.01, 0.04, 4) + (rng.random() < 0.2) * rng.uniform(0, 0.16, 4)).clip(-0.1, 0.22)
    left, top, right, bottom = (outwards * (x1 - x0, y1 - y0, x1 - x0, y1 - y0)).tolist()
    return Cutout(cutout.rgb, None, (x0 - left, y0 - top, x1 + right, y1 + bottom))


def invent_mask(cutout: Cutout, rng: Generator) -> Cutout:
    """A rounded blob that fills the box."""
    x0, y0, x1, y1 = cutout.box
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    outline = np.sign(circle) * np.abs(circle) ** rng.uniform(0.2, 1.1) * (1 + rng.normal(0, 0.05, (16, 1)))
    points = outline * ((x1 - x0) / 2, (y1 - y0) / 2) + ((x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2)
    mask = np.zeros(cutout.rgb.shape[:2], np.uint8)
    cv2.fillPoly(mask, [points.round().astype(np.int32)], 1)
    return replace(cutout, mask=mask)


def roughen_mask(cutout: Cutout, rng: Generator) -> Cutout:
    """Grow, shrink or smooth the mask as a coarse segmenter would, and fit the box to it."""
    assert cutout.mask is not None
    mask = cutout.mask
    if rng.random() < 0.5:
        sigma = rng.uniform(0.01, 0.04) * min(mask.shape) + 0.3
        mask = (cv2.GaussianBlur(mask * 255, (0, 0), sigma) > rng.uniform(50, 180)).view(np.uint8)
    return _fit_box(replace(cutout, mask=mask)) or cutout


def occlude(cutout: Cutout, occluder: Cutout, rng: Generator) -> tuple[Cutout, str] | None:
    """Paste `occluder` nearer to the camera. None unless the result is clearly `partial` or `heavy`."""
    assert cutout.mask is not None and occluder.mask is not None
    x0, y0, x1, y1 = cutout.box
    u0, v0, u1, v1 = occluder.box
    scale_y = (y1 - y0) / (v1 - v0) * rng.uniform(0.8, 1.4)
    scale_x = (x1 - x0) / (u1 - u0) * rng.uniform(0.9, 1.6)
    centre_x = (x0 + x1) / 2 + rng.choice((-1, 1)) * rng.uniform(0.15, 0.9) * (x1 - x0)
    bottom = y1 + rng.uniform(0.03, 0.35) * (y1 - y0)
    matrix = np.array([[scale_x, 0, centre_x - scale_x * (u0 + u1) / 2], [0, scale_y, bottom - scale_y * v1]])
    size = cutout.mask.shape[::-1]
    cover = cv2.warpAffine(occluder.mask.astype(np.float32), matrix, size)
    visible = cutout.mask * (cover < 0.5)
    hidden = 1 - int(visible.sum()) / max(int(cutout.mask.sum()), 1)
    if not (0.12 < hidden < 0.4 or 0.58 < hidden < 0.85):
        return None
    rgb = cv2.blendLinear(cv2.warpAffine(occluder.rgb, matrix, size), cutout.rgb, cover, 1 - cover)
    fitted = _fit_box(Cutout(rgb, visible, cutout.box))
    return (fitted, HIDDEN_LEVELS[1 if hidden < 0.5 else 2]) if fitted else None


def _fit_box(cutout: Cutout) -> Cutout | None:
    assert cutout.mask is not None
    x, y, width, height = cv2.boundingRect(cutout.mask)
    return replace(cutout, box=(x, y, x + width, y + height)) if min(width, height) >= 3 else None
