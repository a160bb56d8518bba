"""Fits tracking.matching.WEIGHTS on KITTI MOTS, and prints them beside those in use."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from attr_perception.benchmark.identities import MISSING, TUNED_ON, Drive, load_sequence, ours, score
from attr_perception.tables import print_table
from attr_perception.tracking.matching import WEIGHTS, Detections
from attr_perception.tracking.motion import Floats, Indices
from attr_perception.tracking.tracker import Matches, Tracker

_ADDED_TO_PRIOR, _ADDED_TO_LOST_S = (2, 2.5, 3), (0, -1, -2, -3, -4)


class _TrueTracker(Tracker):
    """Gives each detection the track in `wanted`, so that the fit does not depend on the weights in use."""

    wanted: Indices

    def _match_despite_shake(self, detections: Detections) -> Matches:
        (rows, columns), terms = self._weigh(detections)
        is_same = self._tracks["id"][rows] == self.wanted[columns]
        self.weighed = np.column_stack([terms[name] for name in WEIGHTS]), is_same, columns
        return Matches(rows[is_same], columns[is_same], np.zeros(is_same.sum()))


def _pairs(drives: list[Drive]) -> Iterator[tuple[Floats, Floats, Indices]]:
    """Each frame's pairs of track and detection: their terms, whether they are one object, and which detection."""
    random, count = np.random.default_rng(0), 0
    for drive in drives:
        tracker, track_of = _TrueTracker(*drive.size), dict[int, int]()
        for stamp, instances in drive.frames:
            seen = [each for each in instances if random.random() >= MISSING]
            tracker.wanted = np.array([track_of.get(each.instance_id, 0) for each in seen], int)
            ids, _ = tracker.update(seen, [each.label for each in seen], stamp)
            track_of |= {each.instance_id: track for each, track in zip(seen, ids, strict=True)}
            if seen:
                terms, is_same, columns = tracker.weighed
                yield terms, is_same, count + columns
            count += len(seen)


def fit_log_odds(drives: list[Drive]) -> dict[str, float]:
    """A conditional logit with an L2 penalty: each detection chooses among its tracks, and a new one that scores 0."""
    terms, is_same, detection = map(np.concatenate, zip(*_pairs(drives), strict=True))

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        odds = np.exp(terms @ weights)
        totals = 1 + np.bincount(detection, odds)
        loss = np.log(totals).sum() - np.log(odds[is_same]).sum() + weights @ weights / 2
        return loss, terms.T @ (odds / totals[detection] - is_same) + weights

    fitted = minimize(loss_and_gradient, np.zeros(len(WEIGHTS)), jac=True, method="BFGS").x
    return dict(zip(WEIGHTS, fitted.round(2).tolist(), strict=True))


def fit_weights(drives: list[Drive]) -> dict[str, float]:
    """A needless new id costs all of an object's later frames, which the odds of one match do not show. So `prior`
    and `lost_s` are then moved to where identity accuracy is best, with and without missing masks."""
    fitted = fit_log_odds(drives)
    choices = [
        fitted | {"prior": round(fitted["prior"] + prior, 2), "lost_s": round(fitted["lost_s"] + lost_s, 2)}
        for prior, lost_s in product(_ADDED_TO_PRIOR, _ADDED_TO_LOST_S)
    ]

    def accuracy(weights: dict[str, float]) -> float:
        return sum(score(partial(ours, weights=weights), drives, missing).accuracy or 0 for missing in (0, MISSING))

    return max(choices, key=accuracy)


def report_weights(root: Path) -> None:
    fitted = fit_weights([load_sequence(root, name) for name in TUNED_ON])
    rows = [[name, f"{WEIGHTS[name]:.2f}", f"{fitted[name]:.2f}"] for name in WEIGHTS]
    print_table(f"Matching weights, from {', '.join(TUNED_ON)}", ["Term", "In use", "Fitted"], rows)
