"""What is published for real lights, as they are and through a faulty camera."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from attr_perception.datasets.coco import read_coco
from attr_perception.datasets.records import pictures_of
from attr_perception.objects import Box, Image, Instance
from attr_perception.pipeline import Pipeline
from attr_perception.tables import print_table
from attr_perception.taxonomy import LAMPS

LIT = LAMPS[:3]


def views(rgb: Image, box: Box) -> Iterator[tuple[str, Image, Box]]:
    x0, y0, x1, y1 = box
    turned, lower = (x0, len(rgb) - y1, x1, len(rgb) - y0), 0.4 * (y1 - y0)
    yield "as it is", rgb, box
    yield "upside down", rgb[::-1], turned
    yield "upside down, grey", np.repeat(rgb[::-1, :, 1:2], 3, 2), turned
    yield "red and blue swapped", rgb[..., ::-1], box
    yield "box 40% too low", rgb, (x0, y0 + lower, x1, y1 + lower)


def report_lights(path: Path, settings: dict[str, Any]) -> None:
    pipeline, counts = Pipeline(**settings), defaultdict[str, Counter[tuple[str, str]]](Counter)
    for picture, lights in pictures_of(each for each in read_coco(path) if len(each.attributes.get("state", ())) == 1):
        for record in lights:
            for name, rgb, box in views(picture, record.box):
                (light,) = pipeline.predict(rgb, [Instance(record.label, box)])
                counts[name][record.attributes["state"][0], light.attributes["state"].value] += 1
    rows = [
        [name, *(" / ".join(str(row[true, said]) for said in (*LIT, "off", "unknown")) for true in LIT)]
        for name, row in counts.items()
    ]
    print_table(f"{path}: published as red / yellow / green / off / unknown", ["View", *LIT], rows)
