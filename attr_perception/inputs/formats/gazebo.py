"""Gazebo's panoptic labels_map: blue is the label, and red + green x 256 the instance."""

from collections.abc import Mapping
from typing import Any

from attr_perception.errors import InputError
from attr_perception.inputs import regions
from attr_perception.inputs.formats.interface import SEMANTIC, Segmentation, SegmentationFormat, colour_ids


class Gazebo(SegmentationFormat):
    """Gazebo's panoptic camera."""

    def __init__(self, class_names: Mapping[int, str]) -> None:
        if not class_names:
            raise InputError("segmentation_format gazebo needs class_names for your world's labels, such as '1=car'")
        super().__init__(class_names)

    def read(self, message: Any) -> Segmentation:
        ids = colour_ids(message, channels=3)
        instances, bare = [], []
        for value, box in regions.find_regions(ids).items():
            number, instance = divmod(value, 1 << 16)
            # The background, and everything in a semantic image, has its label in all three bytes.
            if instance != number * 257:
                label = self.class_names.get(number, f"class {number}")
                instances.append(regions.whole(ids, value, box, label, value))
            elif value and number in self.class_names:
                bare.append(self.class_names[number])
        if bare and not instances:
            raise InputError(f"{SEMANTIC}: '{bare[0]}' has no instance number; set the camera's type to panoptic")
        return Segmentation(instances, (ids.shape[1], ids.shape[0]))
