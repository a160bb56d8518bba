"""What is published for real lights, as they are and through a faulty camera: python benchmarks/lights.py COCO..."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from attr_perception.coco import read_coco
from attr_perception.objects import Box, Image
from attr_perception.pipeline import Instance, Pipeline
from attr_perception.records import read_image

LIT = ("red", "yellow", "green")


def views(rgb: Image, box: Box) -> Iterator[tuple[str, Image, Box]]:
    x0, y0, x1, y1 = box
    turned, lower = (x0, len(rgb) - y1, x1, len(rgb) - y0), 0.4 * (y1 - y0)
    yield "as it is", rgb, box
    yield "upside down", rgb[::-1], turned
    yield "upside down, grey", np.repeat(rgb[::-1, :, 1:2], 3, 2), turned
    yield "red and blue swapped", rgb[..., ::-1], box
    yield "box 40% too low", rgb, (x0, y0 + lower, x1, y1 + lower)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument("--model", default="glidenet")
    arguments = parser.parse_args()
    pipeline, read = Pipeline(model=arguments.model), lru_cache(maxsize=1)(read_image)
    for path in arguments.datasets:
        counts: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        for record in read_coco(path):
            if len(state := record.attributes.get("state", ())) == 1:
                for name, rgb, box in views(read(record.image), record.box):
                    (light,) = pipeline.predict(rgb, [Instance(record.label, box)])
                    counts[name][state[0], light.attributes["state"].value] += 1
        print(f"\n{path}: published as red / yellow / green / off / unknown")
        for name, row in counts.items():
            cells = (f"{true}: {' / '.join(str(row[true, said]) for said in (*LIT, 'off', 'unknown'))}" for true in LIT)
            print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
