"""False detections: boxes in real frames that hold no object of their category."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from attr_perception.datasets.records import Record
from attr_perception.errors import InputError
from attr_perception.objects import Box, Mask
from attr_perception.pictures import read_image
from attr_perception.taxonomy import street_taxonomy
from attr_perception.training.generate.camera import LIGHT, SIGN, UNREADABLE, VEHICLE, Sample, cut_out
from attr_perception.training.generate.dice import Dice

TWO_WHEELER, PEDESTRIAN = "two_wheeler", "pedestrian"
SHARES = {VEHICLE: 35, TWO_WHEELER: 10, PEDESTRIAN: 20, LIGHT: 20, SIGN: 15}
# Some sets box a rider with the bicycle and some apart, so either box may hold the other category.
RIDING = (TWO_WHEELER, PEDESTRIAN)
SAMPLES_PER_FRAME = 4
MAX_OVERLAP = 0.08
MIN_SIDE = 4
TRIES = 60

ByCategory = dict[str, list[Record]]

_last_frame = lru_cache(maxsize=1)(read_image)


class EmptyBoxes:
    """A file's frames serve only the categories that it annotates: the others may be anywhere in them."""

    def __init__(self, files: Mapping[Path, Sequence[Record]], dice: Dice) -> None:
        self._frames: list[tuple[Path, ByCategory, ByCategory]] = []
        for file, records in files.items():
            in_file: ByCategory = defaultdict(list)
            in_frame: dict[Path, ByCategory] = defaultdict(lambda: defaultdict(list))
            for record in records:
                if category := street_taxonomy().category_of(record.label):
                    in_frame[record.image][category.name].append(record)
                    if min(_size(record.box)) >= MIN_SIDE:
                        in_file[category.name].append(record)
            if not in_file:
                raise InputError(f"{file}: has no box of {', '.join(SHARES)}")
            self._frames += [(frame, objects, in_file) for frame, objects in in_frame.items()]
        dice.shuffle(self._frames)

    def __call__(self, index: int, dice: Dice) -> Sample:
        for skipped in range(TRIES):
            frame, objects, in_file = self._frames[(index // SAMPLES_PER_FRAME + skipped) % len(self._frames)]
            rgb = _last_frame(frame)
            height, width = rgb.shape[:2]
            next(iter(objects.values()))[0].require_size(height, width)
            category = dice.weighted({name: SHARES[name] for name in in_file})
            avoided = RIDING if category in RIDING else (category,)
            taken = [record.box for name in avoided for record in objects.get(name, ())]
            is_near = dice.chance(0.5)
            for _ in range(TRIES):
                model = dice.choice(in_file[category])
                box = _placed(model.box, is_near, width, height, dice)
                if box and all(_overlap(box, other) <= MAX_OVERLAP for other in taken):
                    return cut_out(category, rgb, box, _borrowed_mask(model, box), UNREADABLE)
        raise InputError("--empty-boxes needs whole frames: these have no room beside their objects")


def _size(box: Box) -> tuple[float, float]:
    return box[2] - box[0], box[3] - box[1]


def _placed(model: Box, is_near: bool, frame_width: int, frame_height: int, dice: Dice) -> Box | None:
    """A box of the model's size, close to the model's place in its own frame or anywhere."""
    width, height = map(round, _size(model))
    if is_near:
        left, top = round(model[0] + dice.gauss(0, width)), round(model[1] + dice.gauss(0, height / 4))
    else:
        left, top = round(dice.uniform(0, frame_width - width)), round(dice.uniform(0, frame_height - height))
    is_inside = 0 <= left <= frame_width - width and 0 <= top <= frame_height - height
    return (left, top, left + width, top + height) if is_inside else None


def _overlap(first: Box, second: Box) -> float:
    """As a share of the smaller box."""
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    if width <= 0 or height <= 0:
        return 0
    return width * height / min(across * down for across, down in map(_size, (first, second)))


def _borrowed_mask(model: Record, box: Box) -> Mask | None:
    """Without one, having a mask would prove that an object is real."""
    if not model.segmentation or not model.image_size:
        return None
    outline = np.asarray(model.instance(*model.image_size[::-1]).mask, np.uint8)
    return cv2.resize(outline, tuple(map(round, _size(box))), interpolation=cv2.INTER_NEAREST) > 0
