"""Id images in which a pixel is class x 1000 + instance, and a pixel under 1000 is a class alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from attr_perception.errors import InputError
from attr_perception.inputs import regions
from attr_perception.inputs.formats.interface import (
    SEMANTIC,
    Segmentation,
    SegmentationFormat,
    is_split_by_shape,
    single_channel_ids,
)
from attr_perception.objects import Instance
from attr_perception.schema import fold

CLASS_STEP = 1000
_SYNONYMS = {"pedestrian": 24, "other_person": 24, "van": 26, "other_vehicle": 26, "motor": 32, "bike": 33}


class Cityscapes(SegmentationFormat):
    """Class x 1000 + instance."""

    CLASSES: ClassVar[Mapping[int, str]] = {
        19: "traffic light",
        20: "traffic sign",
        24: "person",
        25: "rider",
        26: "car",
        27: "truck",
        28: "bus",
        29: "caravan",
        30: "trailer",
        31: "train",
        32: "motorcycle",
        33: "bicycle",
    }
    # Panoptic networks write the road, the sky and the like as class x 1000.
    BACKGROUND: ClassVar[frozenset[int]] = frozenset(
        [*range(34), *(number * CLASS_STEP for number in (*range(7, 19), 21, 22, 23))]
    )
    _has_seen_instances = False

    def read(self, message: Any) -> Segmentation:
        ids = single_channel_ids(message)
        if ids.itemsize == 1:
            raise InputError(f"{SEMANTIC}: an 8-bit image cannot hold class x 1000 + instance")
        names = self.class_names or self.CLASSES
        instances: list[Instance] = []
        groups = []
        boxes = {value: box for value, box in regions.find_regions(ids).items() if _is_labelled(value)}
        has_instances = self._has_seen_instances or max(boxes, default=0) >= CLASS_STEP
        for value, box in boxes.items():
            number, instance = divmod(value, CLASS_STEP) if value >= CLASS_STEP else (value, 0)
            label = names.get(number)
            if label is None and not self.class_names:
                self._require_background(value, has_instances)
            elif label and not instance and is_split_by_shape(label):
                instances += regions.parts(ids, value, box, label, value)
            elif value >= CLASS_STEP:
                instances.append(regions.whole(ids, value, box, label or f"class {number}", value))
            elif label:
                groups.append(label)
        # Beside instances, a class alone marks a crowd that cannot be told apart.
        if groups and not has_instances:
            raise InputError(f"{SEMANTIC}: '{groups[0]}' has a class number and no instance number")
        self._has_seen_instances = has_instances
        return Segmentation(instances, (ids.shape[1], ids.shape[0]))

    def _require_background(self, value: int, has_instances: bool) -> None:
        # Rare void classes here, but Isaac Sim's first objects, and the buildings and walls of training ids.
        if value in (2, 3) and not has_instances:
            raise InputError(f"id {value} and none from 1000 up: {SEMANTIC}, or segmentation_format isaac_sim")
        if value not in self.BACKGROUND:
            raise InputError(
                f"id {value} is not an object in the {type(self).__name__} numbering; set segmentation_format "
                "(kitti_mots has cars from 1000 and pedestrians from 2000, cityscapes cars from 26000), "
                "or class_names for a numbering of your own"
            )


def _is_labelled(value: int) -> bool:
    return value > 0 and value not in (255, 65535)


def id_image(instances: Sequence[Instance], height: int, width: int) -> tuple[NDArray[np.uint16], list[int]]:
    """The Cityscapes id image of instances with boxes inside it, and the id of each; 0 where it has no class."""
    numbers = {fold(name): number for number, name in Cityscapes.CLASSES.items()} | _SYNONYMS
    counts: Counter[int] = Counter()
    values = []
    for instance in instances:
        number = numbers.get(fold(instance.label), 0)
        counts[number] += 1
        if counts[number] >= CLASS_STEP:
            raise InputError(f"an id image holds at most {CLASS_STEP - 1} objects of a class")
        values.append(number and number * CLASS_STEP + counts[number])
    ids = np.zeros((height, width), np.uint16)
    boxes = np.array([instance.box for instance in instances]).reshape(-1, 4).round().astype(int)
    # Where boxes stand in for masks, a large one must not hide a small one.
    for position in np.argsort(-(boxes[:, 2:] - boxes[:, :2]).prod(1), kind="stable"):
        (x0, y0, x1, y1), mask = boxes[position], instances[position].mask
        if values[position]:
            ids[y0:y1, x0:x1][... if mask is None else mask] = values[position]
    return ids, values
