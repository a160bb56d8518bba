"""`attr-perception evaluate`: score a model folder on labelled images."""

import argparse
import json
from pathlib import Path

from attr_perception import settings
from attr_perception.errors import InputError
from attr_perception.files import atomic_output, require_free
from attr_perception.pipeline import Pipeline
from attr_perception.training.evaluate_records import Evaluation, evaluate_records
from attr_perception.training.evaluate_tables import describe
from attr_perception.training.readers import FORMATS, read_dataset

TOGETHER = "all datasets together"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("datasets", nargs="+", type=Path, metavar="DATASET", help="an annotation file or a folder")
    parser.add_argument("--format", default="coco", help=f"one of {', '.join(FORMATS)} (default: coco)")
    parser.add_argument("--images", type=Path, help="the images' folder, where it is not the format's usual one")
    parser.add_argument("--split", help="train or test for cub and visual_genome; sequences for kitti, as 0000,0001")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every score to this file")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")
    settings.add_arguments(parser, only={"model", "backend", "threads", "engine_dir", "min_confidence"})


def run(arguments: argparse.Namespace) -> None:
    datasets = {
        str(path): read_dataset(arguments.format, path, arguments.images, arguments.split)
        for path in arguments.datasets
    }
    pipeline = Pipeline(**settings.from_arguments(arguments))
    if arguments.json:
        images = {record.image for records in datasets.values() for record in records}
        _require_apart(arguments.json, [*arguments.datasets, pipeline.model.folder, *images])
        require_free(arguments.json, arguments.overwrite)
    evaluations = {name: evaluate_records(pipeline, records, name) for name, records in datasets.items()}
    if len(evaluations) > 1:
        evaluations[TOGETHER] = Evaluation.join(list(evaluations.values()))
    reports = {name: evaluation.report(pipeline.model.taxonomy) for name, evaluation in evaluations.items()}
    if arguments.json:
        document = {
            "model": pipeline.settings.model,
            "model_sha256": pipeline.model.sha256,
            "backend": pipeline.backend.name,
            "min_confidence": pipeline.settings.min_confidence,
            "datasets": reports,
        }
        with atomic_output(arguments.json, arguments.overwrite) as draft:
            draft.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
    print("\n".join(describe(name, report) for name, report in reports.items()), end="")


def _require_apart(output: Path, inputs: list[Path]) -> None:
    if output.is_dir():
        raise InputError(f"{output} is a folder; --json takes a file's name")
    if output.exists():
        target = output.resolve()
        if any(target.is_relative_to(path.resolve()) for path in inputs):
            raise InputError(f"{output} is an input of this command; choose another name for --json")
