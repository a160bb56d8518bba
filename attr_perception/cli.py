"""The `attr-perception` command. Each subcommand is a module in commands/."""

import argparse
import importlib
import logging
import signal
import sys
import tempfile
import traceback
from collections.abc import Sequence
from typing import Any

from attr_perception import __version__
from attr_perception.errors import InputError, reason

COMMANDS = {
    "demo": "stream a clip through the real node and write an annotated video",
    "replay": "run bags or video through the pipeline and write results and a report",
    "compare": "show what got better and worse between two replays or evaluations",
    "play": "publish a bag to a running node",
    "convert": "make a bag from KITTI MOTS or BDD100K",
    "predict": "add attributes to a COCO file of still images",
    "train": "train a network from a recipe",
    "finetune": "teach a model your corrections, and keep it only if it is no worse",
    "evaluate": "score a model on labelled images",
    "label": "label attributes with a teacher, from text prompts",
    "generate": "draw synthetic lights and signs to train on",
    "export": "write a model folder from a training run",
    "quantise": "add a faster INT8 graph to a model, if it stays accurate",
    "compile": "build TensorRT engines",
    "benchmark": "measure speed and accuracy beside the alternatives",
}


class _StoreOnce(argparse.Action):
    """argparse would keep the last of two models, topics or lists, and say nothing."""

    _is_given = False

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        if self._is_given and self.nargs == "+":
            values = getattr(namespace, self.dest) + values
        elif self._is_given and self.dest.endswith(("model", "teacher", "topic")):
            parser.error(f"{option_string} is given twice; run the command once for each")
        self._is_given = True
        setattr(namespace, self.dest, values)


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("attr_perception").setLevel(logging.INFO)
    parser = argparse.ArgumentParser(prog="attr-perception", description="Attributes of segmented objects.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {name: subparsers.add_parser(name, help=text, description=text) for name, text in COMMANDS.items()}
    name = parser.parse_args(argv[:1]).command
    # As an exception, the signal lets a command take its draft away.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        # Only the chosen command is imported: the others may need torch or ROS.
        command = importlib.import_module(f"attr_perception.commands.{name}")
        parsers[name].register("action", None, _StoreOnce)
        command.add_arguments(parsers[name])
        return int(command.run(parsers[name].parse_args(argv[1:])) or 0)
    except (InputError, OSError) as error:
        print(f"attr-perception {name}: {reason(error)}", file=sys.stderr)
    except ModuleNotFoundError as error:
        print(f"attr-perception {name}: needs '{error.name}'; docs/installation.md lists the extras", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    except Exception:
        # Python's own exit code would be 1, which says that a threshold was missed.
        with tempfile.NamedTemporaryFile("w", prefix="attr-perception-", suffix=".log", delete=False) as log:
            traceback.print_exc(file=log)
        print(f"attr-perception {name}: failed unexpectedly; please report it with {log.name}", file=sys.stderr)
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 2
