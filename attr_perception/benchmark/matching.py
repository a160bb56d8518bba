"""Fits tracking.matching.WEIGHTS on KITTI MOTS, and prints them beside those in use."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from attr_perception.benchmark.identities import TUNED_ON, load_sequence
from attr_perception.tables import print_table
from attr_perception.tracking.matching import WEIGHTS, Detections
from attr_perception.tracking.motion import Floats, Indices
from attr_perception.tracking.tracker import Tracker


class _Recorder(Tracker):
    """Keeps every pair of track and detection that is weighed in the first attempt at a frame."""

    weighed: tuple[list[int], list[int], dict[str, Floats]] | None = None

    def _weigh(self, detections: Detections) -> tuple[tuple[Indices, Indices], dict[str, Floats]]:
        (rows, columns), terms = super()._weigh(detections)
        self.weighed = self.weighed or ([self.ids[row] for row in rows], columns.tolist(), terms)
        return (rows, columns), terms


def fit_weights(root: Path, sequences: Sequence[str] = TUNED_ON, missing: float = 0.1) -> dict[str, float]:
    """The log odds that a detection is of the object that a track last showed. `missing` masks make lost tracks."""
    evidence, is_same, random = list[Floats](), list[bool](), np.random.default_rng(0)
    for drive in (load_sequence(root, name) for name in sequences):
        tracker, owners = _Recorder(*drive.size), dict[int, int]()
        for stamp, instances in drive.frames:
            seen, tracker.weighed = [each for each in instances if random.random() >= missing], None
            ids, _ = tracker.update(seen, [each.label for each in seen], stamp)
            assert tracker.weighed
            tracks, columns, terms = tracker.weighed
            evidence.append(np.column_stack([terms[name] for name in WEIGHTS]))
            is_same += [
                owners[track] == seen[column].instance_id for track, column in zip(tracks, columns, strict=True)
            ]
            owners |= {track: each.instance_id for track, each in zip(ids, seen, strict=True)}
    regression = LogisticRegression(fit_intercept=False, max_iter=1000).fit(np.concatenate(evidence), is_same)
    return dict(zip(WEIGHTS, regression.coef_[0].tolist(), strict=True))


def report_weights(root: Path) -> None:
    rows = [[name, WEIGHTS[name], weight] for name, weight in fit_weights(root).items()]
    print_table(f"Matching weights, from {', '.join(TUNED_ON)}", ["Term", "In use", "Fitted"], rows)
