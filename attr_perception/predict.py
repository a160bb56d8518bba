"""`attr-perception predict`: attributes for the objects of a COCO file, written into a copy of it."""

import argparse
import json
import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

from attr_perception import settings
from attr_perception.coco import PREDICTED, attributes_of, coco_records, is_crowd
from attr_perception.errors import InputError
from attr_perception.files import atomic_output, read_json
from attr_perception.objects import UNKNOWN, Image, Instance, ObjectAttributes
from attr_perception.pipeline import Pipeline
from attr_perception.records import Record, read_image
from attr_perception.taxonomy import find_name

_Entry = tuple[Record, dict[str, Any]]

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("coco", type=Path, help="a COCO file with boxes, and masks if you have them")
    parser.add_argument("--out", type=Path, required=True, help="the COCO file to write")
    parser.add_argument("--images", type=Path, help="where the images' names start (default: the COCO file's folder)")
    parser.add_argument("--overwrite", action="store_true", help="replace a file at --out")
    parser.add_argument("--replace-labels", action="store_true", help="put predictions in place of existing labels")
    settings.add_arguments(parser, only=("model", "backend", "threads", "min_confidence", "engine_dir"))


def run(arguments: argparse.Namespace) -> None:
    document = read_json(arguments.coco)
    if arguments.out.is_dir() or (arguments.out.exists() and arguments.out.samefile(arguments.coco)):
        raise InputError(f"--out {arguments.out} is the input or a folder; choose another file name")
    records = coco_records(document, arguments.coco, arguments.images)
    by_image: defaultdict[Path, list[_Entry]] = defaultdict(list)
    for record, annotation in zip(records, document["annotations"], strict=True):
        if not is_crowd(annotation):
            by_image[record.image].append((record, annotation))
    if missing := [image for image in by_image if not image.is_file()]:
        raise InputError(f"{len(missing)} of {len(by_image)} images are missing, such as {missing[0]}; see --images")
    done = 0
    with atomic_output(arguments.out, arguments.overwrite) as draft:
        pipeline = Pipeline(**settings.from_arguments(arguments))
        for image, entries in tqdm(by_image.items(), unit=" images", disable=None):
            rgb = read_image(image)
            usable = _usable(entries, rgb)
            results = pipeline.predict(rgb, [instance for instance, _ in usable])
            for (_, (record, annotation)), result in zip(usable, results, strict=True):
                if result.attributes:
                    _annotate(annotation, record, result, arguments.replace_labels)
                    done += 1
        draft.write_text(json.dumps(document), encoding="utf-8")
    print(f"{arguments.out}: attributes for {done} of {len(records)} objects")


def _usable(entries: list[_Entry], rgb: Image) -> list[tuple[Instance, _Entry]]:
    usable, faults = [], set()
    for entry in entries:
        try:
            usable.append((entry[0].instance(*rgb.shape[:2]), entry))
        except InputError as error:
            faults.add(str(error))
    for fault in sorted(faults):
        logger.warning("left as it is: %s", fault)
    return usable


def _annotate(annotation: dict[str, Any], record: Record, result: ObjectAttributes, replace_labels: bool) -> None:
    """`attributes` gets the values that are known, and PREDICTED every result and whether it was put there."""
    attributes = annotation["attributes"] = attributes_of(annotation)
    # A value goes where the file has that attribute, in its spelling.
    places = dict.fromkeys((*record.attributes, *record.guesses), annotation) | dict.fromkeys(attributes, attributes)
    for key in record.guesses:
        del places[key][key]
    annotation[PREDICTED] = {}
    for name, attribute in result.attributes.items():
        applied = attribute.value != UNKNOWN and (replace_labels or not find_name(name, record.attributes))
        if applied:
            key = find_name(name, places) or name
            places.get(key, attributes)[key] = attribute.value
        confidence = round(attribute.confidence, 4)
        annotation[PREDICTED][name] = {"value": attribute.value, "confidence": confidence, "applied": applied}
