"""`attr-perception replay`: a bag through the pipeline, to results and a report."""

import argparse
from pathlib import Path

from attr_perception.bags.topics import Topics
from attr_perception.commands.flags import add_settings, add_topics, given_settings, given_topics, refuse_unused
from attr_perception.inputs.settings import InputSettings
from attr_perception.outputs.standard import OUTPUTS
from attr_perception.pipeline.settings import Settings
from attr_perception.replay import thresholds
from attr_perception.replay.replaying import Replay
from attr_perception.replay.report import summary_text
from attr_perception.replay.results import PAGE, VIDEO
from attr_perception.ros.parameters import read_parameter_file

_CAMERA_SETTINGS = {"channel_order", "bit_depth"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, help="a bag's folder, or an .mcap, .db3 or .bag file")
    parser.add_argument("--out", type=Path, required=True, help="the folder for results and report")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in --out")
    parser.add_argument("--video", action="store_true", help=f"also write an annotated {VIDEO}")
    parser.add_argument(
        "--also-write", nargs="+", default=[], choices=OUTPUTS, help="standard messages, into the results' bag"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--compare", action="store_true", help="also infer every object in every frame, and compare")
    mode.add_argument("--recorded", action="store_true", help="score the /attributes in the bag; runs no model")
    parser.add_argument("--params", type=Path, action="append", default=[], help="a node parameter file; flags win")
    add_topics(parser)
    add_settings(parser, InputSettings, "inputs")
    add_settings(parser, Settings, "pipeline", Settings.model_fields.keys() - {"adapt_to_load"})
    thresholds.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.recorded:
        unused = {
            *Settings.model_fields,
            *InputSettings.model_fields,
            "segmentation",
            "labels",
            "odometry",
            "camera_info",
        } - _CAMERA_SETTINGS
        refuse_unused(arguments, sorted(unused), "with --recorded")
    else:
        refuse_unused(arguments, ["attributes"], "without --recorded")
    from_files = {name: value for path in arguments.params for name, value in read_parameter_file(path).items()}
    inputs, pipeline = (
        {name: from_files[name] for name in group.model_fields if name in from_files} | given_settings(arguments, group)
        for group in (InputSettings, Settings)
    )
    topics, modes = Topics(**given_topics(arguments)), (arguments.video, arguments.compare, arguments.recorded)
    report = Replay(topics, inputs, pipeline, arguments.thresholds, *modes, arguments.also_write).run(
        arguments.bag, arguments.out, arguments.overwrite
    )
    print(summary_text(report), f"report: {arguments.out / PAGE}", sep="\n")
    return 0 if all(check["passed"] for check in report["thresholds"]) else 1
