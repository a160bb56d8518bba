"""What every segmentation format provides, and what several of them share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.errors import InputError
from attr_perception.inputs.images import IMAGE_TYPE, decode_ids, is_compressed
from attr_perception.objects import Instance, turned_box
from attr_perception.schema import fold
from attr_perception.taxonomy import Taxonomy

SEMANTIC = "a semantic mask where instances were expected"
_TO_RGBA = {"rgb8": cv2.COLOR_RGB2RGBA, "bgr8": cv2.COLOR_BGR2RGBA, "bgra8": cv2.COLOR_BGRA2RGBA, "rgba8": None}


class Segmentation(NamedTuple):
    """The objects of one message."""

    instances: list[Instance]
    size: tuple[int, int] | None
    """The width and height that the boxes refer to. None: the camera image's."""


class SegmentationFormat(ABC):
    """Turns one segmenter's messages into instances."""

    message_type: ClassVar[str] = IMAGE_TYPE
    labels_type: ClassVar[str | None] = None
    """The type of a second topic that names the ids, if the format has one."""
    states_size: ClassVar[bool] = True
    """False if no message says what picture its boxes refer to."""
    taxonomy: Taxonomy | None = None
    """The model's, for a format that has to choose among names."""

    def __init__(self, class_names: Mapping[int, str]) -> None:
        self.class_names = class_names

    @abstractmethod
    def read(self, message: Any) -> Segmentation:
        """Raises InputError for a message that is damaged or in another format."""

    def add_labels(self, message: Any) -> None:
        raise InputError("this segmentation_format has no label topic")

    def awaits_labels(self, stamp_ns: int) -> bool:
        return False


def is_split_by_shape(label: str) -> bool:
    return fold(label) in ("traffic_light", "traffic_sign")


def single_channel_ids(message: Any) -> NDArray[Any]:
    ids, encoding = decode_ids(message)
    if ids.ndim != 2:
        raise InputError(
            f"the id image is {encoding}, and this segmentation_format has one channel; "
            "CARLA's images need segmentation_format carla, and Gazebo's gazebo"
        )
    return ids


def colour_ids(message: Any, channels: int) -> NDArray[np.uint32]:
    """Each pixel as red + green x 256 + blue x 65536."""
    pixels, encoding = decode_ids(message)
    # Compression can take the alpha channel away. `format` then starts with what the camera published.
    published = message.format.partition(";")[0].strip().lower() if is_compressed(message) else encoding
    if encoding not in _TO_RGBA or (published in _TO_RGBA and len(published.rstrip("8")) != channels):
        raise InputError(f"the id image is {encoding}; CARLA's is bgra8 and Gazebo's rgb8: check segmentation_format")
    conversion = _TO_RGBA[encoding]
    packed = (pixels.copy() if conversion is None else cv2.cvtColor(pixels, conversion)).view("<u4")[..., 0]
    packed &= 0xFFFFFF
    return packed


def detected(
    name: str, score: float, class_names: Mapping[int, str], box: Sequence[float], track: str, position: int
) -> Instance:
    """`box` is the centre, the size and the angle. The id is `track` if a number, or else the place in the message."""
    x, y, width, height, angle = box
    if name.strip().isdecimal():
        if not class_names:
            raise InputError(f"a detection's class is the number {name}; set class_names, such as '0=person, 2=car'")
        name = class_names.get(int(name[:20]), f"class {name}")
    if not all(map(math.isfinite, box)) or width < 0 or height < 0:
        raise InputError(f"a detection has the box centre ({x}, {y}) and size {width} x {height}")
    number = int(track) if track.isdecimal() and len(track) <= 18 else position
    # A publisher without scores leaves them at 0. Those of a scale other than probability say nothing here either.
    score = score if 0 < score < 1 else 1.0
    return Instance(name, turned_box(x, y, width, height, angle), None, number, track or None, score)
