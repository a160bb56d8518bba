"""Limits on a report's figures, which set the exit code."""

import argparse
import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from attr_perception.errors import InputError
from attr_perception.schema import fold


class _Figure(NamedTuple):
    path: tuple[str, ...]
    description: str
    most: float = 1.0
    by_attribute: bool = False


_FIGURES = {
    "min-accuracy": _Figure(("truth", "accuracy"), "share of labels met; unknown is wrong", by_attribute=True),
    "min-balanced-accuracy": _Figure(("truth", "balanced_accuracy"), "mean recall of the labels", by_attribute=True),
    "min-precision": _Figure(("truth", "precision"), "accuracy of what is not unknown", by_attribute=True),
    "max-unknown": _Figure(("unknown_share",), "share of values that are unknown", by_attribute=True),
    "max-flips": _Figure(("flips_per_track",), "flips per track", math.inf),
    "max-id-switches": _Figure(("truth", "identity_switches"), "identity switches", math.inf),
    "max-dropped": _Figure(("drops", "share"), "share of frames with no result"),
    "max-latency-ms": _Figure(("latency_ms", "total", "p95"), "p95 of decoding and pipeline", math.inf),
}


class Threshold(NamedTuple):
    """A limit on one figure; `attribute` is empty for the figure over all."""

    flag: str
    attribute: str
    limit: float

    def __str__(self) -> str:
        return f"{self.flag} {self.attribute}".strip()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("thresholds", "exit code 1 if one is missed; each can be repeated")
    for flag, figure in _FIGURES.items():
        metavar = "[ATTRIBUTE=]X" if figure.by_attribute else "X"
        options: dict[str, Any] = {"action": "append", "dest": "thresholds", "default": [], "metavar": metavar}
        group.add_argument(f"--{flag}", type=partial(_parse, flag), help=figure.description, **options)


def require_measurable(thresholds: Sequence[Threshold], has_truth: bool) -> None:
    for threshold in thresholds:
        if _FIGURES[threshold.flag].path[0] == "truth" and not has_truth:
            raise InputError(f"--{threshold.flag} needs ground truth, and the bag has none; see --truth-topic")


def check(thresholds: Sequence[Threshold], report: dict[str, Any], where_labelled: bool) -> list[dict[str, Any]]:
    """A figure that could not be measured misses its threshold.

    With `where_labelled`, one on an attribute or a ground truth that the drive lacks has `passed` None instead.
    """
    checks = []
    for threshold in thresholds:
        flag, attribute, limit = threshold
        *sections, name = _FIGURES[flag].path
        section = report
        for key in sections:
            section = section.get(key) or {}
        entries = {
            key: entry
            for key, entry in section.get("attributes", {}).items()
            if fold(attribute) in (fold(key), fold(key.partition(".")[2]))
        }
        if not (entries if attribute else section):
            checks.append(
                unmeasured(threshold, None if where_labelled and (attribute or "truth" in sections) else False)
            )
            continue
        for key, entry in entries.items() if attribute else [("", section)]:
            value = entry.get(name)
            passed = value is not None and (value >= limit if flag.startswith("min") else value <= limit)
            checks.append(unmeasured(threshold, passed) | {"name": f"{flag} {key}".strip(), "value": value})
    return checks


def unmeasured(threshold: Threshold, passed: bool | None) -> dict[str, Any]:
    return {"name": str(threshold), "given": str(threshold), "limit": threshold.limit, "value": None, "passed": passed}


def verdict(check: dict[str, Any]) -> str:
    return {True: "passed", False: "FAILED", None: "does not apply"}[check["passed"]]


def describe(check: dict[str, Any]) -> str:
    value = "not measured" if check["value"] is None else f"{check['value']:.4g}"
    return f"{verdict(check)}: --{check['name']} {check['limit']:g} ({value})"


def _parse(flag: str, text: str) -> Threshold:
    figure = _FIGURES[flag]
    attribute, _, number = text.rpartition("=")
    try:
        limit = float(number)
    except ValueError:
        limit = math.nan
    if not (0 <= limit <= figure.most and math.isfinite(limit)) or (attribute and not figure.by_attribute):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 0 {'to 1' if figure.most == 1 else 'up'}")
    return Threshold(flag, attribute.strip(), limit)
