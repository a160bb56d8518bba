"""`attr-perception label`: soft labels from a teacher, for the attributes that have text prompts."""

import argparse
import json
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from attr_perception import settings
from attr_perception.coco import coco_records, picture_paths
from attr_perception.errors import InputError
from attr_perception.files import atomic_output, read_json, require_free
from attr_perception.inputs.settings import InputSettings
from attr_perception.objects import Image, Instance
from attr_perception.records import Record, read_image
from attr_perception.replay.frames import read_frames
from attr_perception.replay.topics import add_topic_arguments, given_topics
from attr_perception.taxonomy import AttributeSpec, Taxonomy, find_name, fold
from attr_perception.training.label_bag import coco_of_frames
from attr_perception.training.label_sheets import TILE, spread, write_sheet
from attr_perception.training.label_teacher import Teacher, cut_out

BATCH = 8

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, help="a COCO .json file, or a bag with a camera and a segmenter")
    add("--taxonomy", type=Path, required=True, help="a YAML file whose attributes have `prompts`")
    add("--out", type=Path, required=True, help="the COCO file to write; sheets and cache go beside it")
    add("--attributes", nargs="+", metavar="NAME", help="default: all that have prompts")
    add("--images", type=Path, help="where a COCO file's image names start (default: its folder)")
    add("--teacher", default="google/siglip2-base-patch16-224", help="a hub name or a folder (default: %(default)s)")
    add("--temperature", type=float, default=0.5, help="lower makes labels sharper (default: %(default)s)")
    add("--min-pixels", type=int, default=400, help="skip objects with fewer visible pixels (default: %(default)s)")
    add("--min-visible", type=float, default=0.25, help="skip masks that fill less of their box (default: %(default)s)")
    add("--cache", type=Path, help="a file of embeddings to share between runs (default: beside --out)")
    add("--overwrite", action="store_true")
    add(
        "--every",
        type=float,
        metavar="SECONDS",
        help="time between the frames taken from a bag (default: 1)",
    )
    add_topic_arguments(parser, ("image", "segmentation", "labels"))
    settings.add_arguments(parser, of=InputSettings, title="a bag's messages")


def run(arguments: argparse.Namespace) -> None:
    out: Path = arguments.out.resolve()
    work = out.with_name(f"{out.name}.work")
    if (
        out.is_dir()
        or out in (arguments.input.resolve(), arguments.taxonomy.resolve())
        or out.suffix.lower() != ".json"
    ):
        raise InputError(f"{out}: --out must be a .json file other than the input")
    require_free(out, arguments.overwrite)
    if not 0 < arguments.temperature < np.inf:
        raise InputError("--temperature must be above 0")
    taxonomy = Taxonomy.load(arguments.taxonomy)
    prompted = _prompted(taxonomy, arguments.attributes, arguments.taxonomy)
    document, root = _read(arguments, out)
    records = coco_records(document, arguments.input, root)

    def attributes_of(record: Record) -> list[AttributeSpec]:
        category = taxonomy.category_of(record.label)
        return prompted[category.name] if category else []

    for record in records:
        for spec in attributes_of(record):
            record.soft_labels.pop(spec.name, None)
    wanted = [record for record in records if any(_candidates(record, spec) for spec in attributes_of(record))]
    if not wanted:
        raise InputError(f"{arguments.input}: no object lacks an attribute that has prompts in {arguments.taxonomy}")
    work.mkdir(parents=True, exist_ok=True)
    teacher = Teacher(arguments.teacher, arguments.cache or work / "embeddings.sqlite")
    views = (
        (record, cut_out(rgb, instance, teacher.size))
        for record, rgb, instance in _located(tqdm(sorted(wanted, key=lambda record: record.image), disable=None))
        if _readable(instance, arguments.min_pixels, arguments.min_visible)
    )
    labelled: dict[AttributeSpec, list[Record]] = {}
    while batch := dict(islice(views, BATCH)):
        for record, embedding in zip(batch, teacher.embed(list(batch.values())), strict=True):
            for spec in attributes_of(record):
                if (values := _candidates(record, spec)) and _applies(record, spec):
                    record.soft_labels[spec.name] = teacher.probabilities(
                        embedding, spec, values, arguments.temperature
                    )
                    labelled.setdefault(spec, []).append(record)

    _write_coco(document, records, picture_paths(document, arguments.input, root), out)
    for category in taxonomy.categories.values():
        for name in category.attributes:
            _sheet(work, category.name, name).unlink(missing_ok=True)
    for name, specs in prompted.items():
        for spec in specs:
            _review(spec, labelled.get(spec, []), _sheet(work, name, spec.name))
    count = len({record for group in labelled.values() for record in group})
    log.info("%s: %d objects model-labelled, %d too small or hidden", out, count, len(wanted) - count)


