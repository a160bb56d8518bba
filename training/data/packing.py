"""Objects cut from their frames once, so that training never decodes a whole frame again."""

import hashlib
import json
import math
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.datasets.records import Record, pictures_of
from attr_perception.files import atomic_output
from attr_perception.model.crops import Preprocessing, scene_inputs
from attr_perception.objects import Box, Image, Instance

SURROUNDINGS = 0.35
"""Kept on each side of a box, as a share of its size: the crop's margin and room to jitter the box."""
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 92, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
         cv2.IMWRITE_JPEG_OPTIMIZE, 1)  # fmt: skip

Span = tuple[int, int]


@dataclass
class PackedFrame:
    """What the scene graph needs of a picture."""

    width: int
    height: int
    thumbnail: Span | None
    """None where the image is a crop of one object and has no scene."""
    boxes: list[Box]
    labels: list[str]


@dataclass
class PackedObject:
    """An object's cut-out and its labels."""

    frame: int
    patch: Span
    mask: Span | None
    box_in_patch: Box
    record: Record
    identity: str
    """The same for every picture of one object, as far as that can be told."""


class Pack:
    """One dataset's cut-outs, in memory."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            self._pictures, index = stored["pictures"], json.loads(stored["index"].tobytes())
        self.frames = [PackedFrame(**frame) for frame in index["frames"]]
        self.objects = [
            PackedObject(**entry | {"record": Record(Path(), **entry["record"])}) for entry in index["objects"]
        ]

    def picture(self, span: Span) -> NDArray[Any]:
        return np.asarray(cv2.imdecode(self._pictures[span[0] : span[1]], cv2.IMREAD_UNCHANGED))


def write_pack(records: list[Record], preprocessing: Preprocessing, path: Path) -> None:
    pictures = bytearray()

    def store(picture: NDArray[Any]) -> Span:
        start = len(pictures)
        # Channels are stored as they are, in RGB order, and come back so.
        pictures.extend(cv2.imencode(*((".png", picture) if picture.ndim == 2 else (".jpg", picture, _JPEG)))[1].data)
        return start, len(pictures)

    frames: list[dict[str, Any]] = []
    objects = []
    per_image = Counter(record.image for record in records)
    has_crowds = {"", *(record.group for record in records if per_image[record.image] > 1)}
    for rgb, usable in pictures_of(records):
        (height, width), instances = rgb.shape[:2], usable.values()
        for record, instance in usable.items():
            patch, mask, box = _cut(rgb, instance, *preprocessing.crop_shape)
            labels = {"label": record.label, "attributes": record.attributes, "soft_labels": record.soft_labels}
            objects.append(
                {
                    "frame": len(frames),
                    "patch": store(patch),
                    "mask": None if mask is None else store(mask),
                    "box_in_patch": box,
                    "identity": _identity(record, rgb, instance, record.group not in has_crowds),
                    "record": labels | {"box": instance.box},
                }
            )
        boxes = [instance.box for instance in instances]
        is_crop = len(boxes) == 1 and boxes[0][2] - boxes[0][0] > width / 4 and boxes[0][3] - boxes[0][1] > height / 4
        needs_scene = not is_crop or preprocessing.scene_max_age_s == 0
        thumbnail = store(scene_inputs(rgb, [], preprocessing)["image"][0]) if needs_scene else None
        frames.append(asdict(PackedFrame(width, height, thumbnail, boxes, [instance.label for instance in instances])))
    index = json.dumps({"frames": frames, "objects": objects}).encode()
    with atomic_output(path, overwrite=True) as draft, draft.open("wb") as stream:
        np.savez_compressed(stream, pictures=np.frombuffer(pictures, np.uint8), index=np.frombuffer(index, np.uint8))


def _identity(record: Record, rgb: Image, instance: Instance, is_cut_out: bool) -> str:
    """A group whose pictures each show one object is taken for that object's track."""
    if record.track or is_cut_out:
        return f"{record.group or record.image.parent}|{record.track}|{record.label}"
    x0, y0, x1, y1 = map(math.ceil, instance.box)
    return hashlib.sha256(rgb[y0:y1, x0:x1].tobytes()).hexdigest()[:16]


def _cut(rgb: Image, instance: Instance, rows: int, columns: int) -> tuple[NDArray[Any], NDArray[Any] | None, Box]:
    """The object with its surroundings, shrunk along each side that the crop would shrink anyway."""
    x0, y0, x1, y1 = instance.box
    pad_x, pad_y = (x1 - x0) * SURROUNDINGS, (y1 - y0) * SURROUNDINGS
    left, top = max(math.floor(x0 - pad_x), 0), max(math.floor(y0 - pad_y), 0)
    patch: NDArray[Any] = rgb[top : math.ceil(y1 + pad_y), left : math.ceil(x1 + pad_x)]
    height, width = patch.shape[:2]
    size = (math.ceil(width * min(columns / (x1 - x0), 1)), math.ceil(height * min(rows / (y1 - y0), 1)))
    scale_x, scale_y = size[0] / width, size[1] / height
    box = ((x0 - left) * scale_x, (y0 - top) * scale_y, (x1 - left) * scale_x, (y1 - top) * scale_y)
    mask = None
    if instance.mask is not None and instance.mask.any():
        whole = np.zeros((height, width), np.uint8)
        whole[int(y0) - top : int(y1) - top, int(x0) - left : int(x1) - left] = instance.mask
        mask = cv2.resize(whole, size, interpolation=cv2.INTER_AREA)
    return cv2.resize(patch, size, interpolation=cv2.INTER_AREA), mask, box
