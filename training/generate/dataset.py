"""Samples, made in parallel and written as a COCO folder."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from attr_perception.datasets.coco_writing import annotation_entry, category_entries, image_entry
from attr_perception.datasets.records import Record
from attr_perception.errors import MALFORMED, InputError
from attr_perception.files import read_json
from attr_perception.pictures import read_image
from attr_perception.taxonomy import street_taxonomy
from attr_perception.training.generate.camera import LIGHT, SIGN, UNREADABLE, VEHICLE, Backgrounds, Sample
from attr_perception.training.generate.dice import Dice
from attr_perception.training.generate.empty_boxes import PEDESTRIAN, TWO_WHEELER
from attr_perception.training.generate.hard_lights import hard_light
from attr_perception.training.generate.lettering import Lettering
from attr_perception.training.generate.lights import light_sample
from attr_perception.training.generate.signs import sign_sample
from attr_perception.training.labelling.sheets import spread, write_sheet

LABELS = (LIGHT, SIGN, VEHICLE, TWO_WHEELER, PEDESTRIAN)
LIT = (("red",), ("yellow",), ("green",))

Entry = tuple[dict[str, Any], dict[str, Any]]
"""A COCO image and its one annotation."""


class Drawn:
    """Lights and signs in turn."""

    def __init__(self, lettering: Lettering, backgrounds: Backgrounds) -> None:
        self._lettering, self._backgrounds = lettering, backgrounds

    def __call__(self, index: int, dice: Dice) -> Sample:
        if index % 2:
            return sign_sample(_speeds(), self._lettering, self._backgrounds, dice)
        return light_sample(self._backgrounds, dice)


class Degraded:
    """Real lights, made hard to read."""

    def __init__(self, records: Sequence[Record], source: Path) -> None:
        self._lights = [record for record in records if record.attributes.get("state") in LIT]
        if not self._lights:
            raise InputError(f"{source}: no object has a `state` of red, yellow or green")

    def __call__(self, index: int, dice: Dice) -> Sample:
        return hard_light(self._lights[index % len(self._lights)], dice)


def write_dataset(path: Path, draw: Callable[[int, Dice], Sample], count: int, seed: int, workers: int) -> None:
    (path.parent / "images").mkdir(parents=True)
    with ProcessPoolExecutor(workers, initializer=_start, initargs=(_Job(draw, seed, path.parent),)) as pool:
        try:
            images, annotations = zip(*pool.map(_make, range(count), chunksize=100), strict=True)
        finally:
            # Interrupted while it hands out the work, the pool would finish all of it before it lets go.
            pool.shutdown(cancel_futures=True)
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": category_entries(LABELS)}))
    _review(images, annotations, path.parent)


def _speeds() -> Sequence[str]:
    return street_taxonomy().categories[SIGN].attributes["speed_limit"].values


def files_of_dataset(folder: Path) -> Iterator[str]:
    for name in ("train.json", "val.json"):
        with suppress(*MALFORMED):
            images = read_json(folder / name)["images"]
            # Each is numbered in its name and in its group.
            if images and all(
                image["file_name"] == _picture_name(int(image["group"].split("/")[1])) for image in images
            ):
                yield from (name, "sheet.png", *(image["file_name"] for image in images))


def _picture_name(index: int) -> str:
    return f"images/{index:07}.jpg"


@dataclass
class _Job:
    draw: Callable[[int, Dice], Sample]
    seed: int
    folder: Path


_job: _Job


def _start(job: _Job) -> None:
    global _job
    _job = job


def _make(index: int) -> Entry:
    sample = _job.draw(index, Dice(f"{_job.seed}/{index}"))
    name, number = _picture_name(index), index + 1
    # Colour at full resolution: a lamp may be two pixels wide.
    options = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444, cv2.IMWRITE_JPEG_QUALITY, 96]
    cv2.imencode(".jpg", sample.rgb[..., ::-1], options)[1].tofile(_job.folder / name)
    annotation = annotation_entry(number, number, LABELS.index(sample.label) + 1, sample.box, sample.mask)
    annotation["attributes"] = sample.attributes
    if sample.attributes.get("speed_limit") not in (None, *_speeds()):
        # The network should be unsure of a number that it has no value for, not pick the nearest.
        del sample.attributes["speed_limit"]
        annotation["model_labelled"] = {"speed_limit": dict.fromkeys(_speeds(), round(1 / len(_speeds()), 6))}
    return image_entry(number, name, sample.rgb, f"{_job.seed}/{index}"), annotation


def _caption(name: str, value: str) -> str:
    """Short, to fit under a tile: `Lg` is a green arrow to the left."""
    if name.startswith("arrow_"):
        return "" if value == "none" else name.removeprefix("arrow_")[0].upper() + value[0]
    return value


def _review(images: Sequence[dict[str, Any]], annotations: Sequence[dict[str, Any]], folder: Path) -> None:
    groups: dict[str, list[tuple[Path, str]]] = {}
    for image, annotation in zip(images, annotations, strict=True):
        title, *details = (_caption(*label) for label in annotation["attributes"].items())
        if annotation["attributes"] == UNREADABLE:
            title = f"unreadable {LABELS[annotation['category_id'] - 1]}"
        groups.setdefault(title, []).append((folder / image["file_name"], " ".join(filter(None, details))))
    rows = {
        f"{title} ({len(group)})": [(read_image(group[place][0]), group[place][1]) for place in spread(len(group))]
        for title, group in sorted(groups.items())
    }
    write_sheet(folder / "sheet.png", rows)
