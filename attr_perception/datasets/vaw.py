"""VAW (Pham et al., 2021): positive and negative attributes on Visual Genome's images."""

from pathlib import Path
from typing import Any

from attr_perception.datasets import parsing
from attr_perception.datasets.parsing import NEGATIVE, POSITIVE, corners, id_text, names
from attr_perception.datasets.records import Record


def read_vaw(path: Path, images: Path | None = None) -> list[Record]:
    image_of = parsing.genome_images(images or path.parent)

    def record(entry: Any) -> Record:
        positive, negative = set(names(entry["positive_attributes"])), set(names(entry["negative_attributes"]))
        # An attribute in both lists says nothing.
        attributes = {name: POSITIVE if name in positive else NEGATIVE for name in sorted(positive ^ negative)}
        return Record(
            image=image_of(id_text(entry["image_id"])),
            label=parsing.text_of(entry, "object_name"),
            box=corners(entry["instance_bbox"]),
            segmentation=_polygons(entry.get("instance_polygon")),
            attributes=attributes,
            group=id_text(entry["image_id"]),
            id=int(entry["instance_id"]),
        )

    return parsing.parse_json_list(path, record)


def _polygons(outline: Any) -> list[list[float]] | None:
    if not outline:
        return None
    # The dataset's README shows one polygon, and its users' loaders read a list of them.
    is_one_polygon = bool(outline[0]) and not isinstance(outline[0][0], list)
    polygons = [outline] if is_one_polygon else outline
    return [[float(number) for x, y in polygon for number in (x, y)] for polygon in polygons]
