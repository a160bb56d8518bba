"""How messages are read. The node's parameters and the commands' flags are made from this one list."""

import re
from typing import Annotated

from pydantic import model_validator

from attr_perception.errors import InputError
from attr_perception.inputs.camera import CHANNEL_ORDERS, Camera
from attr_perception.inputs.ego import Matrix, parse_mountings
from attr_perception.inputs.formats import FORMATS
from attr_perception.inputs.pairing import MAX_QUEUE, MAX_WAIT_S
from attr_perception.inputs.scaling import FITS, NEEDS_SIZE
from attr_perception.schema import Section, choice, setting


class InputSettings(Section):
    """What the camera and the segmenter publish."""

    segmentation_format: Annotated[str, choice(FORMATS)] = setting(
        "cityscapes", f"what the segmenter publishes: {', '.join(FORMATS)}"
    )
    class_names: str = setting(
        "", "names for the segmenter's class numbers, in place of the format's own: '1=car, 2=person', or a list from 0"
    )
    segmentation_fit: Annotated[str, choice(FITS)] = setting(
        FITS[0], f"how a segmentation of another size lies on the image: {', '.join(FITS)}"
    )
    segmentation_size: str = setting(
        "", "the picture that detections refer to, such as 640x640, if their message does not say; empty: the camera's"
    )
    pairing_tolerance_s: float = setting(0.01, "the most by which the two stamps of a pair may differ", 0, 1)
    segmentation_offset_s: float = setting(
        0.0, "by how much a segmentation's stamp is later than its image's", -4e9, 4e9
    )
    pairing_queue: int = setting(
        0, f"how many messages of a topic may wait for their partner; 0: those of {MAX_WAIT_S} s", 0, MAX_QUEUE
    )
    channel_order: Annotated[str, choice(CHANNEL_ORDERS)] = setting(
        "auto", "rgb or bgr, for a camera whose encoding does not say (8UC3) or is wrong"
    )
    bit_depth: int = setting(0, "the bits that a 16-bit camera fills, from 8 to 16; 0 finds out", 0, 16)
    camera_mounting: str = setting(
        "", "x, y, z, roll, pitch, yaw of each camera's body in the odometry's child frame; empty: from /tf_static"
    )

    @model_validator(mode="after")
    def _can_work(self) -> "InputSettings":
        if 0 < self.bit_depth < 8:
            raise InputError(f"bit_depth: {self.bit_depth} is neither 0 nor from 8 to 16")
        parse_mountings(self.camera_mounting)
        reader = FORMATS[self.segmentation_format](self.names_by_number())
        if not (self.size() or reader.states_size or self.segmentation_fit == FITS[0]):
            raise InputError(f"{self.segmentation_format}: {NEEDS_SIZE}")
        return self

    def camera(self) -> Camera:
        return Camera(self.channel_order, self.bit_depth)

    def mountings(self, cameras: int) -> list[Matrix | None]:
        given = parse_mountings(self.camera_mounting)
        if len(given) not in (0, cameras):
            raise InputError(f"camera_mounting: needs six numbers for each of {cameras}, and has {6 * len(given)}")
        return [*given] or [None] * cameras

    def size(self) -> tuple[int, int] | None:
        """`segmentation_size` as width and height."""
        if not self.segmentation_size.strip():
            return None
        sides = re.fullmatch(r"\W*([1-9]\d{0,4})\s*[x,*\u00d7 ]\s*([1-9]\d{0,4})\W*", self.segmentation_size.lower())
        if not sides:
            raise InputError(f"segmentation_size: '{self.segmentation_size}' is not WIDTHxHEIGHT, such as 640x640")
        return int(sides[1]), int(sides[2])

    def names_by_number(self) -> dict[int, str]:
        names: dict[int, str] = {}
        number = -1
        for entry in filter(str.strip, self.class_names.split(",")):
            key, separator, name = (part.strip() for part in entry.replace(":", "=").rpartition("="))
            if not name or (separator and not (key.isdecimal() and len(key) < 19)):
                raise InputError(f"class_names: '{entry.strip()}' is neither a name nor NUMBER=name")
            number = int(key) if separator else number + 1
            if number in names:
                raise InputError(f"class_names: the number {number} is given twice")
            names[number] = name
        return names
