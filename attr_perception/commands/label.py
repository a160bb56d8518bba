"""`attr-perception label`: soft labels from a teacher, for the attributes that objects lack."""

import argparse
import logging
from collections.abc import Callable
from pathlib import Path

from attr_perception.bags.sources import Source
from attr_perception.commands import flags
from attr_perception.commands.flags.footage import FOOTAGE_FLAGS, add_footage, given_reading
from attr_perception.datasets.coco import coco_records, picture_paths, read_coco
from attr_perception.datasets.labels import labels_of
from attr_perception.errors import InputError
from attr_perception.files import read_json, require_free
from attr_perception.inputs.settings import InputSettings
from attr_perception.pipeline import Pipeline
from attr_perception.taxonomy import AttributeSpec, Category, Taxonomy
from attr_perception.training.labelling.answers import read_answers
from attr_perception.training.labelling.encoder import Encoder
from attr_perception.training.labelling.from_bag import coco_of_frames
from attr_perception.training.labelling.labels import Labeller, Selection, asked_attributes
from attr_perception.training.labelling.teachers import Asked, Modelled, Probed, Prompted, Teacher

_ENCODER = "google/siglip2-base-patch16-224"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, help="a COCO .json file or a bag; with --detect also a video or a folder of pictures")
    add("--taxonomy", type=Path, required=True, help="a YAML file with the attributes, and any `prompts`")
    add("--out", type=Path, required=True, help="the COCO file to write; sheets and cache go beside it")
    add("--attributes", nargs="+", metavar="NAME", help="default: all that the teacher can label")
    add("--images", type=Path, help="where a COCO file's image names start (default: its folder)")
    add("--teacher", default=_ENCODER, help="a hub name or a folder (default: %(default)s)")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--examples", type=Path, nargs="+", metavar="COCO", help="not by prompts, but by likeness to these")
    instead("--model", help="not by prompts, but by this model: a shipped one's name, or a folder")
    instead("--answers", type=Path, nargs="+", metavar="CSV", help="not by prompts, but from these tables")
    add("--temperature", type=flags.positive, default=0.5, help="lower makes labels sharper (default: %(default)s)")
    add("--min-pixels", type=int, default=400, help="skip objects with fewer visible pixels (default: %(default)s)")
    add("--min-visible", type=float, default=0.25, help="skip masks that fill less of their box (default: %(default)s)")
    add("--min-probability", type=float, help="drop labels that the teacher is less sure of")
    add("--limit", type=int, metavar="N", help="ask about the first N objects only")
    add("--only-labelled", action="store_true", help="leave out the objects that have no model label")
    add("--cache", type=Path, help="a file of embeddings to share between runs (default: beside --out)")
    add("--overwrite", action="store_true")
    add("--every", type=float, metavar="SECONDS", help="time between the frames of a bag (default: 1)")
    add_footage(parser, with_rate=False)
    flags.add_topics(parser, flags.INPUT_ROLES)
    flags.add_settings(parser, InputSettings, "a bag's messages")


def run(arguments: argparse.Namespace) -> None:
    out, source = arguments.out.resolve(), arguments.input
    if out.suffix.lower() != ".json":
        raise InputError(f"{out}: --out must be a .json file")
    require_free(out, arguments.overwrite, [source, arguments.taxonomy, *(arguments.examples or ())], is_folder=False)
    if (arguments.limit is not None and arguments.limit < 1) or not 0 <= (arguments.min_probability or 0) <= 1:
        raise InputError("--limit must be at least 1, and --min-probability from 0 to 1")
    taxonomy = Taxonomy.load(arguments.taxonomy)
    labeller = Labeller(taxonomy, out)
    asked, open_teacher = _teacher(arguments, taxonomy, arguments.cache or labeller.work / "embeddings.sqlite")
    if source.suffix.lower() == ".json":
        flags.refuse_unused(
            arguments, [*InputSettings.model_fields, *flags.INPUT_ROLES, *FOOTAGE_FLAGS, "every"], "on a COCO file"
        )
        document, images = read_json(source), arguments.images
    else:
        flags.refuse_unused(arguments, ["images"], "on a bag")
        every_s, images = 1 if arguments.every is None else arguments.every, out.with_name(f"{out.name}.frames")
        reading = given_reading(arguments, flags.given_settings(arguments, InputSettings))
        with Source(source, reading._replace(detect_hz=1 / max(every_s, 1e-9))) as opened:
            # A detector runs on no more frames than are wanted.
            document = coco_of_frames(opened.frames(taxonomy), 0 if reading.detector else every_s, images)
        for note in opened.notes.values():
            logging.getLogger(__name__).warning("%s", note)
    records = coco_records(document, source, images)
    if arguments.answers:
        flags.refuse_unused(arguments, ["attributes", "limit", "min_probability", "cache"], "with --answers")
        for table in arguments.answers:
            labeller.take(read_answers(table, records, taxonomy))
    else:
        wanted = labeller.unlabelled(records, asked)
        labeller.ask(open_teacher(), wanted, Selection(*(getattr(arguments, name) for name in Selection._fields)))
    labeller.write(document, records, picture_paths(document, source, images), arguments.only_labelled)


def _teacher(arguments: argparse.Namespace, taxonomy: Taxonomy, cache: Path) -> tuple[Asked, Callable[[], Teacher]]:
    """What it will be asked, and the way to open it, which takes long and so comes after every check."""
    names = arguments.attributes
    if arguments.model:
        pipeline = Pipeline(model=arguments.model)

        def is_known(category: Category, spec: AttributeSpec) -> bool:
            head = pipeline.model.heads.get(category.name, {}).get(spec.name)
            return bool(head and head.spec.values == spec.values and not spec.gate)

        asked = asked_attributes(taxonomy, names, is_known, f"the same values in {arguments.model}")
        return asked, lambda: Modelled(taxonomy, asked, pipeline)
    if arguments.examples:
        examples = [record for path in arguments.examples for record in read_coco(path)]
        shown = {
            label.spec
            for each in examples
            if (own := taxonomy.category_of(each.label))
            for label in labels_of(each, own)
        }
        asked = asked_attributes(taxonomy, names, lambda _, spec: spec in shown, "examples")
        return asked, lambda: Probed(
            taxonomy, asked, Encoder(arguments.teacher, cache, needs_text=False), examples, arguments.min_pixels
        )
    asked = asked_attributes(taxonomy, names, lambda _, spec: bool(spec.prompts), f"prompts in {arguments.taxonomy}")
    for spec in (spec for specs in asked.values() for spec in specs if not arguments.answers):
        if missing := [value for value in spec.values if not spec.prompts.get(value)]:
            raise InputError(f"{arguments.taxonomy}: {spec.name} has no prompt for {', '.join(missing)}")
    return asked, lambda: Prompted(
        taxonomy, asked, Encoder(arguments.teacher, cache, needs_text=True), arguments.temperature
    )
