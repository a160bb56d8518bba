"""One annotated object: the type that every dataset reader returns."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask
from tqdm import tqdm

from attr_perception.errors import InputError, blame
from attr_perception.objects import Box, Image, Instance, Mask, Viewpoint
from attr_perception.pictures import read_image


@dataclass(slots=True, eq=False)
class Record:
    """An object in a picture, with its labels."""

    image: Path
    label: str
    box: Box
    segmentation: Any = None
    """As in COCO: a list of polygons, or an RLE of either kind."""
    attributes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """As the file spells them. Several values mean one of these; a missing attribute is unlabelled.
    A positive or negative label is ("yes",) or ("no",)."""
    soft_labels: dict[str, dict[str, float]] = field(default_factory=dict)
    """Model-labelled: a teacher's probability of each value."""
    group: str = ""
    id: int = 0
    track: str = ""
    """The same for every record of one object within a group, where that is known."""
    image_size: tuple[int, int] | None = None
    """The width and height that the file states."""
    guesses: tuple[str, ...] = ()
    """Attributes that the file has from `predict`, unchanged. They are no labels, and not in `attributes`."""

    @property
    def pixels(self) -> float:
        """The area of its box."""
        return (self.box[2] - self.box[0]) * (self.box[3] - self.box[1])

    @property
    def object_name(self) -> str:
        """The same for the records of one track, and otherwise its own."""
        return f"{self.group} {self.track}" if self.track else f"{self.group} {self.image.name} {self.box}"

    def require_size(self, height: int, width: int) -> None:
        if self.image_size not in (None, (width, height)):
            cause = "is it turned by its EXIF data?" if self.image_size == (height, width) else "was it scaled?"
            stated = "{} x {}".format(*self.image_size or ())
            raise InputError(f"{self.image} is {width} x {height}, and its annotations are for {stated}: {cause}")

    def instance(self, height: int, width: int) -> Instance:
        """The object in its image of this size, with the box cut to the image."""
        self.require_size(height, width)
        x0, y0, x1, y1 = self.box
        box = (max(x0, 0), max(y0, 0), min(x1, width), min(y1, height))
        if box[0] >= box[2] or box[1] >= box[3]:
            raise InputError(f"{self.image}: the box of object {self.id} is empty or outside the image")
        if not self.segmentation:
            return Instance(self.label, box, None, self.id)
        left, top, right, bottom = math.floor(box[0]), math.floor(box[1]), math.ceil(box[2]), math.ceil(box[3])
        mask = np.ascontiguousarray(self._frame_mask(height, width)[top:bottom, left:right])
        return Instance(self.label, (left, top, right, bottom), mask, self.id)

    def _frame_mask(self, height: int, width: int) -> Mask:
        encoded = self.segmentation
        with blame(f"{self.image}: the mask of object {self.id} cannot be used"):
            if isinstance(encoded, list):
                polygons = [[float(number) for number in polygon] for polygon in encoded if len(polygon) >= 6]
                if not polygons:
                    return np.zeros((height, width), bool)
                if not all(np.abs(polygon).max() <= 4 * max(height, width) for polygon in polygons):
                    raise InputError("a point lies far outside the image")
                encoded = coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))
            elif list(encoded["size"]) != [height, width]:
                raise InputError(f"its size is {encoded['size']} and the image's is {[height, width]}")
            elif isinstance(encoded["counts"], list):
                if sum(encoded["counts"]) != height * width:
                    raise InputError("its run lengths do not add up to the image")
                encoded = coco_mask.frPyObjects(encoded, height, width)
            mask = coco_mask.decode(encoded)
            # pycocotools leaves whatever was in memory after the last run.
            if np.count_nonzero(mask) != coco_mask.area(encoded):
                raise InputError("its run lengths end before the image does")
            return np.asarray(mask.view(bool))


@dataclass(eq=False)
class ClipFrame:
    """A frame of a labelled video."""

    stamp_ns: int
    """From the start of the clip."""
    image: Path
    size: tuple[int, int]
    """Height and width."""
    records: list[Record]
    """`id` is the true track; `attributes` are in the street taxonomy."""
    viewpoint: Viewpoint | None = None
    from_track: dict[int, dict[str, tuple[str, ...]]] = field(default_factory=dict)
    """By `id`, the labels that no single picture shows."""

    def rgb(self) -> Image:
        return read_image(self.image)

    def instances(self) -> list[Instance]:
        """One for each record; `instance_id` is the true track."""
        return [record.instance(*self.size) for record in self.records]


def require_pictures(records: Iterable[Record]) -> None:
    images = {record.image for record in records}
    if missing := sorted(image for image in images if not image.is_file()):
        raise InputError(
            f"{len(missing)} of {len(images)} images are missing, such as {missing[0]}; `images` sets their folder"
        )


def pictures_of(
    records: Iterable[Record], on_fault: Callable[[Record, InputError], None] | None = None
) -> Iterator[tuple[Image, dict[Record, Instance]]]:
    """Each picture once, with its usable objects. The others go to `on_fault`, or else into the log."""
    by_image = defaultdict(list)
    for record in records:
        by_image[record.image].append(record)
    for image, group in tqdm(by_image.items(), unit=" images", leave=False, disable=None):
        rgb, instances, faults = read_image(image), {}, set()
        for record in group:
            try:
                instances[record] = record.instance(*rgb.shape[:2])
            except InputError as error:
                on_fault(record, error) if on_fault else faults.add(str(error))
        for fault in sorted(faults):
            logging.getLogger(__name__).warning("left out: %s", fault)
        yield rgb, instances
