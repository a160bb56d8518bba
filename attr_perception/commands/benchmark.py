"""`attr-perception benchmark`."""

import argparse
import os
from dataclasses import fields
from pathlib import Path

from attr_perception.benchmark.parts import DEFAULT_PARTS, PARTS, Benchmark
from attr_perception.commands.flags import MODEL_FLAGS, add_settings, given_settings, positive
from attr_perception.errors import InputError
from attr_perception.pipeline.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, data = parser.add_argument, os.environ.get("ATTR_PERCEPTION_DATA") or None
    add("--data", type=Path, default=data, help="KITTI MOTS, or a folder with native/ (default: $ATTR_PERCEPTION_DATA)")
    add("--only", nargs="+", choices=PARTS, default=DEFAULT_PARTS, help=f"default: {' '.join(DEFAULT_PARTS)}")
    add("--frames", type=int, help="of each synthetic scene (default: 120), or of each stream to the node (600)")
    add("--no-paper", action="store_true", help="leave out the paper's network, which takes longest")
    add("--gpu", action="store_true", help="instead, time both networks under the GPU backends")
    add("--minutes", type=positive, default=30, help="of the soak; its memory test needs 3 (default: %(default)s)")
    add("--lights", nargs="+", type=Path, default=[], metavar="COCO", help="labelled lights, for that part")
    add("--jaad", type=Path, metavar="DIR", help="JAAD's val.json and clips, for drives and carrying")
    add("--stills", nargs="+", type=Path, default=[], metavar="COCO", help="for drives: frames with nothing to reuse")
    add("--classifier", type=Path, metavar="MODEL", help="for drives: a trained crop classifier; else only its time")
    add("--plot", type=Path, metavar="SVG", help="for drives: draw accuracy against CPU time")
    add("--val", nargs="+", type=Path, default=[], metavar="COCO", help="ordinary val sets, for finetune")
    add("--precision", help="for the ablations, as for `train`")
    add_settings(parser, Settings, "pipeline", MODEL_FLAGS)


def run(arguments: argparse.Namespace) -> int:
    if arguments.frames is not None and arguments.frames < 1:
        raise InputError("--frames must be at least 1")
    options = {field.name: getattr(arguments, field.name) for field in fields(Benchmark)[1:]}
    benchmark = Benchmark(given_settings(arguments, Settings), **options)
    return 0 if benchmark.run(["gpu"] if arguments.gpu else arguments.only) else 1
