"""`attr-perception replay`: bags or footage through the pipeline, to results and a report."""

import argparse
from pathlib import Path

from attr_perception.commands import flags
from attr_perception.commands.flags.footage import FOOTAGE_FLAGS, add_footage, given_reading
from attr_perception.inputs.settings import InputSettings
from attr_perception.outputs.standard import OUTPUTS
from attr_perception.pipeline.settings import Settings
from attr_perception.replay import fleet_report, thresholds
from attr_perception.replay.fleet import replay_fleet
from attr_perception.replay.replaying import Replay
from attr_perception.replay.report import summary_text
from attr_perception.replay.results import PAGE, VIDEO
from attr_perception.replay.revisit import CAMERA_SETTINGS
from attr_perception.replay.to_label import FILE
from attr_perception.ros.parameters import read_parameter_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a bag; with --detect also a video or a folder of pictures",
    )
    add("--out", type=Path, required=True, help="the folder for results and report")
    add("--overwrite", action="store_true", help="replace earlier results in --out")
    add("--video", action=argparse.BooleanOptionalAction, help=f"write an annotated {VIDEO} (default: with --detect)")
    add("--also-write", nargs="+", default=[], choices=OUTPUTS, help="standard messages, into the results' bag")
    add("--to-label", type=flags.count, metavar="N", help=f"write the N objects most worth labelling to {FILE}")
    add("--teacher", metavar="MODEL", help="with --to-label: also those on which this model disagrees")
    add("--jobs", type=flags.count, metavar="N", help="replay N inputs at a time (default: 1; on Ray, all)")
    add("--ray", metavar="ADDRESS", help="replay on this Ray cluster, whose nodes see the same paths")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--compare", action="store_true", help="also infer every object in every frame, and compare")
    mode.add_argument("--recorded", action="store_true", help="score the /attributes in the bag; runs no model")
    add("--params", type=Path, action="append", default=[], help="a node parameter file; flags win")
    add_footage(parser, with_rate=True)
    flags.add_topics(parser)
    flags.add_settings(parser, InputSettings, "inputs")
    flags.add_settings(parser, Settings, "pipeline", Settings.model_fields.keys() - {"adapt_to_load"})
    thresholds.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    replay, paths, out = _replay(arguments), arguments.inputs, arguments.out
    if len(paths) > 1 or arguments.jobs or arguments.ray:
        report = replay_fleet(replay, paths, out, arguments.overwrite, arguments.jobs, arguments.ray)
        print(fleet_report.summary_text(report), f"report: {out / PAGE}", sep="\n")
        return fleet_report.exit_code(report)
    report = replay.run(paths[0], out, arguments.overwrite)
    print(summary_text(report), f"report: {out / PAGE}", sep="\n")
    return 0 if all(check["passed"] for check in report["thresholds"]) else 1


def _replay(arguments: argparse.Namespace) -> Replay:
    if arguments.recorded:
        unused = [*Settings.model_fields, *InputSettings.model_fields, *FOOTAGE_FLAGS]
        unused += ["segmentation", "labels", "odometry", "camera_info"]
        flags.refuse_unused(arguments, [name for name in unused if name not in CAMERA_SETTINGS], "with --recorded")
    else:
        flags.refuse_unused(arguments, ["attributes"], "without --recorded")
    if not arguments.to_label:
        flags.refuse_unused(arguments, ["teacher"], "without --to-label")
    from_files = {name: value for path in arguments.params for name, value in read_parameter_file(path).items()}
    inputs, pipeline = (
        {name: from_files[name] for name in group.model_fields if name in from_files}
        | flags.given_settings(arguments, group)
        for group in (InputSettings, Settings)
    )
    return Replay(
        given_reading(arguments, inputs),
        pipeline,
        arguments.thresholds,
        video=bool(arguments.detect) if arguments.video is None else arguments.video,
        compare=arguments.compare,
        recorded=arguments.recorded,
        outputs=arguments.also_write,
        to_label=arguments.to_label or 0,
        teacher=arguments.teacher,
    )
