"""Identities over time, from geometry alone: motion, the camera's motion, size and the mask's shape."""

import math
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from attr_perception import matching
from attr_perception.matching import Detections
from attr_perception.motion import Floats, Indices, Motion
from attr_perception.views import GRID

MAX_LOST_S = 2.0
MAX_LOST_TRACKS = 500
SURE_LOST_S = 0.5
SURE_LOG_ODDS = 5.0

_TRACK = np.dtype(
    [("id", np.int64), ("kind", np.int64), ("seen", float), ("sightings", float), ("silhouette", np.float32, GRID**2)]
)


class _Matches(NamedTuple):
    rows: Indices
    columns: Indices
    log_odds: Floats


class Tracker:
    def __init__(self, new_ids: Iterator[int] | None = None) -> None:
        """Trackers that share `new_ids` never give the same id."""
        self._new_ids = new_ids or count(1)
        self.reset(0, 0)

    def reset(self, height: int, width: int) -> None:
        """Start on a video of this size. Ids go on counting."""
        self._tracks = np.empty(0, _TRACK)
        self._motion = Motion(height, width)
        self._stamp = -math.inf
        self.doubtful: set[int] = set()
        """The ids that the last update continued on weak evidence or after a long gap."""

    @property
    def ids(self) -> list[int]:
        """Of every track that may still be continued."""
        return self._tracks["id"].tolist()  # type: ignore[no-any-return]

    def update(
        self,
        boxes: Floats,
        silhouettes: NDArray[np.float32],
        categories: Sequence[int],
        stamp: float,
        segmenter_ids: Sequence[str | None] | None = None,
    ) -> list[int]:
        """A track id for each box. Stamps must not go back."""
        kinds = list(categories)
        for position, name in enumerate(segmenter_ids or ()):
            if name not in (None, ""):
                kinds[position] = -abs(hash((kinds[position], name))) | 1
        detections = Detections(boxes, silhouettes, np.array(kinds, np.int64))
        self._forget(stamp)
        if len(self._tracks):
            self._motion.predict(stamp - self._stamp)
        rows, columns, log_odds = self._match_despite_shake(detections)

        tracks = self._tracks
        ids = np.zeros(len(boxes), np.int64)
        ids[columns] = tracks["id"][rows]
        was_lost = tracks["seen"][rows] < min(stamp - SURE_LOST_S, self._stamp)
        self.doubtful = set(ids[columns[(log_odds < SURE_LOG_ODDS) | was_lost]].tolist())
        self._motion.correct(rows, boxes[columns])
        tracks["seen"][rows], tracks["silhouette"][rows] = stamp, silhouettes[columns]
        tracks["sightings"][rows] += 1
        if len(rows) < len(boxes):
            new = np.flatnonzero(ids == 0)
            born = np.empty(len(new), _TRACK)
            born["id"] = ids[new] = list(islice(self._new_ids, len(new)))
            born["kind"], born["silhouette"] = detections.kinds[new], silhouettes[new]
            born["seen"], born["sightings"] = stamp, 1
            self._tracks = np.concatenate((tracks, born))
            self._motion.add(boxes[new], neighbours=rows)
        self._stamp = stamp
        return ids.tolist()  # type: ignore[no-any-return]

    def _forget(self, stamp: float) -> None:
        seen = self._tracks["seen"]
        kept = np.flatnonzero(stamp - seen <= MAX_LOST_S)
        if len(kept) > MAX_LOST_TRACKS:
            newest_first = kept[np.argsort(-seen[kept], kind="stable")]
            kept = np.sort(newest_first[: MAX_LOST_TRACKS + np.count_nonzero(seen == self._stamp)])
        if len(kept) < len(seen):
            self._tracks = self._tracks[kept]
            self._motion.keep(kept)

    def _match_despite_shake(self, detections: Detections) -> _Matches:
        matches = self._match(detections)
        recent = self._tracks["seen"] == self._stamp
        possible = min(int(np.count_nonzero(recent)), len(detections.boxes))
        if possible < 2 or np.count_nonzero(matches.log_odds > SURE_LOG_ODDS) > 0.9 * possible:
            return matches
        motion = self._motion
        shake = matching.camera_shake(motion.boxes[recent], self._tracks["kind"][recent], detections, motion.frame[0])
        if shake is None or np.abs(shake).max() < 2:
            return matches
        motion.shift(shake)
        shaken = self._match(detections)
        if shaken.log_odds.sum() > matches.log_odds.sum() + SURE_LOG_ODDS:
            return shaken
        motion.shift(-shake)
        return matches

    def _match(self, detections: Detections) -> _Matches:
        pairs = matching.candidates(self._motion, self._tracks["kind"], detections)
        terms = matching.evidence(self._motion, self._tracks, detections, pairs, self._stamp)
        log_odds = np.dot([matching.WEIGHTS[name] for name in terms], list(terms.values()))
        table = np.zeros((len(self._tracks), len(detections.boxes)))
        table[pairs] = np.maximum(log_odds, (detections.kinds[pairs[1]] < 0) * SURE_LOG_ODDS)
        rows, columns = linear_sum_assignment(table, maximize=True)
        matched = table[rows, columns] > 0
        return _Matches(rows[matched], columns[matched], table[rows, columns][matched])
