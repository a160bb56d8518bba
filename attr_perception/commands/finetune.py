"""`attr-perception finetune`: a better model from corrected objects, or none."""

import argparse
import shutil
import tempfile
from pathlib import Path
from typing import Any

from attr_perception.commands import flags
from attr_perception.datasets.coco import read_coco
from attr_perception.datasets.records import Record, require_pictures
from attr_perception.evaluation.changes import Changes, changes_table
from attr_perception.evaluation.guard import guarded_objections, objections
from attr_perception.evaluation.stills import evaluate_records
from attr_perception.files import atomic_output, require_free
from attr_perception.model.folder import DEFAULT_MODEL, Model, files_of_model
from attr_perception.pipeline import Pipeline
from attr_perception.training.check import check_dataset
from attr_perception.training.finetuning import Finetuning, has_labels
from attr_perception.training.loop import quieten


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("corrected", nargs="+", type=Path, metavar="COCO", help="such as replay's to_label.json, once corrected")
    add("--out", type=Path, required=True, help="the model folder to write")
    add("--model", default=DEFAULT_MODEL, help="the parent (default: %(default)s)")
    add("--images", type=Path, help="where the corrected files' image names start (default: their folders)")
    files: dict[str, Any] = {"nargs": "+", "type": Path, "default": [], "metavar": "COCO"}
    add("--unlabelled", **files, help="objects from other cameras, on which it is to answer as its parent")
    add("--guard", **files, help="labelled objects on which it must not get worse")
    add("--steps", type=flags.count, default=150, help="for each part that has corrections (default: %(default)s)")
    add("--overwrite", action="store_true")


def run(arguments: argparse.Namespace) -> int:
    parent, out = Model.load(arguments.model), arguments.out
    corrected = [record for path in arguments.corrected for record in read_coco(path, arguments.images)]
    unlabelled = [record for path in arguments.unlabelled for record in read_coco(path)]
    guards = {str(path): read_coco(path) for path in arguments.guard}
    everything = [*corrected, *unlabelled, *(record for records in guards.values() for record in records)]
    require_pictures(everything)
    inputs = [parent.folder, *arguments.corrected, *arguments.unlabelled, *arguments.guard]
    require_free(out, arguments.overwrite, {*inputs, *(record.image for record in everything)}, is_folder=True)
    print(check_dataset("corrected", corrected, parent.taxonomy))
    quieten()
    with tempfile.TemporaryDirectory(prefix="attr-perception-") as work:
        finetuning, candidate = Finetuning(parent, corrected, unlabelled, Path(work)), Path(work, "model")
        finetuning.write(candidate, arguments.steps)
        checks = {"held out": finetuning.held_out, "drawn": finetuning.drawn(seed=1)} | guards
        if faults := _compare(parent, candidate, {name: finetuning.changed(each) for name, each in checks.items()}):
            print("FAILED, and no model was written:", *faults, sep="\n  ")
            return 1
        with atomic_output(out, arguments.overwrite, files_of_model) as draft:
            shutil.copytree(candidate, draft)
    print(f"Wrote {out}")
    return 0


def _compare(parent: Model, candidate: Path, checks: dict[str, list[Record]]) -> list[str]:
    """Prints what changed, and returns what speaks against the candidate."""
    changes, faults, taxonomy = Changes(), list[str](), parent.taxonomy
    pipelines = Pipeline(model=parent.folder), Pipeline(model=candidate)
    for name, records in checks.items():
        if any(has_labels(record, taxonomy) for record in records):
            before, after = (evaluate_records(pipeline, records, name).results for pipeline in pipelines)
            changes.add_results(name, before, after, taxonomy.scales_by_name())
            faults += guarded_objections(name, before, after, taxonomy)
    for name, rows in changes.by_drive().items():
        print(f"\n{name}; A is the parent", changes_table(rows), sep="\n")
    return faults + list(objections(changes, taxonomy))
