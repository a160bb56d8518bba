"""The two kinds of run: the pipeline over a bag's frames, and the scoring of what a vehicle recorded."""

from collections import Counter
from functools import partial
from typing import Any

from attr_perception.bags.frames import recorded_messages
from attr_perception.bags.reader import Bag
from attr_perception.bags.sources import Source
from attr_perception.bags.topics import Topics
from attr_perception.errors import InputError
from attr_perception.evaluation.scoring import share
from attr_perception.evaluation.video import VideoScores, agreements
from attr_perception.inputs.camera import Camera
from attr_perception.inputs.drops import DropLog
from attr_perception.objects import Image, Result
from attr_perception.outputs.messages import from_message
from attr_perception.pipeline import Pipeline
from attr_perception.pipeline.api import Turn
from attr_perception.pipeline.stamped import StampedPipeline
from attr_perception.replay.results import ResultFiles
from attr_perception.taxonomy import Taxonomy, street_taxonomy


def run_pipeline(source: Source, files: ResultFiles, keywords: dict[str, Any], compare: bool) -> dict[str, Any]:
    pipeline = Pipeline(**keywords)
    own = pipeline.settings.model_dump(exclude={"model", "backend", "threads", "engine_dir", "reuse"})
    ours, taxonomy, run = StampedPipeline(pipeline), pipeline.model.taxonomy, pipeline.loaded_model.run
    baseline = StampedPipeline(Pipeline(model=pipeline.loaded_model, reuse=False, **own)) if compare else None
    scores, baseline_scores = (VideoScores(bool(source.topics.truth), taxonomy) for _ in range(2))
    agreed, files.taxonomy = Counter[bool](), taxonomy

    def on_unanswered(truth: Result) -> None:
        files.add_truth(truth)
        for each in (scores, baseline_scores):
            each.add_unanswered(truth)

    for turn, frame, viewpoint, truth, decode_s in source.arrivals(pipeline.settings, taxonomy, on_unanswered):
        arguments = (turn, frame.rgb, frame.instances, frame.stamp_ns, viewpoint)
        try:
            result, unreused = run(ours.work(*arguments)), run(baseline.work(*arguments)) if baseline else None
        except InputError as error:
            source.drops.add("bad frame", frame.stamp_ns, str(error))
            result = None
        else:
            if result or turn is Turn.CORRECT:
                scores.add_work(pipeline.statistics, decode_s, is_late_mask=not result)
            if baseline and (result or turn is Turn.CORRECT):
                baseline_scores.add_work(baseline.pipeline.statistics, decode_s, is_late_mask=not result)
            if not result and turn is Turn.CARRY:
                source.drops.add("image that nothing could be carried to", frame.stamp_ns)
        if not result:
            if truth:
                on_unanswered(truth)
            continue
        files.add(result, truth, frame.header.frame_id, scores.add(result, truth), frame.rgb.view, frame.instances)
        if unreused:
            baseline_scores.add(unreused, truth)
            agreed.update(agreements(result, unreused, taxonomy))
    used = pipeline.settings.model_dump() | {"backend": pipeline.backend.name} | source.settings.model_dump()
    agreement = share(agreed[True], agreed.total())
    return _summary(scores, source.drops, taxonomy) | {
        "settings": used,
        "time_resets": ours.resets,
        "images_without_mask": source.images_without_mask,
        "notes": list(source.notes.values()),
        "without_reuse": baseline_scores.summary() | {"agreement": agreement} if baseline else None,
    }


def run_recorded(bag: Bag, topics: Topics, files: ResultFiles, camera: Camera) -> dict[str, Any]:
    scores, drops = VideoScores(bool(topics.truth), street_taxonomy()), DropLog()

    def on_unanswered(truth: Result) -> None:
        files.add_truth(truth)
        scores.add_unanswered(truth)

    for message, truth, image in recorded_messages(bag, topics, drops, on_unanswered):
        result, rgb = from_message(message), partial(_picture, camera, image)
        files.add(result, truth, message.header.frame_id, scores.add(result, truth), rgb, [])
    return _summary(scores, drops, street_taxonomy())


def _picture(camera: Camera, message: Any) -> Image | None:
    try:
        return None if message is None else camera.decode(message)
    except InputError:
        return None


def _summary(scores: VideoScores, drops: DropLog, taxonomy: Taxonomy) -> dict[str, Any]:
    dropped = drops.summary(scores.tally.frames)
    if not scores.tally.frames:
        details = (cause["examples"][0]["detail"] for cause in dropped["causes"].values())
        raise InputError(f"no usable frame: {'; '.join(filter(None, details))}")
    return scores.summary() | {"drops": dropped, "timelines": scores.tally.timelines(), "scales": taxonomy.scales()}
