"""How messages are read. The node's parameters and the commands' flags are made from this one list."""

from dataclasses import dataclass

from attr_perception.errors import InputError
from attr_perception.inputs.fitting import FITS
from attr_perception.inputs.formats import FORMATS
from attr_perception.settings import check_fields, setting
from attr_perception.taxonomy import find_name


@dataclass(frozen=True)
class InputSettings:
    """Fields follow the convention of attr_perception.settings.Settings."""

    segmentation_format: str = setting("cityscapes", f"what the segmenter publishes: {', '.join(FORMATS)}")
    class_names: str = setting(
        "", "names for the segmenter's class numbers, in place of the format's own: '1=car, 2=person', or a list from 0"
    )
    segmentation_fit: str = setting(FITS[0], f"how a segmentation of another size lies on the image: {', '.join(FITS)}")
    pairing_tolerance_s: float = setting(0.01, "the most by which the two stamps of a pair may differ", (0.0, 1.0))
    segmentation_offset_s: float = setting(
        0.0, "by how much the segmentation's stamps are later than those of their images", (-4e9, 4e9)
    )
    pairing_queue: int = setting(20, "how many messages of a topic may wait for their partner", (1, 1000))

    def __post_init__(self) -> None:
        check_fields(self)
        for name, choices in (("segmentation_format", tuple(FORMATS)), ("segmentation_fit", FITS)):
            choice = find_name(getattr(self, name), choices)
            if choice is None:
                raise InputError(f"{name}: '{getattr(self, name)}' is not one of {', '.join(choices)}")
            object.__setattr__(self, name, choice)
        FORMATS[self.segmentation_format](self.names_by_number())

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
