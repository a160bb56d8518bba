"""CARLA's instance segmentation camera: red is the tag, and green + blue x 256 the actor."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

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
TAGS_TO_0_9_13 = {4: "pedestrian", 10: "vehicle", 12: "traffic sign", 18: "traffic light"}
# Their tags up to 0.9.13, and since.
_SKY_AND_ROAD = ((13, 7), (11, 1))
_LEAST_LANDSCAPE = 0.25
# CARLA has about 30 tags. Its colour palette, and a camera's picture, go far past them.
_LAST_TAG = 63


class Carla(SegmentationFormat):
    """CARLA's instance camera, in either numbering of its tags."""

    _tags = TAGS

    def read(self, message: Any) -> Segmentation:
        ids = colour_ids(message, channels=4)
        self._follow_numbering(ids)
        instances: list[Instance] = []
        without_actor, has_actors = [], False
        for value, box in regions.find_regions(ids).items():
            actor, tag = divmod(value, 256)
            if tag > _LAST_TAG and tag != 255 and not self.class_names:
                raise InputError(f"red value {tag} is not a CARLA tag: this is not the raw instance segmentation")
            has_actors |= actor > 0
            label = (self.class_names or self._tags).get(tag)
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

    def _follow_numbering(self, ids: NDArray[np.uint32]) -> None:
        """0.9.14 renumbered the tags. What fills the top and the bottom of the frame is sky and road, not objects."""
        tags = ids[::8, ::8] & 255
        third = len(tags) // 3 + 1
        old, new = ((tags[:third] == sky).mean() + (tags[-third:] == road).mean() for sky, road in _SKY_AND_ROAD)
        if max(old, new) > _LEAST_LANDSCAPE:
            self._tags = TAGS_TO_0_9_13 if old > new else TAGS
