"""KITTI MOTS id images: the Cityscapes layout with other class numbers."""

from collections.abc import Mapping
from typing import ClassVar

from attr_perception.inputs.formats.cityscapes import Cityscapes

IGNORE_REGION = 10_000


class KittiMots(Cityscapes):
    """Cars from 1000 and pedestrians from 2000."""

    CLASSES: ClassVar[Mapping[int, str]] = {1: "car", 2: "pedestrian"}
    BACKGROUND: ClassVar[frozenset[int]] = frozenset([IGNORE_REGION])
