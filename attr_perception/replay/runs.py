"""The two kinds of run: the pipeline over a bag's frames, and the scoring of what a vehicle recorded."""

from dataclasses import asdict
from functools import partial
from typing import Any

from attr_perception.errors import InputError
from attr_perception.inputs.camera import Camera
from attr_perception.inputs.intake import Intake
from attr_perception.inputs.pairing import Drop
from attr_perception.inputs.results import Result, StampedPipeline, from_message
from attr_perception.inputs.settings import InputSettings
from attr_perception.objects import Image
from attr_perception.pipeline import Pipeline
from attr_perception.replay.bags import Bag
from attr_perception.replay.evaluation import Agreement, DropLog, Evaluation
from attr_perception.replay.frames import Companions, paired_frames, recorded_messages
from attr_perception.replay.outputs import Outputs
from attr_perception.replay.topics import Topics


def run_pipeline(
    bag: Bag, topics: Topics, outputs: Outputs, settings: InputSettings, keywords: dict[str, Any], compare: bool
) -> dict[str, Any]:
    # A budget that followed this machine's load would make every run differ.
    keywords = keywords | {"adapt_to_load": False}
    ours, evaluation = StampedPipeline(Pipeline(**keywords)), Evaluation(bool(topics.truth))
    without_reuse: dict[str, Any] = keywords | {"reuse": False}
    baseline = StampedPipeline(Pipeline(**without_reuse)) if compare else None
    baseline_evaluation, agreement, drops = Evaluation(bool(topics.truth)), Agreement(), DropLog()
    intake = Intake(settings, str(topics.image), str(topics.segmentation), drops.add, ours.pipeline.model.taxonomy)

    def on_unanswered(truth: Any) -> None:
        for each in (evaluation, baseline_evaluation):
            each.add_unanswered(from_message(truth))

    for frame, companions, decode_s in paired_frames(bag, topics, intake, on_unanswered):
        truth = _truth(topics, companions)
        try:
            result = ours.process(frame)
        except InputError as error:
            drops.add(Drop("bad frame", frame.stamp_ns, str(error)))
            if truth:
                on_unanswered(companions[topics.truth])
            continue
        evaluation.add_work(ours.pipeline.statistics, decode_s)
        mistakes = evaluation.add(result, truth)
        outputs.add(result, frame.header.frame_id, mistakes, frame.rgb.view, frame.instances)
        if baseline:
            unreused = baseline.process(frame)
            baseline_evaluation.add_work(baseline.pipeline.statistics, decode_s)
            baseline_evaluation.add(unreused, truth)
            agreement.add(result, unreused)
    used = asdict(ours.pipeline.settings) | {"backend": ours.pipeline.backend.name} | asdict(settings)
    return _summary(evaluation, drops) | {
        "settings": used,
        "time_resets": ours.resets,
        "without_reuse": baseline_evaluation.summary() | {"agreement": agreement.share()} if baseline else None,
    }


def run_recorded(bag: Bag, topics: Topics, outputs: Outputs, camera: Camera) -> dict[str, Any]:
    evaluation, drops = Evaluation(bool(topics.truth)), DropLog()
    for message, companions in recorded_messages(
        bag, topics, drops.add, lambda truth: evaluation.add_unanswered(from_message(truth))
    ):
        result = from_message(message)
        mistakes = evaluation.add(result, _truth(topics, companions))
        outputs.add(
            result, message.header.frame_id, mistakes, partial(_picture, camera, companions.get(topics.image)), []
        )
    return _summary(evaluation, drops)


def _truth(topics: Topics, companions: Companions) -> Result | None:
    return from_message(companions[topics.truth]) if topics.truth in companions else None


def _picture(camera: Camera, message: Any) -> Image | None:
    try:
        return None if message is None else camera.decode(message)
    except InputError:
        return None


def _summary(evaluation: Evaluation, drops: DropLog) -> dict[str, Any]:
    dropped = drops.summary(evaluation.tally.frames)
    if not evaluation.tally.frames:
        details = (cause["examples"][0]["detail"] for cause in dropped["causes"].values())
        raise InputError(f"no usable frame: {'; '.join(filter(None, details))}")
    return evaluation.summary() | {"drops": dropped, "timelines": evaluation.tally.timelines()}
