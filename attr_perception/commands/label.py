"""`attr-perception label`: soft labels from a teacher, for the attributes that have text prompts."""

import argparse
from pathlib import Path

from attr_perception.bags.frames import read_frames
from attr_perception.bags.topics import Topics
from attr_perception.commands import flags
from attr_perception.datasets.coco import coco_records, picture_paths
from attr_perception.errors import InputError
from attr_perception.files import read_json, require_free
from attr_perception.inputs.settings import InputSettings
from attr_perception.training.labelling.from_bag import coco_of_frames
from attr_perception.training.labelling.labels import Labeller
from attr_perception.training.labelling.teacher import Teacher


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, help="a COCO .json file, or a bag with a camera and a segmenter")
    add("--taxonomy", type=Path, required=True, help="a YAML file whose attributes have `prompts`")
    add("--out", type=Path, required=True, help="the COCO file to write; sheets and cache go beside it")
    add("--attributes", nargs="+", metavar="NAME", help="default: all that have prompts")
    add("--images", type=Path, help="where a COCO file's image names start (default: its folder)")
    add("--teacher", default="google/siglip2-base-patch16-224", help="a hub name or a folder (default: %(default)s)")
    add("--temperature", type=flags.positive, default=0.5, help="lower makes labels sharper (default: %(default)s)")
    add("--min-pixels", type=int, default=400, help="skip objects with fewer visible pixels (default: %(default)s)")
    add("--min-visible", type=float, default=0.25, help="skip masks that fill less of their box (default: %(default)s)")
    add("--cache", type=Path, help="a file of embeddings to share between runs (default: beside --out)")
    add("--overwrite", action="store_true")
    add("--every", type=float, metavar="SECONDS", help="time between the frames of a bag (default: 1)")
    flags.add_topics(parser, flags.INPUT_ROLES)
    flags.add_settings(parser, InputSettings, "a bag's messages")


def run(arguments: argparse.Namespace) -> None:
    out, source = arguments.out.resolve(), arguments.input
    if out.suffix.lower() != ".json":
        raise InputError(f"{out}: --out must be a .json file")
    require_free(out, arguments.overwrite, [source, arguments.taxonomy], is_folder=False)
    labeller = Labeller(arguments.taxonomy, arguments.attributes, out)
    if source.suffix.lower() == ".json":
        flags.refuse_unused(arguments, [*InputSettings.model_fields, *flags.INPUT_ROLES, "every"], "on a COCO file")
        document, images = read_json(source), arguments.images
    else:
        flags.refuse_unused(arguments, ["images"], "on a bag")
        frames = read_frames(
            source, Topics(**flags.given_topics(arguments)), **flags.given_settings(arguments, InputSettings)
        )
        images = out.with_name(f"{out.name}.frames")
        document = coco_of_frames(frames, 1 if arguments.every is None else arguments.every, images)
    records = coco_records(document, source, images)
    wanted = labeller.unlabelled(records)
    teacher = Teacher(arguments.teacher, arguments.cache or labeller.work / "embeddings.sqlite")
    labeller.label(wanted, teacher, arguments.temperature, arguments.min_pixels, arguments.min_visible)
    labeller.write(document, records, picture_paths(document, source, images))
