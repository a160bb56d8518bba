"""`attr-perception predict`: attributes for the objects of a COCO file, written into a copy of it."""

import argparse
import json
import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

from attr_perception import settings
from attr_perception.coco import coco_records
from attr_perception.errors import InputError
from attr_perception.files import atomic_output, read_json
from attr_perception.objects import UNKNOWN, Instance, ObjectAttributes
from attr_perception.pipeline import Pipeline
from attr_perception.records import Record, read_image
from attr_perception.taxonomy import find_name

PREDICTED = "predicted_attributes"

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
    by_image: defaultdict[Path, list[tuple[Record, dict[str, Any]]]] = defaultdict(list)
    for record, annotation in zip(records, document["annotations"], strict=True):
        if annotation.get("iscrowd") not in (1, "1") or _is_cvat_mask(annotation):
            by_image[record.image].append((record, annotation))
    if missing := [image for image in by_image if not image.is_file()]:
        raise InputError(f"{len(missing)} of {len(by_image)} images are missing, such as {missing[0]}; see --images")
    done = 0
    with atomic_output(arguments.out, arguments.overwrite) as draft:
        pipeline = Pipeline(**settings.from_arguments(arguments))
        for image, entries in tqdm(by_image.items(), unit=" images", disable=None):
            rgb = read_image(image)
            usable = [(each, entry) for entry in entries if (each := _instance(entry[0], *rgb.shape[:2]))]
            results = pipeline.predict(rgb, [instance for instance, _ in usable])
            for (_, (record, annotation)), result in zip(usable, results, strict=True):
                if result.attributes:
                    _annotate(annotation, record, result, arguments.replace_labels)
                    done += 1
        draft.write_text(json.dumps(document), encoding="utf-8")
    print(f"{arguments.out}: attributes for {done} of {len(records)} objects")


def _is_cvat_mask(annotation: dict[str, Any]) -> bool:
    """CVAT marks every painted mask as a crowd, and gives every annotation `occluded`."""
    return "occluded" in (annotation.get("attributes") or {})


def _instance(record: Record, height: int, width: int) -> Instance | None:
    try:
        return record.instance(height, width)
    except InputError as error:
        logger.warning("%s; it is left as it is", error)
        return None


def _annotate(annotation: dict[str, Any], record: Record, result: ObjectAttributes, replace_labels: bool) -> None:
    """`attributes` gets the values that are known, and PREDICTED every result and whether it was put there."""
    attributes = annotation["attributes"] = annotation.get("attributes") or {}
    spellings = list(attributes)
    for name, earlier in (annotation.get(PREDICTED) or {}).items():
        key = find_name(name, record.attributes)
        # An earlier run's value that nobody has changed since is no label.
        if key and earlier.get("applied") and record.attributes[key] == (earlier.get("value"),):
            del record.attributes[key], attributes[key]
    annotation[PREDICTED] = {}
    for name, attribute in result.attributes.items():
        applied = attribute.value != UNKNOWN and (replace_labels or not find_name(name, record.attributes))
        if applied:
            attributes[find_name(name, spellings) or name] = attribute.value
        confidence = round(attribute.confidence, 4)
        annotation[PREDICTED][name] = {"value": attribute.value, "confidence": confidence, "applied": applied}
