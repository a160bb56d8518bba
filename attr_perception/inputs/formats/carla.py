"""CARLA's instance segmentation camera: red is the tag, and green + blue x 256 the actor."""

from typing import Any

from attr_perception.errors import InputError
from attr_perception.inputs import regions
from attr_perception.inputs.formats.interface import (
    SEMANTIC,
    Segmentation,
    SegmentationFormat,
    colour_ids,
    is_split_by_shape,
)
from attr_perception.objects import Instance

TAGS = {
    7: "traffic light",
    8: "traffic sign",
    12: "pedestrian",
    13: "rider",
    14: "car",
    15: "truck",
    16: "bus",
    17: "train",
    18: "motorcycle",
    19: "bicycle",
}
# CARLA has about 30 tags. Its colour palette, and a camera's picture, go far past them.
_LAST_TAG = 63


class Carla(SegmentationFormat):
    def read(self, message: Any) -> Segmentation:
        ids = colour_ids(message, channels=4)
        instances: list[Instance] = []
        without_actor, has_actors = [], False
        for value, box in regions.find_regions(ids).items():
            actor, tag = divmod(value, 256)
            if tag > _LAST_TAG and tag != 255 and not self.class_names:
                raise InputError(f"red value {tag} is not a CARLA tag: this is not the raw instance segmentation")
            has_actors |= actor > 0
            label = (self.class_names or TAGS).get(tag)
            if label and is_split_by_shape(label):
                # One actor can carry several heads.
                instances += regions.parts(ids, value, box, label, actor)
            elif label and actor:
                instances.append(regions.whole(ids, value, box, label, actor))
            elif label:
                without_actor.append(label)
        if without_actor and not has_actors:
            raise InputError(f"{SEMANTIC}: '{without_actor[0]}' has a tag and no actor id")
        return Segmentation(instances, (ids.shape[1], ids.shape[0]))
