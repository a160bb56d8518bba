"""What is written over all drives: a ranking as a page and as JSON, and JUnit XML."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from attr_perception.errors import MALFORMED
from attr_perception.files import atomic_output, read_json, require_free, require_ours, write_json
from attr_perception.replay import thresholds
from attr_perception.replay.rendering import write_page
from attr_perception.replay.results import PAGE, REPORT
from attr_perception.replay.thresholds import Threshold
from attr_perception.tables import table

JUNIT = "junit.xml"
FILES = (REPORT, PAGE, JUNIT)
NO_RESULT, FAILED, PASSED = OUTCOMES = ("no result", "failed", "passed")
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")

Drive = dict[str, Any]
"""The few figures of a drive's report that the ranking needs."""


def drive_of(name: str, report: dict[str, Any] | None, error: str = "") -> Drive:
    if report is None:
        return {"name": name, "outcome": NO_RESULT, "error": error, "thresholds": [], "missed": []}
    truth, checks = report["truth"] or {}, report["thresholds"]
    missed = [thresholds.describe(check) for check in checks if check["passed"] is False]
    return {
        "name": name,
        "outcome": FAILED if missed else PASSED,
        "error": "",
        "missed": missed,
        "dropped": report["drops"]["share"],
        **{key: report[key] for key in ("frames", "tracks", "unknown_share", "flips_per_track", "run_s", "thresholds")},
        **{key: truth.get(key) for key in ("accuracy", "precision")},
    }


def require_writable(out: Path) -> None:
    require_free(out, overwrite=True, is_folder=True)
    require_ours(out, FILES, _earlier_files(out))


def write_fleet_report(out: Path, drives: list[Drive], limits: Sequence[Threshold]) -> dict[str, Any]:
    """`thresholds` in it has those that applied to no drive, which fail the run."""
    applied = {check["given"] for drive in drives for check in drive["thresholds"] if check["passed"] is not None}
    unapplied = [thresholds.unmeasured(each, passed=False) for each in limits if str(each) not in applied]
    report = {"drives": sorted(drives, key=_worst_first), "thresholds": unapplied}
    with atomic_output(out, True, _earlier_files) as draft:
        draft.mkdir()
        write_json(draft / REPORT, report)
        write_page(draft / PAGE, "fleet", report=report)
        _junit(report).write(draft / JUNIT, encoding="utf-8", xml_declaration=True)
    return report


def summary_text(report: dict[str, Any]) -> str:
    keys = ("name", "outcome", "frames", "unknown_share", "flips_per_track", "accuracy", "precision")
    header = ["Drive", "Outcome", "Frames", "Unknown", "Flips per track", "Accuracy", "Precision"]
    lines = [table(header, ([drive.get(key) for key in keys] for drive in report["drives"]))]
    lines += [f"{drive['name']}: {text}" for drive in report["drives"] for text in drive["missed"]]
    return "\n".join(lines + [f"{thresholds.describe(check)} on any drive" for check in report["thresholds"]])


def exit_code(report: dict[str, Any]) -> int:
    outcomes = {drive["outcome"] for drive in report["drives"]}
    return 2 if NO_RESULT in outcomes else int(FAILED in outcomes or bool(report["thresholds"]))


def _earlier_files(out: Path) -> Sequence[str]:
    with suppress(*MALFORMED):
        return FILES if read_json(out / REPORT).keys() == {"drives", "thresholds"} else ()
    return ()


def _worst_first(drive: Drive) -> tuple[int, float, float]:
    accuracy = drive.get("accuracy")
    return OUTCOMES.index(drive["outcome"]), 2 if accuracy is None else accuracy, -(drive.get("unknown_share") or 0)


def _junit(report: dict[str, Any]) -> ElementTree.ElementTree:
    """A suite for each drive, with a case for its replay and one for each threshold."""
    root = ElementTree.Element("testsuites", name="attr-perception replay")
    overall = [{"name": "all drives", "thresholds": report["thresholds"]}] if report["thresholds"] else []
    for drive in report["drives"] + overall:
        cases = [("replay", "error" if drive["error"] else "", drive["error"])] if "error" in drive else []
        kinds = {True: "", False: "failure", None: "skipped"}
        cases += [(check["name"], kinds[check["passed"]], thresholds.describe(check)) for check in drive["thresholds"]]
        name, counts = _NOT_XML.sub("?", drive["name"]), Counter(kind for _, kind, _ in cases)
        totals = {
            "tests": len(cases),
            "errors": counts["error"],
            "failures": counts["failure"],
            "skipped": counts["skipped"],
            "time": round(drive.get("run_s", 0), 3),
        }
        suite = ElementTree.SubElement(root, "testsuite", {key: str(total) for key, total in totals.items()}, name=name)
        for title, kind, text in cases:
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=_NOT_XML.sub("?", title))
            if kind:
                ElementTree.SubElement(case, kind, message=_NOT_XML.sub("?", text))
    return ElementTree.ElementTree(root)
