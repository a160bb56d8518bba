"""`attr-perception predict`: attributes for the objects of a COCO file, written into a copy of it."""

import argparse
import json
from contextlib import ExitStack
from pathlib import Path

import cv2

from attr_perception.commands.flags import MODEL_FLAGS, add_settings, given_settings
from attr_perception.datasets.coco import coco_records, is_crowd
from attr_perception.datasets.coco_writing import add_predictions
from attr_perception.datasets.records import pictures_of, require_pictures
from attr_perception.errors import InputError
from attr_perception.files import atomic_output, read_json, require_free
from attr_perception.outputs.drawing import annotate
from attr_perception.pipeline import Pipeline
from attr_perception.pipeline.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("coco", type=Path, help="a COCO file with boxes, and masks if you have them")
    parser.add_argument("--out", type=Path, required=True, help="the COCO file to write")
    parser.add_argument("--images", type=Path, help="where the images' names start (default: the COCO file's folder)")
    parser.add_argument("--overwrite", action="store_true", help="replace a file at --out")
    parser.add_argument(
        "--draw", type=Path, metavar="DIR", help="also draw the results on the pictures, into this new folder"
    )
    parser.add_argument("--replace-labels", action="store_true", help="put predictions in place of existing labels")
    add_settings(parser, Settings, "pipeline", (*MODEL_FLAGS, "min_confidence"))


def run(arguments: argparse.Namespace) -> None:
    document = read_json(arguments.coco)
    records = coco_records(document, arguments.coco, arguments.images)
    require_free(arguments.out, arguments.overwrite, [arguments.coco], is_folder=False)
    if arguments.draw and arguments.draw.exists() and (arguments.draw.is_file() or any(arguments.draw.iterdir())):
        raise InputError(f"{arguments.draw} exists; --draw needs a new folder")
    annotations = {
        record: each for record, each in zip(records, document["annotations"], strict=True) if not is_crowd(each)
    }
    require_pictures(annotations)
    pipeline, done = Pipeline(**given_settings(arguments, Settings)), 0
    with ExitStack() as stack:
        draft = stack.enter_context(atomic_output(arguments.out, arguments.overwrite))
        drawings = stack.enter_context(atomic_output(arguments.draw)) if arguments.draw else None
        if drawings:
            drawings.mkdir()
        for number, (rgb, instances) in enumerate(pictures_of(annotations), 1):
            results = pipeline.predict(rgb, instances.values())
            if drawings and instances:
                picture = annotate(rgb, results, list(instances.values()), taxonomy=pipeline.model.taxonomy)
                name = f"{number:05}_{next(iter(instances)).image.stem}.jpg"
                cv2.imencode(".jpg", picture[..., ::-1])[1].tofile(drawings / name)
            for record, result in zip(instances, results, strict=True):
                if result.attributes:
                    add_predictions(annotations[record], record, result, arguments.replace_labels)
                    done += 1
        draft.write_text(json.dumps(document), encoding="utf-8")
    print(f"{arguments.out}: attributes for {done} of {len(records)} objects")
