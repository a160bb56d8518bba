"""Scores `motion` on KITTI MOTS, and fits tracking.ground.WEIGHTS. The pictures are not needed, nor the network."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from attr_perception.datasets.kitti import kitti_sequences, read_kitti
from attr_perception.evaluation.scoring import Confusion
from attr_perception.pipeline.histories import History, Moving
from attr_perception.pipeline.settings import MODEL_THRESHOLDS
from attr_perception.tables import print_table
from attr_perception.taxonomy import street_taxonomy
from attr_perception.tracking import ground
from attr_perception.tracking.silhouettes import boxes_of
from attr_perception.tracking.tracker import Tracker


class Case(NamedTuple):
    """One labelled object in one frame."""

    sequence: str
    category: str
    truth: str
    guess: str
    published: str
    terms: list[float]


def cases(root: Path, sequence: str, every: int = 1) -> Iterator[Case]:
    """With our own tracks, from a mask on each `every`th frame."""
    tracker, histories = None, dict[int, History]()
    for frame in list(read_kitti(root, sequence, with_images=False))[::every]:
        tracker, instances, stamp = tracker or Tracker(*frame.size), frame.instances(), frame.stamp_ns / 1e9
        categories = [category for each in instances if (category := street_taxonomy().category_of(each.label))]
        ids, _ = tracker.update(instances, [category.name for category in categories], stamp)
        if not (frame.viewpoint and instances):
            continue
        for track_id, category in zip(ids, categories, strict=True):
            if track_id not in histories:
                histories[track_id] = History(category, MODEL_THRESHOLDS)
        tracks = [moving for track_id in ids if (moving := histories[track_id].moving)]
        samples = ground.samples_of(boxes_of(instances), frame.size, frame.viewpoint, stamp)
        for moving, sample in zip(tracks, samples, strict=True):
            moving.trail.add(sample)
        terms = Moving.judge(
            tracks, [moving.body(each.label, {}) for moving, each in zip(tracks, instances, strict=True)], stamp
        )
        for row, (instance, moving) in enumerate(zip(instances, tracks, strict=True)):
            if (truth := frame.from_track.get(instance.instance_id)) and (published := moving.estimate(stamp)):
                values = [terms[name][row] for name in ground.WEIGHTS]
                yield Case(sequence, categories[row].name, truth["motion"][0], moving.guess, published.value, values)


def fit_weights(found: list[Case]) -> dict[str, float]:
    """Logistic regression, in which both values of both categories count alike."""
    terms, moves = np.array([case.terms for case in found]), np.array([case.truth == "moving" for case in found])
    _, group, counts = np.unique(
        [case.category + case.truth for case in found], return_inverse=True, return_counts=True
    )

    def loss(weights: np.ndarray) -> float:
        return float(-np.log(expit(np.where(moves, 1, -1) * (terms @ weights)) + 1e-9) @ (1 / counts[group]))

    return dict(zip(ground.WEIGHTS, minimize(loss, np.zeros(terms.shape[1])).x.round(2).tolist(), strict=True))


def _crossed(found: list[Case]) -> list[Case]:
    """With guesses by weights that were fitted without their own sequence, and no thresholds."""
    names = sorted({case.sequence for case in found})
    halves = [[case for case in found if case.sequence in names[start::2]] for start in (0, 1)]
    crossed = []
    for own, other in (halves, halves[::-1]) if all(halves) else ():
        weights = list(fit_weights(other).values())
        guesses = ["moving" if np.dot(case.terms, weights) > 0 else "still" for case in own]
        crossed += [case._replace(guess=guess, published=guess) for case, guess in zip(own, guesses, strict=True)]
    return crossed


def report_motion(root: Path) -> None:
    sequences = kitti_sequences(root, with_images=False)
    found = [case for sequence in sequences for case in cases(root, sequence)]
    sets = {
        f"all {len(sequences)}": found,
        "all, weights from the other half": _crossed(found),
        "all, masks at 5 Hz": [case for sequence in sequences for case in cases(root, sequence, 2)],
    }
    rows = []
    for name, some in sets.items():
        by_category = defaultdict(list)
        for case in some:
            by_category[case.category].append(case)
        for category, own in sorted(by_category.items(), reverse=True):
            guessed = Confusion(False, (((case.truth,), case.guess) for case in own))
            published = Confusion(False, (((case.truth,), case.published) for case in own))
            moving = published.counts["moving",]
            figures = [guessed.balanced_accuracy(), published.accuracy(), published.precision()]
            rows.append([name, category, len(own), *figures, moving["still"] / max(moving.total(), 1)])
    header = [
        "Sequences",
        "Category",
        "Labels",
        "Balanced",
        "Answered rightly",
        "Right if published",
        "Moving called still",
    ]
    print_table("Motion", header, rows)
    fitted = fit_weights(found)
    weights = [[name, f"{ground.WEIGHTS[name]:.2f}", f"{fitted[name]:.2f}"] for name in fitted]
    print_table("Motion's weights", ["Term", "In use", "Fitted"], weights)
