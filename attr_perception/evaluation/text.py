"""An evaluation's report as text."""

from collections.abc import Mapping
from typing import Any

from attr_perception.tables import table

MAX_LISTED = 40
_MAX_REASONS = 10
_COLUMNS = {
    "objects": "objects",
    "balanced_accuracy": "balanced accuracy",
    "accuracy": "accuracy",
    "calibration_error": "calibration error",
    "share_published": "published",
    "answered_rightly": "published and right",
    "published_precision": "right, of those published",
}


def describe(name: str, report: Mapping[str, Any]) -> str:
    attributes, breakdown = report["attributes"], report["breakdown"]
    sections = [f"== {name}: {report['objects']} objects with labels"]
    if len(attributes) > MAX_LISTED:
        sections.append(f"{len(attributes)} attributes are too many to list; --json has each one's scores.")
    elif attributes:
        by_group = [
            [key, *(part["attributes"].get(key, {}).get("balanced_accuracy") for part in breakdown.values())]
            for key in attributes
        ]
        sizes = ["(objects)", *(part["objects"] for part in breakdown.values())]
        sections += [
            _attribute_table("attribute", attributes),
            table(["balanced accuracy", *breakdown], [*by_group, sizes]),
            _shares_table("attributes", attributes, breakdown),
            _confusions(attributes),
        ]
    if report["papers"]:
        parts = [report, *breakdown.values()]
        rows = [
            [f"{paper} {measure}", *(part["papers"].get(paper, {}).get(measure) for part in parts)]
            for paper, measures in report["papers"].items()
            for measure in measures
        ]
        sections.append(table(["the papers' measures", "all", *breakdown], rows))
    if report["model_labelled"]:
        note = "Model-labelled: agreement with a teacher's likeliest value, which is not accuracy."
        sections.append(f"{note}\n{_attribute_table('model-labelled', report['model_labelled'])}")
        sections.append(_shares_table("model_labelled", report["model_labelled"], breakdown))
    if reasons := [f"  {count} x {reason}" for reason, count in report["not_scored"].items()]:
        rest = [f"  and {len(reasons) - _MAX_REASONS} more reasons"] if len(reasons) > _MAX_REASONS else []
        sections.append("\n".join(["Not scored:", *reasons[:_MAX_REASONS], *rest]))
    return "\n\n".join(sections) + "\n"


def _attribute_table(title: str, attributes: Mapping[str, Any]) -> str:
    has_numbers = any("median_error" in scores for scores in attributes.values())
    columns = _COLUMNS | ({"median_error": "median error"} if has_numbers else {})
    rows = [[name, *map(scores.get, columns)] for name, scores in attributes.items()]
    return table([title, *columns.values()], rows)


def _shares_table(section: str, attributes: Mapping[str, Any], breakdown: Mapping[str, Any]) -> str:
    def cell(scores: Mapping[str, Any] | None) -> str | None:
        shares = (scores["answered_rightly"], scores["published_precision"]) if scores else ()
        return " / ".join("-" if each is None else f"{each:.2f}" for each in shares) or None

    parts = {name: part[section] for name, part in breakdown.items() if section in part}
    rows = [[key, *(cell(part.get(key)) for part in parts.values())] for key in attributes]
    return table(["published and right / right, of those published", *parts], rows)


def _confusions(attributes: Mapping[str, Any]) -> str:
    def listing(counts: Mapping[str, int]) -> str:
        return ", ".join(f"{value} {count}" for value, count in counts.items())

    lines = ["label -> best guesses; what is published"]
    for name, scores in attributes.items():
        lines.append(name)
        lines += [
            f"  {label} -> {listing(guesses)}; published: {listing(scores['published'][label])}"
            for label, guesses in scores["best_guesses"].items()
        ]
    return "\n".join(lines)
