"""`attr-perception replay`: a bag through the pipeline, to results and a report."""

import argparse
import time
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from attr_perception import settings
from attr_perception.errors import InputError
from attr_perception.files import atomic_output, require_free, require_ours
from attr_perception.inputs.settings import InputSettings
from attr_perception.replay import outputs, thresholds
from attr_perception.replay.bags import METADATA, Bag
from attr_perception.replay.report import summary_text, write_report
from attr_perception.replay.runs import run_pipeline, run_recorded
from attr_perception.replay.topics import add_topic_arguments, choose_recorded_topics, choose_topics, given_topics
from attr_perception.ros.settings import read_parameter_file

_CAMERA_SETTINGS = {"channel_order", "bit_depth"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, help="a bag's folder, or an .mcap, .db3 or .bag file")
    parser.add_argument("--out", type=Path, required=True, help="the folder for results and report")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in --out")
    parser.add_argument("--video", action="store_true", help=f"also write an annotated {outputs.VIDEO}")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--compare", action="store_true", help="also read every object in every frame, and compare")
    mode.add_argument("--recorded", action="store_true", help="score the /attributes in the bag; runs no model")
    parser.add_argument("--params", type=Path, action="append", default=[], help="a node parameter file; flags win")
    add_topic_arguments(parser)
    settings.add_arguments(parser, of=InputSettings, title="inputs")
    settings.add_arguments(parser, only={each.name for each in fields(settings.Settings)} - {"adapt_to_load"})
    thresholds.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    started = time.perf_counter()
    if any(arguments.bag.resolve().is_relative_to(arguments.out.resolve() / name) for name in outputs.NAMES):
        raise InputError(f"the results in {arguments.out} would replace the bag itself; choose another --out")
    if arguments.out.is_file():
        raise InputError(f"--out {arguments.out} is a file; choose a folder")
    require_free(arguments.out, arguments.overwrite)
    planned = [outputs.LINES, outputs.REPORT, outputs.PAGE, f"{outputs.BAG}/{METADATA}"] + [
        outputs.VIDEO
    ] * arguments.video
    require_ours(arguments.out, planned, outputs.earlier_files(arguments.out))
    if arguments.recorded:
        unused = {
            each.name for group in (settings.Settings, InputSettings) for each in fields(group)
        } - _CAMERA_SETTINGS
        settings.refuse_unused(arguments, [*sorted(unused), "segmentation_topic", "labels_topic"], "with --recorded")
    else:
        settings.refuse_unused(arguments, ["attributes_topic"], "without --recorded")
    given = given_topics(arguments)
    parameters = {name: value for path in arguments.params for name, value in read_parameter_file(path).items()}
    with Bag(arguments.bag) as bag, atomic_output(arguments.out, arguments.overwrite, outputs.earlier_files) as folder:
        if arguments.recorded:
            topics = choose_recorded_topics(bag, given)
            inputs = InputSettings(**_keywords(InputSettings, parameters, arguments))
        else:
            topics, inputs = choose_topics(bag, given, _keywords(InputSettings, parameters, arguments))
        thresholds.require_measurable(arguments.thresholds, has_truth=bool(topics.truth))
        if arguments.video and not topics.image:
            raise InputError("--video needs a camera topic, and the bag has none")
        folder.mkdir()
        paced_by = str(topics.attributes or topics.segmentation)
        video_hz = bag.rate_hz(paced_by) if arguments.video else None
        with outputs.Outputs(folder, bag.count([paced_by]), video_hz) as written:
            if arguments.recorded:
                measured = run_recorded(bag, topics, written, inputs.camera())
            else:
                keywords = _keywords(settings.Settings, parameters, arguments)
                measured = run_pipeline(bag, topics, written, inputs, keywords, arguments.compare)
        report: dict[str, Any] = {
            "bag": str(arguments.bag),
            "topics": asdict(topics),
            "damage": bag.damage,
            "video_bytes": (folder / outputs.VIDEO).stat().st_size if (folder / outputs.VIDEO).exists() else None,
            "duration_s": written.seconds,
            "run_s": time.perf_counter() - started,
        } | measured
        report["thresholds"] = thresholds.check(arguments.thresholds, report)
        write_report(folder, report, written.pictures)
    print(summary_text(report), f"report: {arguments.out / outputs.PAGE}", sep="\n")
    return 0 if all(check["passed"] for check in report["thresholds"]) else 1


def _keywords(group: Any, parameters: dict[str, Any], arguments: argparse.Namespace) -> dict[str, Any]:
    from_files = {each.name: parameters[each.name] for each in fields(group) if each.name in parameters}
    return from_files | settings.from_arguments(arguments, of=group)
