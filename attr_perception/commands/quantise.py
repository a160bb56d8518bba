"""`attr-perception quantise`: add an INT8 objects graph to a model, if it is faster here and about as accurate."""

import argparse
import logging
from pathlib import Path

from attr_perception.files import atomic_output, require_free
from attr_perception.model.folder import DEFAULT_MODEL, Model, files_of_model
from attr_perception.training.export.quantise import quantise


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a shipped model's name, or a model folder")
    parser.add_argument("--train", nargs="+", type=Path, required=True, help="COCO files that set the number ranges")
    parser.add_argument("--val", nargs="+", type=Path, required=True, help="COCO files on which the loss is measured")
    parser.add_argument("--out", type=Path, required=True, help="the new model folder")
    parser.add_argument("--overwrite", action="store_true")


def run(arguments: argparse.Namespace) -> None:
    logging.getLogger().setLevel(logging.ERROR)  # the quantiser gives its general advice as warnings
    model = Model.load(arguments.model)
    require_free(arguments.out, arguments.overwrite, [model.folder], is_folder=True)
    with atomic_output(arguments.out, arguments.overwrite, files_of_model) as draft:
        quantise(model, arguments.train, arguments.val, draft)
    print(f"Wrote {arguments.out}")
