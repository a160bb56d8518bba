"""`attr-perception compare`: what got better and worse between two replays or two evaluations."""

import argparse
from pathlib import Path

from attr_perception.commands.flags import refuse_unused
from attr_perception.errors import InputError
from attr_perception.evaluation.changes import is_worse
from attr_perception.files import require_free, require_ours
from attr_perception.replay.comparison import Comparison, earlier_files, summary_text
from attr_perception.replay.results import PAGE, REPORT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("a", type=Path, metavar="A", help="the baseline: a replay's --out, or a file of evaluate --json")
    add("b", type=Path, metavar="B", help="what is set against it")
    add("--out", type=Path, help="a folder for a report with the crops where they disagree")
    add("--overwrite", action="store_true", default=None, help="replace an earlier comparison in --out")
    add(
        "--fail-if-worse",
        nargs="?",
        const=0.0,
        type=float,
        metavar="SHARE",
        help="exit code 1 if an attribute is surely worse, by more than this (default: 0), or B lacks a drive",
    )


def run(arguments: argparse.Namespace) -> int:
    out, margin = arguments.out, arguments.fail_if_worse
    if not 0 <= (margin or 0) < 1:
        raise InputError("--fail-if-worse takes a share from 0 to 1, such as 0.02")
    if out:
        require_free(out, arguments.overwrite, is_folder=True)
        require_ours(out, (REPORT, PAGE), earlier_files(out))
    else:
        refuse_unused(arguments, ["overwrite"], "without --out")
    comparison = Comparison(arguments.a, arguments.b)
    if out:
        comparison.write(out, arguments.overwrite)
    report = comparison.report()
    print(summary_text(report), *[f"report: {out / PAGE}"] if out else (), sep="\n")
    if margin is None:
        return 0
    faults = [f"{each['attribute']} is worse" for each in report["overall"] if is_worse(each, margin)]
    faults += [f"B lacks {name}" for name in comparison.missing]
    if not any(each["interval"] for each in report["overall"]):
        faults.append("no attribute has enough tracks to be judged")
    print(f"FAILED: {'; '.join(dict.fromkeys(faults))}" if faults else "passed")
    return int(bool(faults))
