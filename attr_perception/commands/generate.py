"""`attr-perception generate`: drawn lights and signs, empty boxes, repainted vehicles, or changed real lights."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from attr_perception.commands.flags import refuse_unused
from attr_perception.datasets.coco import read_coco
from attr_perception.errors import InputError
from attr_perception.files import atomic_output, require_free
from attr_perception.training.generate.camera import Backgrounds, Sample
from attr_perception.training.generate.dataset import Degraded, Drawn, files_of_dataset, write_dataset
from attr_perception.training.generate.dice import Dice
from attr_perception.training.generate.empty_boxes import EmptyBoxes
from attr_perception.training.generate.lettering import Lettering
from attr_perception.training.generate.repaint import Repainter
from attr_perception.training.generate.stencils import Stenciller

MAX_COUNT = 2_000_000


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
    add("--empty-boxes", type=Path, nargs="+", metavar="COCO", help="instead, cut boxes with no object from these")
    add("--stencil", type=Path, nargs="+", metavar="COCO", help="instead, make arrows and figures of these round lamps")
    add = parser.add_argument
    add("--workers", type=int, default=os.cpu_count(), help="processes (default: one for each core)")
    add("--overwrite", action="store_true")


def run(arguments: argparse.Namespace) -> None:
    if not 1 <= arguments.count <= MAX_COUNT or arguments.workers < 1:
        raise InputError(f"--count must be from 1 to {MAX_COUNT}, and --workers at least 1")
    real = arguments.hard_lights or arguments.repaint
    files = [real] if real else arguments.empty_boxes or arguments.stencil
    if files:
        refuse_unused(arguments, ("backgrounds", "fonts"), "with --hard-lights, --repaint, --empty-boxes or --stencil")
    sources = {file: read_coco(file) for file in files or arguments.backgrounds}
    records = [record for in_file in sources.values() for record in in_file]
    require_free(arguments.out, arguments.overwrite, {*sources, *(record.image for record in records)}, is_folder=True)
    draw: Callable[[int, Dice], Sample]
    if arguments.hard_lights:
        draw = Degraded(records, real)
    elif arguments.repaint:
        draw = Repainter(records, real)
    elif arguments.empty_boxes:
        draw = EmptyBoxes(sources, Dice(str(arguments.seed)))
    elif arguments.stencil:
        draw = Stenciller(records)
    else:
        draw = Drawn(Lettering(arguments.fonts), Backgrounds(records, Dice(str(arguments.seed))))
    name = "val.json" if arguments.hard_lights else "train.json"
    with atomic_output(arguments.out, arguments.overwrite, files_of_dataset) as draft:
        write_dataset(draft / name, draw, arguments.count, arguments.seed, arguments.workers)
    print(f"{arguments.out / name}: {arguments.count} samples")
