"""`attr-perception generate`: a COCO file of drawn lights and signs, repainted vehicles, or a hard test of lights."""

import argparse
import json
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from attr_perception.coco import read_coco
from attr_perception.errors import MALFORMED, InputError
from attr_perception.files import atomic_output, read_json, require_free
from attr_perception.records import Record, read_image
from attr_perception.settings import refuse_unused
from attr_perception.taxonomy import street_taxonomy
from attr_perception.training.generate.camera import LIGHT, SIGN, Backgrounds, Sample
from attr_perception.training.generate.dice import Dice
from attr_perception.training.generate.hard_lights import hard_light
from attr_perception.training.generate.lettering import Lettering
from attr_perception.training.generate.lights import light_sample
from attr_perception.training.generate.repaint import VEHICLE, Repainter
from attr_perception.training.generate.signs import sign_sample
from attr_perception.training.label_coco import annotation_entry, category_entries, image_entry
from attr_perception.training.label_sheets import spread, write_sheet

MAX_COUNT = 2_000_000
LABELS = (LIGHT, SIGN, VEHICLE)
LIT = (("red",), ("yellow",), ("green",))

Entry = tuple[dict[str, Any], dict[str, Any]]
"""A COCO image and its one annotation."""

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, help="a folder for train.json, images/ and sheet.png")
    add("--count", type=int, default=10_000, help="samples, half of them lights (default: %(default)s)")
    add("--seed", type=int, default=0)
    add("--backgrounds", type=Path, nargs="+", default=[], metavar="COCO", help="training frames to cut them from")
    add("--fonts", type=Path, nargs="+", default=[], metavar="DIR", help="folders of more fonts for the signs")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--hard-lights", type=Path, metavar="COCO", help="instead, degrade this file's real lights into val.json")
    add("--repaint", type=Path, metavar="COCO", help="instead, give new colours to the vehicles that `label` read here")
    add = parser.add_argument
    add("--workers", type=int, default=os.cpu_count(), help="processes (default: one for each core)")
    add("--overwrite", action="store_true")


def run(arguments: argparse.Namespace) -> None:
    out: Path = arguments.out
    if not 1 <= arguments.count <= MAX_COUNT or arguments.workers < 1:
        raise InputError(f"--count must be from 1 to {MAX_COUNT}, and --workers at least 1")
    if out.is_file():
        raise InputError(f"{out}: is a file; --out takes a folder")
    require_free(out, arguments.overwrite)
    real = arguments.hard_lights or arguments.repaint
    if real:
        refuse_unused(arguments, ("backgrounds", "fonts"), "with --hard-lights or --repaint")
    sources = [real] if real else arguments.backgrounds
    records = [record for file in sources for record in read_coco(file)]
    for folder in {file.parent for file in (*sources, *(record.image for record in records))}:
        if folder.resolve().is_relative_to(out.resolve()):
            raise InputError(f"{out}: holds the input in {folder}; choose another --out")
    speeds = street_taxonomy().categories[SIGN].attributes["speed_limit"].values
    draw: Callable[[int, Dice], Sample]
    if arguments.hard_lights:
        draw = _Degraded([record for record in records if record.attributes.get("state") in LIT])
        if not draw.lights:
            raise InputError(f"{arguments.hard_lights}: no object has a `state` of red, yellow or green")
    elif arguments.repaint:
        draw = Repainter(records, arguments.repaint)
    else:
        draw = _Drawn(speeds, Lettering(arguments.fonts), Backgrounds(records, Dice(str(arguments.seed))))
    path = out / ("val.json" if arguments.hard_lights else "train.json")
    with atomic_output(out, arguments.overwrite, _earlier_files) as draft:
        (draft / "images").mkdir(parents=True)
        job = _Job(draw, speeds, arguments.seed, draft)
        with ProcessPoolExecutor(arguments.workers, initializer=_start, initargs=(job,)) as pool:
            images, annotations = zip(*pool.map(_make, range(arguments.count), chunksize=100), strict=True)
        document = {"images": images, "annotations": annotations, "categories": category_entries(LABELS)}
        (draft / path.name).write_text(json.dumps(document))
        _review(images, annotations, draft)
    log.info("%s: %d samples", path, arguments.count)


def _earlier_files(folder: Path) -> Iterator[str]:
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
class _Drawn:
    speeds: Sequence[str]
    lettering: Lettering
    backgrounds: Backgrounds

    def __call__(self, index: int, dice: Dice) -> Sample:
        if index % 2:
            return sign_sample(self.speeds, self.lettering, self.backgrounds, dice)
        return light_sample(self.backgrounds, dice)


@dataclass
class _Degraded:
    lights: Sequence[Record]

    def __call__(self, index: int, dice: Dice) -> Sample:
        return hard_light(self.lights[index % len(self.lights)], dice)


@dataclass
class _Job:
    draw: Callable[[int, Dice], Sample]
    speeds: Sequence[str]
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
    if sample.attributes.get("speed_limit") not in (None, *_job.speeds):
        # The network should be unsure of a number that it has no value for, not pick the nearest.
        del sample.attributes["speed_limit"]
        annotation["model_labelled"] = {"speed_limit": dict.fromkeys(_job.speeds, round(1 / len(_job.speeds), 6))}
    return image_entry(number, name, sample.rgb, f"{_job.seed}/{index}"), annotation


def _review(images: Sequence[dict[str, Any]], annotations: Sequence[dict[str, Any]], folder: Path) -> None:
    groups: dict[str, list[tuple[Path, str]]] = {}
    for image, annotation in zip(images, annotations, strict=True):
        title, *details = annotation["attributes"].values()
        groups.setdefault(title, []).append((folder / image["file_name"], " ".join(details)))
    rows = {
        f"{title} ({len(group)})": [(read_image(group[place][0]), group[place][1]) for place in spread(len(group))]
        for title, group in sorted(groups.items())
    }
    write_sheet(folder / "sheet.png", rows)
