"""Tracks from imperfect detections: KITTI's boxes with faults added, and those of a real detector."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from attr_perception.benchmark.identities import Drive, load_sequence
from attr_perception.datasets.kitti import kitti_sequences, read_kitti
from attr_perception.detection.cached import DEFAULT_DETECTOR, LEAST_SCORE, CachedDetector
from attr_perception.evaluation.scoring import Identity
from attr_perception.evaluation.tally import Tally
from attr_perception.evaluation.truth import TruthScores
from attr_perception.objects import Instance, ObjectAttributes, Result
from attr_perception.pipeline import Pipeline
from attr_perception.pipeline.settings import Settings
from attr_perception.tables import print_table
from attr_perception.taxonomy import street_taxonomy
from attr_perception.tracking.overlap import doubles
from attr_perception.tracking.tracker import Tracker

_FAULTS = {
    "none": {},
    "edges jitter by 5%": {"jitter": 0.05},
    "20% missed": {"missed": 0.2},
    "a false box and 10% doubles a frame": {"false": 1.0, "doubled": 0.1},
    "all of these": {"jitter": 0.05, "missed": 0.2, "false": 1.0, "doubled": 0.1},
}


def _spoilt(
    drive: Drive, jitter: float = 0, missed: float = 0, false: float = 0, doubled: float = 0
) -> Iterator[tuple[float, list[Instance]]]:
    """True boxes score from 0.4 to 1, and the others, whose `instance_id` is 0, from 0.3 to 0.6."""
    random, (height, width) = np.random.default_rng(0), drive.size

    def shaken(instance: Instance, by: float, identity: int, score: float) -> Instance:
        x0, y0, x1, y1 = instance.box
        x0, y0, x1, y1 = (instance.box + random.normal(0, by, 4) * (x1 - x0, y1 - y0, x1 - x0, y1 - y0)).tolist()
        return Instance(instance.label, (x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)), None, identity, None, score)

    for stamp, instances in drive.frames:
        seen = [each for each in instances if random.random() >= missed]
        boxes = [shaken(each, jitter, each.instance_id, 1 - 0.6 * random.random() ** 3) for each in seen]
        others = [each for each in boxes if random.random() < doubled]
        for x, y, side in random.uniform(
            (0, height / 3, 20), (width - 100, height - 100, 100), (random.poisson(false), 3)
        ):
            others.append(Instance("car", (x, y, x + side, y + side * 0.7)))
        boxes += [shaken(each, 0.03, 0, random.uniform(0.3, 0.6)) for each in others]
        yield stamp, [boxes[index] for index in random.permutation(len(boxes))]


def _on_spoilt(drives: list[Drive], faults: dict[str, float], uses_scores: bool) -> list[Any]:
    identity, tracks = Identity(), set()
    for drive in drives:
        tracker = Tracker(*drive.size)
        for stamp, boxes in _spoilt(drive, **faults):
            repeats = doubles(boxes, [each.label for each in boxes]) if uses_scores else set()
            kept = [each for row, each in enumerate(boxes) if row not in repeats]
            ids, _ = tracker.update(
                kept, [each.label for each in kept], stamp, False, Settings().min_score * uses_scores
            )
            tracks |= {(drive.name, track_id) for track_id in ids if track_id}
            for each, track_id in zip(kept, ids, strict=True):
                if each.instance_id:
                    identity.add((drive.name, each.instance_id), (drive.name, track_id) if track_id else None)
    return [identity.accuracy(), identity.switches, len(tracks)]


def _on_detected(root: Path, settings: dict[str, Any]) -> Iterator[list[Any]]:
    clips = [list(read_kitti(root, name)) for name in kitti_sequences(root)]
    detector = CachedDetector(DEFAULT_DETECTOR, {})
    detections = [[detector.detect(frame.rgb()) for frame in clip] for clip in clips]
    taxonomy = street_taxonomy()
    for name, least in {
        "ignored": None,
        "min_score 0": 0,
        "default": Settings().min_score,
        "min_score 0.9": 0.9,
    }.items():
        scores, counts = TruthScores(taxonomy), Counter[str]()
        for clip, found in zip(clips, detections, strict=True):
            pipeline, tally = Pipeline(**settings, adapt_to_load=False, min_score=least or 0), Tally(taxonomy)
            for frame, boxes in zip(clip, found, strict=True):
                given = [Instance(each.label, each.box) for each in boxes] if least is None else boxes
                tracked = [each for each in pipeline.process(frame.rgb(), given, frame.stamp_ns / 1e9) if each.track_id]
                truth = [
                    ObjectAttributes(record.id, 0, category.name, record.box)
                    for record in frame.records
                    if (category := taxonomy.category_of(record.label))
                ]
                tally.add(Result(frame.stamp_ns, tracked, 0))
                scores.add(Result(frame.stamp_ns, tracked, 0), Result(frame.stamp_ns, truth, 0))
            states = tally.summary()["attributes"].get("traffic_light.state", {})
            counts.update(tracks=tally.tracks, flips=states.get("flips", 0))
        summary = scores.summary(())
        found_share = summary["matched_objects"] / summary["objects"]
        yield [
            name,
            counts["tracks"],
            counts["flips"],
            found_share,
            summary["identity_accuracy"],
            summary["identity_switches"],
        ]


def report_detectors(root: Path, settings: dict[str, Any]) -> None:
    drives = [load_sequence(root, name) for name in kitti_sequences(root, with_images=False)]
    rows = [
        [name, "used" if uses_scores else "ignored", *_on_spoilt(drives, faults, uses_scores)]
        for name, faults in _FAULTS.items()
        for uses_scores in (False, True)[not faults.get("false") :]
    ]
    print_table("Tracking boxes with faults", ["Faults", "Scores", "Identity accuracy", "Switches", "Tracks"], rows)
    header = ["Scores", "Tracks", "Flips of lights", "True objects found", "Identity accuracy", "Switches"]
    title = f"Tracking the boxes of {DEFAULT_DETECTOR}, from a score of {LEAST_SCORE}"
    print_table(title, header, list(_on_detected(root, settings)))
