"""Boxes and accuracy under a segmenter that is slower than the camera, and late."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attr_perception.benchmark.footage.clips import jaad_scenes
from attr_perception.benchmark.scenes import Scene, Shot, crowd_scene
from attr_perception.evaluation.truth import TruthScores, matches
from attr_perception.objects import ONE_OF, Attribute, ObjectAttributes, Result
from attr_perception.pipeline import Pipeline
from attr_perception.tables import print_table
from attr_perception.taxonomy import street_taxonomy

LATE_S = 0.15


def with_slow_masks(
    pipeline: Pipeline, shots: Iterator[Shot], every: int
) -> Iterator[tuple[Shot, list[ObjectAttributes]]]:
    """Each image with its answer, which is empty until the first mask has come."""
    on_their_way: deque[Shot] = deque()
    for number, shot in enumerate(shots):
        while on_their_way and on_their_way[0].stamp + LATE_S < shot.stamp:
            late = on_their_way.popleft()
            pipeline.correct(late.rgb, late.instances, late.stamp)
        if number % every == 0:
            on_their_way.append(shot)
        yield shot, pipeline.carry(shot.rgb, shot.stamp) or []


def _with_every_mask(pipeline: Pipeline, shots: Iterator[Shot]) -> Iterator[tuple[Shot, list[ObjectAttributes]]]:
    return ((shot, pipeline.process(shot.rgb, shot.instances, shot.stamp)) for shot in shots)


def _truth(shot: Shot) -> list[ObjectAttributes]:
    return [
        ObjectAttributes(
            instance.instance_id,
            instance.instance_id,
            category.name,
            instance.box,
            {name: Attribute(ONE_OF.join(values), 1, 0) for name, values in labels.items()},
        )
        for instance, labels in zip(shot.instances, shot.labels, strict=True)
        if (category := street_taxonomy().category_of(instance.label))
    ]


def _row(scenes: list[Scene], settings: dict[str, Any], every: int) -> tuple[list[Any], dict[str, Any]]:
    of_all, of_boxed = TruthScores(street_taxonomy()), TruthScores(street_taxonomy())
    for scene in scenes:
        pipeline = Pipeline(**settings, adapt_to_load=False, output="camera" if every > 1 else "pairs")
        answers = (
            with_slow_masks(pipeline, scene.shots(), every) if every > 1 else _with_every_mask(pipeline, scene.shots())
        )
        for shot, objects in answers:
            if any(shot.labels) or not shot.instances:
                result, truth = Result(round(shot.stamp * 1e9), objects, 0), _truth(shot)
                of_all.add(result, result._replace(objects=truth))
                of_boxed.add(result, result._replace(objects=[truth[at] for at in matches(objects, truth)]))
    everything, boxed = of_all.summary(()), of_boxed.summary(())
    share = everything["matched_objects"] / everything["objects"]
    return [share, everything["accuracy"], boxed["accuracy"], boxed["precision"], boxed["identity_switches"]], boxed


def report_carrying(kitti: list[Scene], jaad: Path | None, frames: int, settings: dict[str, Any]) -> None:
    cases = [("KITTI, 10 Hz", kitti, 3), ("JAAD, 30 Hz", jaad_scenes(jaad) if jaad else [], 6)]
    rows = [
        [name, f"every {step}" if step > 1 else "all, at once", *_row(scenes, settings, step)[0]]
        for name, scenes, every in cases
        for step in ((1, every) if scenes else ())
    ]
    header = ["Clips", "Masks", "Boxed", "Accuracy", "Accuracy of the boxed", "Right if published", "Switches"]
    print_table(f"Masks that are {1000 * LATE_S:.0f} ms late", header, rows)
    lights = _row([crowd_scene(50, frames)], settings, 4)[1]["attributes"]["traffic_light.state"]
    figures = [lights[key] for key in ("true_changes", "changes_followed", "max_delay_frames", "accuracy", "precision")]
    header = ["Changes", "Published", "Longest delay, frames", "Accuracy", "Right if published"]
    print_table("Synthetic lights at 20 Hz, with a late mask on every fourth frame", header, [figures])
