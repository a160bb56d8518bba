"""Trackers on the KITTI MOTS masks, with the true ids hidden from them."""

import time
from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attr_perception.datasets.kitti import kitti_sequences, read_kitti
from attr_perception.evaluation.scoring import Identity
from attr_perception.objects import Instance
from attr_perception.tables import print_table
from attr_perception.tracking.matching import WEIGHTS
from attr_perception.tracking.silhouettes import boxes_of
from attr_perception.tracking.tracker import Tracker

TUNED_ON = ("0001", "0004", "0009", "0011", "0015", "0017")
MISSING = 0.1
"""The share of masks that is left out, to make lost tracks."""
_ROBOFLOW = ("ByteTrackTracker", "CBIoUTracker")
_LABELS = ("car", "pedestrian")

TrackerStep = Callable[[list[Instance], float], list[Hashable]]


class Drive(NamedTuple):
    """The masks of one sequence."""

    name: str
    size: tuple[int, int]
    frames: list[tuple[float, list[Instance]]]


class Score(NamedTuple):
    """How well a tracker keeps identities."""

    accuracy: float | None
    switches: int
    handovers: int
    """Times that an id passed from one object to another."""
    ms_per_frame: float


def load_sequence(root: Path, name: str) -> Drive:
    frames = list(read_kitti(root, name, with_images=False))
    return Drive(name, frames[0].size, [(frame.stamp_ns / 1e9, frame.instances()) for frame in frames])


def ours(
    size: tuple[int, int], with_masks: bool = True, sure_only: bool = False, weights: dict[str, float] = WEIGHTS
) -> TrackerStep:
    """With `sure_only`, a doubtful match counts as a new track, as it does for the attributes."""
    tracker, doubts = Tracker(*size), Counter[int]()
    tracker.weights = weights

    def step(instances: list[Instance], stamp: float) -> list[Hashable]:
        seen = instances if with_masks else [Instance(instance.label, instance.box) for instance in instances]
        ids, _ = tracker.update(seen, [instance.label for instance in seen], stamp)
        doubts.update(tracker.doubtful if sure_only else ())
        return [(track_id, doubts[track_id]) for track_id in ids]

    return step


def roboflow(size: tuple[int, int], name: str) -> TrackerStep:
    """One tracker for each class, set to give ids as early as it can."""
    import supervision
    import trackers

    by_label = {label: getattr(trackers, name)(frame_rate=10, minimum_consecutive_frames=1) for label in _LABELS}

    def step(instances: list[Instance], stamp: float) -> list[Hashable]:
        ids: list[Hashable] = [None] * len(instances)
        for label, tracker in by_label.items():
            places = [place for place, instance in enumerate(instances) if instance.label == label]
            boxes = boxes_of([instances[place] for place in places])
            found = tracker.update(
                supervision.Detections(boxes, confidence=np.ones(len(places)), data={"place": np.array(places)})
            )
            for place, track_id in zip(found.data.get("place", ()), found.tracker_id, strict=True):
                ids[place] = None if track_id < 0 else (label, int(track_id))
        return ids

    return step


def score(start: Callable[[tuple[int, int]], TrackerStep], sequences: list[Drive], missing: float = 0) -> Score:
    identity, handovers, seconds = Identity(), 0, 0.0
    for sequence in sequences:
        step, random = start(sequence.size), np.random.default_rng(0)
        owners: dict[Hashable, int] = {}
        for stamp, instances in sequence.frames:
            # The files list objects by id, so even their order must be hidden.
            seen = [instances[index] for index in random.permutation(len(instances)) if random.random() >= missing]
            hidden = [Instance(instance.label, instance.box, instance.mask) for instance in seen]
            before = time.process_time()
            ids = step(hidden, stamp)
            seconds += time.process_time() - before
            for instance, track_id in zip(seen, ids, strict=True):
                true_id = instance.instance_id
                identity.add((sequence.name, true_id), None if track_id is None else (sequence.name, track_id))
                if track_id is not None:
                    handovers += owners.get(track_id, true_id) != true_id
                    owners[track_id] = true_id
    frames = sum(len(sequence.frames) for sequence in sequences)
    return Score(identity.accuracy(), identity.switches, handovers, seconds / frames * 1e3)


def report_trackers(root: Path) -> None:
    sequences = [load_sequence(root, name) for name in kitti_sequences(root, with_images=False)]
    held_out = [sequence for sequence in sequences if sequence.name not in TUNED_ON]
    contenders: dict[str, Any] = {
        "ours": ours,
        "ours, boxes alone": partial(ours, with_masks=False),
        "ours, sure matches only": partial(ours, sure_only=True),
    }
    if find_spec("trackers"):
        contenders |= {name.removesuffix("Tracker"): partial(roboflow, name=name) for name in _ROBOFLOW}
    cases = [(f"all {len(sequences)}", sequences, 0.0), (f"all, {MISSING:.0%} missing", sequences, MISSING)]
    cases += [(f"the {len(held_out)} not tuned on", held_out, 0.0)] if held_out else []
    rows = [
        [case, name, *score(start, some, missing)]
        for case, some, missing in cases
        for name, start in contenders.items()
    ]
    print_table(
        "Tracking", ["Sequences", "Tracker", "Identity accuracy", "Switches", "Handovers", "CPU ms a frame"], rows
    )
