"""`attr-perception export`."""

import argparse
from pathlib import Path

from attr_perception.files import require_free
from attr_perception.training.export.folder import export_runs
from attr_perception.training.runs import open_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, help="the folder that `train` wrote")
    parser.add_argument("--out", type=Path, required=True, help="the model folder to write")
    parser.add_argument("--overwrite", action="store_true")


def run(arguments: argparse.Namespace) -> None:
    require_free(arguments.out, arguments.overwrite, [arguments.run], is_folder=True)
    for category, attributes in export_runs(open_runs(arguments.run), arguments.out, arguments.overwrite).items():
        for name, entry in attributes.items():
            least = min(entry.thresholds.values())
            print(f"{category}.{name}: {len(entry.thresholds)} values, published from {least:g}")
    print(f"Wrote {arguments.out}")
