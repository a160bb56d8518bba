"""Flags that several commands share."""

import argparse
import math
from collections.abc import Collection, Iterable
from typing import Any

from attr_perception.errors import InputError
from attr_perception.schema import Section

MODEL_FLAGS = ("model", "backend", "engine_dir", "threads")
INPUT_ROLES = ("image", "segmentation", "labels")
_TOPIC_HELP = {
    "image": "the camera",
    "segmentation": "the segmenter",
    "labels": "Isaac Sim's names for its ids",
    "truth": "ground truth, as ObjectAttributesArray",
    "attributes": "with --recorded, the results to score",
    "odometry": "the vehicle's pose, for motion",
    "camera_info": "the camera's CameraInfo, if it does not lie beside the image",
}


def add_settings(
    parser: argparse.ArgumentParser, of: type[Section], title: str, only: Collection[str] | None = None
) -> None:
    """A flag for each setting, or for those in `only`."""
    group = parser.add_argument_group(title)
    for name, entry in of.model_fields.items():
        if only is None or name in only:
            kind: type = type(entry.default)
            parsing: dict[str, Any] = {"action": argparse.BooleanOptionalAction} if kind is bool else {"type": kind}
            text = f"{entry.description} (default: {entry.default})"
            group.add_argument("--" + name.replace("_", "-"), help=text, **parsing)


def given_settings(arguments: argparse.Namespace, of: type[Section]) -> dict[str, Any]:
    return {name: value for name in of.model_fields if (value := getattr(arguments, name, None)) is not None}


def add_topics(parser: argparse.ArgumentParser, roles: Collection[str] = _TOPIC_HELP) -> None:
    group = parser.add_argument_group("topics", "each is found by itself when only one fits")
    for role in roles:
        group.add_argument(f"--{role.replace('_', '-')}-topic", metavar="TOPIC", help=_TOPIC_HELP[role])


def given_topics(arguments: argparse.Namespace) -> dict[str, str | None]:
    return {role: getattr(arguments, f"{role}_topic", None) for role in _TOPIC_HELP}


def refuse_unused(arguments: argparse.Namespace, names: Iterable[str], case: str) -> None:
    """A flag that cannot take effect must not be passed over in silence. A role stands for its topic's flag."""
    for name in (f"{name}_topic" if name in _TOPIC_HELP else name for name in names):
        if getattr(arguments, name, None) not in (None, []):
            raise InputError(f"--{name.replace('_', '-')} has no effect {case}")


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be a positive number")
    return float(text)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)
