"""The two kinds of run: the pipeline over a bag's frames, and the scoring of what a vehicle recorded."""

from collections import Counter
from functools import partial
from typing import Any

from attr_perception.bags.frames import arrivals, recorded_messages
from attr_perception.bags.reader import Bag
from attr_perception.bags.topics import Topics
from attr_perception.errors import InputError
from attr_perception.evaluation.scoring import share
from attr_perception.evaluation.video import VideoScores, agreements
from attr_perception.inputs.camera import Camera
from attr_perception.inputs.drops import DropLog
from attr_perception.inputs.ego import ODOMETRY_TYPE, Ego, Viewpoints
from attr_perception.inputs.intake import Intake
from attr_perception.inputs.settings import InputSettings
from attr_perception.objects import Image, Result
from attr_perception.outputs.messages import from_message
from attr_perception.pipeline import Pipeline
from attr_perception.pipeline.api import Turn
from attr_perception.pipeline.stamped import StampedPipeline
from attr_perception.replay.results import ResultFiles
from attr_perception.taxonomy import street_taxonomy


def run_pipeline(
    bag: Bag, topics: Topics, files: ResultFiles, settings: InputSettings, keywords: dict[str, Any], compare: bool
) -> dict[str, Any]:
    # A budget that followed this machine's load would make every run differ.
    keywords = keywords | {"adapt_to_load": False}
    pipeline = Pipeline(**keywords)
    own = pipeline.settings.model_dump(exclude={"model", "backend", "threads", "engine_dir", "reuse"})
    ours, taxonomy = StampedPipeline(pipeline), pipeline.model.taxonomy
    baseline = StampedPipeline(Pipeline(model=pipeline.loaded_model, reuse=False, **own)) if compare else None
    scores, baseline_scores = (VideoScores(bool(topics.truth), taxonomy) for _ in range(2))
    agreed, drops, files.taxonomy = Counter[bool](), DropLog(), taxonomy
    intake = Intake(settings, str(topics.image), str(topics.segmentation), drops, taxonomy)

    def on_unanswered(truth: Result) -> None:
        for each in (scores, baseline_scores):
            each.add_unanswered(truth)

    run = pipeline.loaded_model.run
    viewpoints, notes = Viewpoints(Ego(), settings.mountings(1)[0]), dict[str, str]()
    for turn, frame, viewpoint, truth, decode_s in arrivals(
        bag, topics, intake, pipeline.settings, viewpoints, on_unanswered
    ):
        arguments = (turn, frame.rgb, frame.instances, frame.stamp_ns, viewpoint)
        try:
            result, unreused = run(ours.work(*arguments)), run(baseline.work(*arguments)) if baseline else None
        except InputError as error:
            drops.add("bad frame", frame.stamp_ns, str(error))
            result = None
        else:
            if result or turn is Turn.CORRECT:
                scores.add_work(pipeline.statistics, decode_s, is_late_mask=not result)
            if baseline and (result or turn is Turn.CORRECT):
                baseline_scores.add_work(baseline.pipeline.statistics, decode_s, is_late_mask=not result)
        if finding := intake.restamping.finding:
            notes["restamping"] = finding
        if not result:
            if truth:
                on_unanswered(truth)
            continue
        files.add(result, frame.header.frame_id, scores.add(result, truth), frame.rgb.view, frame.instances)
        if unreused:
            baseline_scores.add(unreused, truth)
            agreed.update(agreements(result, unreused, taxonomy))
    if viewpoints.problem:
        notes["motion"] = f"motion cannot be told: {viewpoints.problem}"
    elif not topics.odometry and list(bag.topics.values()).count(ODOMETRY_TYPE) > 1:
        notes["motion"] = "motion is left out, since several topics have odometry; choose with --odometry-topic"
    used = pipeline.settings.model_dump() | {"backend": pipeline.backend.name} | settings.model_dump()
    agreement = share(agreed[True], agreed.total())
    return _summary(scores, drops) | {
        "settings": used,
        "time_resets": ours.resets,
        "images_without_mask": intake.pairer.unmasked,
        "notes": list(notes.values()),
        "without_reuse": baseline_scores.summary() | {"agreement": agreement} if baseline else None,
    }


def run_recorded(bag: Bag, topics: Topics, files: ResultFiles, camera: Camera) -> dict[str, Any]:
    scores, drops = VideoScores(bool(topics.truth), street_taxonomy()), DropLog()
    for message, truth, image in recorded_messages(bag, topics, drops, scores.add_unanswered):
        result = from_message(message)
        files.add(result, message.header.frame_id, scores.add(result, truth), partial(_picture, camera, image), [])
    return _summary(scores, drops)


def _picture(camera: Camera, message: Any) -> Image | None:
    try:
        return None if message is None else camera.decode(message)
    except InputError:
        return None


def _summary(scores: VideoScores, drops: DropLog) -> dict[str, Any]:
    dropped = drops.summary(scores.tally.frames)
    if not scores.tally.frames:
        details = (cause["examples"][0]["detail"] for cause in dropped["causes"].values())
        raise InputError(f"no usable frame: {'; '.join(filter(None, details))}")
    return scores.summary() | {"drops": dropped, "timelines": scores.tally.timelines()}
