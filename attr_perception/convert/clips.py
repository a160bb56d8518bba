"""A frame of a labelled clip: what every clip reader yields."""

from dataclasses import dataclass
from pathlib import Path

from attr_perception.objects import Image, Instance
from attr_perception.records import Record, read_image


@dataclass(eq=False)
class ClipFrame:
    stamp_ns: int
    """From the start of the clip."""
    image: Path
    size: tuple[int, int]
    """Height and width."""
    records: list[Record]
    """`id` is the true track; `attributes` are in the street taxonomy."""

    def rgb(self) -> Image:
        return read_image(self.image)

    def instances(self) -> list[Instance]:
        """One for each record; `instance_id` is the true track."""
        return [record.instance(*self.size) for record in self.records]
