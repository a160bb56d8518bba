"""The `attr-perception` command. Each subcommand is a module with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence

from attr_perception.errors import InputError

COMMANDS = {
    "demo": ("demo.command", "stream a clip through the real node and write an annotated video"),
    "replay": ("replay.command", "run a bag through the pipeline and write results and a report"),
    "play": ("ros.play", "publish a bag to a running node"),
    "convert": ("convert.command", "make a bag from KITTI MOTS or BDD100K"),
    "predict": ("predict", "add attributes to a COCO file of still images"),
    "train": ("training.train", "train a network from a recipe"),
    "evaluate": ("training.evaluate", "score a model on labelled images"),
    "label": ("training.label", "label attributes with a teacher, from text prompts"),
    "generate": ("training.generate.command", "draw synthetic lights and signs to train on"),
    "export": ("training.export", "write a model folder from a training run"),
    "quantise": ("training.quantise", "add a faster INT8 graph to a model, if it stays accurate"),
    "compile": ("backends.compile", "build TensorRT engines"),
    "benchmark": ("benchmark.command", "measure speed and accuracy beside the alternatives"),
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("attr_perception").setLevel(logging.INFO)
    parser = argparse.ArgumentParser(prog="attr-perception", description="Attributes of segmented objects.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {name: subparsers.add_parser(name, help=text, description=text) for name, (_, text) in COMMANDS.items()}
    name = parser.parse_args(argv[:1]).command
    try:
        # Only the chosen command is imported: the others may need torch or ROS.
        command = importlib.import_module(f"attr_perception.{COMMANDS[name][0]}")
        command.add_arguments(parsers[name])
        return int(command.run(parsers[name].parse_args(argv[1:])) or 0)
    except (InputError, OSError) as error:
        print(f"attr-perception {name}: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        print(f"attr-perception {name}: needs '{error.name}'; docs/installation.md lists the extras", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2
