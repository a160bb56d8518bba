"""VAW (Pham et al., 2021): positive and negative attributes on Visual Genome's images."""

from pathlib import Path
from typing import Any

from attr_perception.records import Record
from attr_perception.training.readers.parsing import (
    NEGATIVE,
    POSITIVE,
    corners,
    genome_images,
    image_id,
    names,
    parse_json_list,
    text_of,
)


def read_vaw(path: Path, images: Path | None = None) -> list[Record]:
    image_of = genome_images(images or path.parent)

    def record(entry: Any) -> Record:
        positive, negative = set(names(entry["positive_attributes"])), set(names(entry["negative_attributes"]))
        # An attribute in both lists says nothing.
        attributes = {name: POSITIVE if name in positive else NEGATIVE for name in sorted(positive ^ negative)}
        return Record(
            image=image_of(image_id(entry)),
            label=text_of(entry, "object_name"),
            box=corners(entry["instance_bbox"]),
            segmentation=_polygons(entry.get("instance_polygon")),
            attributes=attributes,
            group=image_id(entry),
            id=int(entry["instance_id"]),
        )

    return parse_json_list(path, record)


def _polygons(outline: Any) -> list[list[float]] | None:
    if not outline:
        return None
    # The dataset's README shows one polygon, and its users' loaders read a list of them.
    is_one_polygon = bool(outline[0]) and not isinstance(outline[0][0], list)
    polygons = [outline] if is_one_polygon else outline
    return [[float(number) for x, y in polygon for number in (x, y)] for polygon in polygons]