def _read(arguments: argparse.Namespace, out: Path) -> tuple[Any, Path | None]:
    """The input as a COCO document, and the folder from which its image names start."""
    if arguments.input.suffix.lower() == ".json":
        of_bags = [
            *settings.from_arguments(arguments, InputSettings),
            "image_topic",
            "segmentation_topic",
            "labels_topic",
        ]
        settings.refuse_unused(arguments, [*of_bags, "every"], "on a COCO file")
        return read_json(arguments.input), arguments.images
    settings.refuse_unused(arguments, ["images"], "on a bag")
    frames = read_frames(
        arguments.input, given_topics(arguments), **settings.from_arguments(arguments, of=InputSettings)
    )
    folder = out.with_name(f"{out.name}.frames")
    return coco_of_frames(frames, 1 if arguments.every is None else arguments.every, folder), folder


def _prompted(taxonomy: Taxonomy, names: Sequence[str] | None, source: Path) -> dict[str, list[AttributeSpec]]:
    chosen = {
        name: [
            spec for spec in category.attributes.values() if spec.prompts and (not names or find_name(spec.name, names))
        ]
        for name, category in taxonomy.categories.items()
    }
    specs = [spec for group in chosen.values() for spec in group]
    for name in names or ():
        if not find_name(name, (spec.name for spec in specs)):
            raise InputError(f"{source}: no attribute '{name}' has prompts")
    for spec in specs:
        if missing := [value for value in spec.values if not spec.prompts.get(value)]:
            raise InputError(f"{source}: {spec.name} has no prompt for {', '.join(missing)}")
    return chosen


def _human(record: Record, name: str) -> tuple[str, ...]:
    return record.attributes.get(find_name(name, record.attributes) or "", ())


def _candidates(record: Record, spec: AttributeSpec) -> list[str]:
    """The values that the teacher may choose among; none where a person chose one, or one that is not taught."""
    human = _human(record, spec.name)
    if len(human) == 1 or not all(find_name(value, spec.values) for value in human):
        return []
    allowed = human or spec.label_allows.get(fold(record.label), spec.values)
    return [value for value in spec.values if find_name(value, allowed)]


def _applies(record: Record, spec: AttributeSpec) -> bool:
    if spec.only_if is None:
        return True
    name, value = spec.only_if
    return [fold(value)] == list(map(fold, _human(record, name))) or record.soft_labels.get(name, {}).get(
        value, 0
    ) > 0.5


def _located(records: Iterable[Record]) -> Iterator[tuple[Record, Image, Instance]]:
    read = lru_cache(maxsize=1)(read_image)
    for record in records:
        rgb = read(record.image)
        try:
            yield record, rgb, record.instance(*rgb.shape[:2])
        except InputError as error:
            log.warning("left as it is: %s", error)


def _readable(instance: Instance, min_pixels: int, min_visible: float) -> bool:
    x0, y0, x1, y1 = instance.box
    area = (x1 - x0) * (y1 - y0)
    visible = area if instance.mask is None else np.count_nonzero(instance.mask)
    return bool(visible >= max(min_pixels, min_visible * area))


def _write_coco(document: Any, records: Sequence[Record], paths: Sequence[Path], out: Path) -> None:
    for image, path in zip(document["images"], paths, strict=True):
        image["file_name"] = os.path.relpath(path.parent.resolve() / path.name, out.parent)
    for annotation, record in zip(document["annotations"], records, strict=True):
        annotation.pop("model_labelled", None)
        if record.soft_labels:
            annotation["model_labelled"] = record.soft_labels
    with atomic_output(out, overwrite=True) as draft:
        draft.write_text(json.dumps(document))


def _sheet(work: Path, category: str, attribute: str) -> Path:
    return work / f"{category}.{attribute}.png".replace("/", "_")


def _review(spec: AttributeSpec, records: Sequence[Record], path: Path) -> None:
    """A row for each value, from the teacher's surest example to its least sure."""
    ranked: dict[str, list[tuple[float, Record]]] = {value: [] for value in spec.values}
    for record in records:
        value, probability = max(record.soft_labels[spec.name].items(), key=lambda item: item[1])
        ranked[value].append((probability, record))
    rows = {}
    for value, examples in ranked.items():
        examples.sort(key=lambda example: -example[0])
        rows[f"{value} ({len(examples)})"] = [
            (cut_out(rgb, instance, TILE), f"#{record.id}  {record.soft_labels[spec.name][value]:.2f}")
            for record, rgb, instance in _located(examples[place][1] for place in spread(len(examples)))
        ]
    with atomic_output(path, overwrite=True) as draft:
        write_sheet(draft, rows)
    log.info("%s: %s", path, ", ".join(rows))
