"""KITTI MOTS clips, with attributes from the tracking benchmark's label_02 files."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from attr_perception.datasets.kitti_poses import Places, read_viewpoints, true_motion
from attr_perception.datasets.parsing import corners, parse_table
from attr_perception.datasets.records import ClipFrame, Record
from attr_perception.errors import InputError
from attr_perception.objects import Box
from attr_perception.pictures import read_image

PERIOD_NS = 100_000_000
BOUNDARY_DEGREES = 10
_CLASSES, _CLASS_STEP = {1: "car", 2: "pedestrian"}, 1000
# An observation angle of 0 shows the right side; the others follow in steps of 90 degrees.
_SIDES = ("right", "front", "left", "back")
_OCCLUSIONS = {0: "none", 1: "partial", 2: "heavy"}
_FORMS = {"car": ("sedan", "hatchback", "suv"), "van": ("van",), "truck": ("truck", "pickup"), "tram": ("tram",)}
_MIN_SHARE_IN_BOX = 0.5

Attributes = dict[str, tuple[str, ...]]

logger = logging.getLogger(__name__)


def facing(alpha: float) -> tuple[str, ...]:
    """The side that the camera sees at this observation angle; two sides near a boundary."""
    angles = (math.degrees(alpha) - BOUNDARY_DEGREES, math.degrees(alpha) + BOUNDARY_DEGREES)
    return tuple(sorted({_SIDES[round(angle / 90) % 4] for angle in angles}))


def kitti_attributes(kind: str, occluded: int, alpha: float) -> Attributes:
    """A label's type, occluded and alpha columns in the street taxonomy."""
    attributes: Attributes = {"form": _FORMS[kind.lower()]} if kind.lower() in _FORMS else {}
    if abs(alpha) <= 2 * math.pi:
        attributes["facing"] = facing(alpha)
        attributes["heading"] = (str(180 - round(270 + math.degrees(alpha)) % 360),)
    if occluded in _OCCLUSIONS:
        attributes["occlusion"] = (_OCCLUSIONS[occluded],)
    return attributes


def kitti_sequences(root: Path, with_images: bool = True) -> list[str]:
    names = sorted(path.stem for path in (root / "instances_txt").glob("*.txt"))
    return [name for name in names if not with_images or _folder(root, "image_02", name).is_dir()]


def read_kitti(root: Path, sequence: str, with_images: bool = True) -> Iterator[ClipFrame]:
    """The frames that have an image; without `with_images`, every frame up to the last mask."""
    masks = _read_masks(root / "instances_txt" / f"{sequence}.txt")
    labels, places = _read_labels(_folder(root, "label_02", f"{sequence}.txt"))
    viewpoints = read_viewpoints(*(_folder(root, kind, f"{sequence}.txt") for kind in ("calib", "poses")))
    folder = _folder(root, "image_02", sequence)
    if with_images:
        pictures = (path for path in folder.glob("*") if path.suffix.lower() in (".png", ".jpg", ".jpeg"))
        images = {int(path.stem): path for path in pictures if path.stem.isdecimal()}
        if not images:
            raise InputError(f"{folder}: has no images")
    else:
        images = {number: folder / f"{number:06}.png" for number in range(max(masks, default=-1) + 1)}
    sizes = (encoded["size"] for entries in masks.values() for _, encoded, _ in entries)
    size = next(sizes, None) or (read_image(min(images.values())).shape[:2] if images else (0, 0))
    for number, image in sorted(images.items()):
        records, from_track = [], dict[int, Attributes]()
        for object_id, encoded, box in masks.get(number, ()):
            label = _CLASSES[object_id // _CLASS_STEP]
            label_box, attributes = labels.get((number, object_id % _CLASS_STEP), (box, {}))
            # In rare cases the two files give one number to different objects.
            agrees = ("form" in attributes) == (label == "car") and _share_inside(box, label_box) >= _MIN_SHARE_IN_BOX
            labelled = attributes if agrees else {}
            records.append(Record(image, label, box, encoded, labelled, {}, sequence, object_id, str(object_id)))
            if labelled and (motion := true_motion(label, number, object_id % _CLASS_STEP, places, viewpoints)):
                from_track[object_id] = {"motion": (motion,)}
        viewpoint = viewpoints[number] if number < len(viewpoints) else None
        yield ClipFrame(number * PERIOD_NS, image, (size[0], size[1]), records, viewpoint, from_track)


def _folder(root: Path, kind: str, name: str) -> Path:
    return root / kind / name if (root / kind).is_dir() else root / "training" / kind / name


def _read_masks(path: Path) -> dict[int, list[tuple[int, dict[str, Any], Box]]]:
    masks = defaultdict(list)

    def add(frame: str, object_id: str, _class: str, height: str, width: str, counts: str) -> None:
        encoded = {"size": [int(height), int(width)], "counts": counts}
        box = corners(coco_mask.toBbox(encoded))
        if int(object_id) // _CLASS_STEP in _CLASSES and box[0] < box[2]:
            masks[int(frame)].append((int(object_id), encoded, box))

    parse_table(path, add)
    return masks


def _read_labels(path: Path) -> tuple[dict[tuple[int, int], tuple[Box, Attributes]], Places]:
    places = {}

    def label(frame: str, track: str, kind: str, _truncated: str, occluded: str, alpha: str, *rest: str) -> Any:
        x0, y0, x1, y1 = map(float, rest[:4])
        if len(rest) >= 10:
            places[int(frame), int(track)] = np.array(rest[7:10], float)
        return (int(frame), int(track)), ((x0, y0, x1, y1), kitti_attributes(kind, int(occluded), float(alpha)))

    labels = dict(parse_table(path, label)) if path.exists() else {}
    if not labels:
        logger.warning("%s is missing or empty, so its sequence has no attribute labels", path)
    return labels, places


def _share_inside(box: Box, other: Box) -> float:
    overlap = (np.minimum(box[2:], other[2:]) - np.maximum(box[:2], other[:2])).clip(0)
    return float(overlap.prod() / ((box[2] - box[0]) * (box[3] - box[1])))


def read_kitti_mots(path: Path, images: Path | None = None, split: str | None = None) -> list[Record]:
    """`path` holds instances_txt. `split` lists sequences, as `0000,0001`; by default all that have images."""
    if images:
        raise InputError(f"{path}: KITTI's images are read from its own image_02 folder; leave out `images`")
    chosen = dict.fromkeys(_choose(path, (split or "").replace(",", " ").split()))
    return [record for name in chosen for frame in read_kitti(path, name) for record in frame.records]


def kitti_clips(root: Path, wanted: list[str] | None) -> Iterator[ClipFrame]:
    sequences = _choose(root, wanted or [])
    if not wanted and len(sequences) > 1:
        raise InputError(f"choose with --sequence; those with masks and images are {', '.join(sequences)}")
    return (frame for sequence in sequences for frame in read_kitti(root, sequence))


def _choose(root: Path, wanted: list[str]) -> list[str]:
    present, chosen = kitti_sequences(root), [name.zfill(4) for name in wanted]
    if not present:
        raise InputError(f"{root}: expected KITTI MOTS, with instances_txt/0000.txt and training/image_02/0000")
    if unknown := [name for name in chosen if name not in present]:
        raise InputError(f"{root}: has no sequence '{unknown[0]}' with images; it has {', '.join(present)}")
    return chosen or present
