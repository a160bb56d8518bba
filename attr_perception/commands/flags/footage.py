"""The flags that say how a bag or footage is read."""

import argparse
from typing import Any

from attr_perception.bags.footage import DEFAULT_HZ
from attr_perception.bags.sources import Reading
from attr_perception.bags.topics import Topics
from attr_perception.commands.flags import given_topics, positive, refuse_unused
from attr_perception.detection.cached import DEFAULT_DETECTOR
from attr_perception.inputs.settings import InputSettings

FOOTAGE_FLAGS = ("detect", "detect_hz", "pictures_hz")
_OF_A_SEGMENTER = (
    "segmentation",
    "labels",
    *(name for name in InputSettings.model_fields if name.startswith(("segmentation_", "pairing_"))),
)


def add_footage(parser: argparse.ArgumentParser, with_rate: bool) -> None:
    add = parser.add_argument_group("footage without a segmenter").add_argument
    add(
        "--detect",
        nargs="?",
        const=DEFAULT_DETECTOR,
        metavar="MODEL",
        help=f"a Hugging Face model's name or folder, or a YOLO .onnx (default: {DEFAULT_DETECTOR})",
    )
    if with_rate:
        add(
            "--detect-hz",
            type=positive,
            metavar="HZ",
            help=f"detections a second of footage (default: {Reading().detect_hz:g})",
        )
    add(
        "--pictures-hz", type=positive, metavar="HZ", help=f"the rate of a folder of pictures (default: {DEFAULT_HZ:g})"
    )


def given_reading(arguments: argparse.Namespace, inputs: dict[str, Any]) -> Reading:
    if arguments.detect:
        refuse_unused(arguments, _OF_A_SEGMENTER, "with --detect")
    else:
        refuse_unused(arguments, ["detect_hz"], "without --detect")
    detect_hz = getattr(arguments, "detect_hz", None) or Reading().detect_hz
    return Reading(Topics(**given_topics(arguments)), inputs, arguments.detect, detect_hz, arguments.pictures_hz)
