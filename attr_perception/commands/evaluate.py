"""`attr-perception evaluate`: score a model folder on labelled images."""

import argparse
from pathlib import Path

from attr_perception.commands.flags import MODEL_FLAGS, add_settings, given_settings
from attr_perception.datasets.formats import FORMATS, read_dataset
from attr_perception.evaluation.stills import StillScores, evaluate_records
from attr_perception.evaluation.text import describe
from attr_perception.files import atomic_output, require_free, write_json
from attr_perception.pipeline import Pipeline
from attr_perception.pipeline.settings import Settings

TOGETHER = "all datasets together"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("datasets", nargs="+", type=Path, metavar="DATASET", help="an annotation file or a folder")
    parser.add_argument("--format", default="coco", help=f"one of {', '.join(FORMATS)} (default: coco)")
    parser.add_argument("--images", type=Path, help="the images' folder, where it is not the format's usual one")
    parser.add_argument("--split", help="train or test for cub and visual_genome; sequences for kitti, as 0000,0001")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every score to this file")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")
    add_settings(parser, Settings, "pipeline", (*MODEL_FLAGS, "min_confidence"))


def run(arguments: argparse.Namespace) -> None:
    place = (arguments.images, arguments.split)
    datasets = {str(path): read_dataset(arguments.format, path, *place) for path in arguments.datasets}
    pipeline = Pipeline(**given_settings(arguments, Settings))
    if arguments.json:
        images = {record.image for records in datasets.values() for record in records}
        sources = [*arguments.datasets, pipeline.model.folder]
        inside = [arguments.json for path in sources if arguments.json.resolve().is_relative_to(path.resolve())]
        require_free(arguments.json, arguments.overwrite, [*inside, *images], is_folder=False)
    evaluations = {name: evaluate_records(pipeline, records, name) for name, records in datasets.items()}
    if len(evaluations) > 1:
        evaluations[TOGETHER] = StillScores.join(list(evaluations.values()))
    reports = {name: evaluation.report(pipeline.model.taxonomy) for name, evaluation in evaluations.items()}
    if arguments.json:
        document = {
            "model": pipeline.settings.model,
            "model_sha256": pipeline.model.sha256,
            "backend": pipeline.backend.name,
            "min_confidence": pipeline.settings.min_confidence,
            "scales": pipeline.model.taxonomy.scales(),
            "datasets": reports | {name: reports[name] | {"results": evaluations[name].results} for name in datasets},
        }
        with atomic_output(arguments.json, arguments.overwrite) as draft:
            write_json(draft, document)
    print("\n".join(describe(name, report) for name, report in reports.items()), end="")
