"""Identities over time, from geometry alone: motion, the camera's motion, size and the mask's shape."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from attr_perception.objects import Box, Instance
from attr_perception.tracking import matching
from attr_perception.tracking.assignment import assign
from attr_perception.tracking.matching import Detections
from attr_perception.tracking.motion import Floats, Indices, Motion
from attr_perception.tracking.overlap import overlaps
from attr_perception.tracking.silhouettes import GRID, boxes_of, silhouettes_of
from attr_perception.tracking.track import Track

MAX_LOST_S = 2.0
MAX_LOST_TRACKS = 500
SURE_LOST_S = 0.5
SURE_LOG_ODDS = 5.0
DOUBT_LOG_ODDS = 6.0
"""What a score of 0 would cost a match."""
SURE_SCORE, CROWDED = 0.9, 0.1
HISTORY = 16

_TRACK = np.dtype(
    [
        ("id", np.int64),
        ("group", np.int64),
        ("is_vouched", bool),
        ("seen", float),
        ("sightings", np.int64),
        ("silhouette", np.float32, GRID**2),
        ("history", float, (HISTORY, 5)),  # a ring of stamp and box
    ]
)


class Matches(NamedTuple):
    """Which tracks (rows) are continued by which detections (columns)."""

    rows: Indices
    columns: Indices
    log_odds: Floats


class Tracker:
    """Follows the objects of one video. Trackers that share `new_ids` never give the same id."""

    weights = matching.WEIGHTS

    def __init__(self, height: int, width: int, new_ids: Iterator[int] | None = None) -> None:
        self._new_ids = new_ids or count(1)
        self._tracks = np.empty(0, _TRACK)
        self._motion = Motion(height, width)
        self._stamp = -math.inf
        self._groups: defaultdict[tuple[str, str | None], int] = defaultdict(count().__next__)
        """Only objects of one category, and with the same id from the segmenter or none, can be the same."""
        self.doubtful: set[int] = set()
        """The ids that the last update continued on weak evidence or after a long gap."""

    def tracks(self) -> dict[int, Track]:
        """By id, every track that may still be continued."""
        categories = {group: category for (category, _), group in self._groups.items()}
        motion, found = self._motion.filters, {}
        for track, box, velocity in zip(self._tracks, motion.edges.tolist(), motion.velocity.tolist(), strict=True):
            ring = track["history"][
                np.arange(max(track["sightings"] - HISTORY, 0), track["sightings"]) % HISTORY
            ].tolist()
            history = tuple((stamp, tuple(edges)) for stamp, *edges in ring)
            track_id, category = int(track["id"]), categories[track["group"]]
            found[track_id] = Track(track_id, category, history, self._stamp, tuple(box), tuple(velocity))
        return found

    @property
    def ids(self) -> list[int]:
        """Of every track that may still be continued."""
        return self._tracks["id"].tolist()  # type: ignore[no-any-return]

    def update(
        self,
        instances: Sequence[Instance],
        categories: Sequence[str],
        stamp: float,
        follows_segmenter: bool = False,
        min_score: float = 0,
        carried: Mapping[int, Box] | None = None,
    ) -> tuple[list[int], Detections]:
        """A track id for each instance, and the instances as arrays. Stamps must not go back.

        An instance under `min_score` starts no track, and gets 0. `carried` is where the pixels put some tracks.
        """
        self._forget(stamp)
        vouched = [(each.segmenter_track_id or None) if follows_segmenter else None for each in instances]
        groups = np.array([self._groups[key] for key in zip(categories, vouched, strict=True)], np.int64)
        boxes, silhouettes = boxes_of(instances), silhouettes_of(instances)
        scores = np.array([each.score for each in instances], float)
        is_vouched = np.array([name is not None for name in vouched], bool)
        detections = Detections(boxes, silhouettes, groups, is_vouched, scores)
        if len(self._tracks):
            self._motion.predict(stamp - self._stamp)
        if not instances:
            self._stamp, self.doubtful = stamp, set()
            return [], detections
        rows, columns, log_odds = (
            self._match_at(carried, detections) if carried else self._match_despite_shake(detections)
        )

        tracks = self._tracks
        ids = np.zeros(len(boxes), np.int64)
        ids[columns] = tracks["id"][rows]
        was_lost = tracks["seen"][rows] < min(stamp - SURE_LOST_S, self._stamp)
        self.doubtful = set(ids[columns[(log_odds < SURE_LOG_ODDS) | was_lost]].tolist())
        self._motion.correct(rows, boxes[columns])
        if len(new := _founders(np.flatnonzero((ids == 0) & (scores >= min_score)), detections)):
            born = np.zeros(len(new), _TRACK)
            born["id"] = ids[new] = list(islice(self._new_ids, len(new)))
            born["group"], born["is_vouched"] = groups[new], detections.is_vouched[new]
            self._motion.add(boxes[new], neighbours=rows)
            rows, columns = np.append(rows, len(tracks) + np.arange(len(new))), np.append(columns, new)
            tracks = self._tracks = np.concatenate((tracks, born))
        slots = tracks["sightings"][rows] % HISTORY
        tracks["history"][rows, slots, 0], tracks["history"][rows, slots, 1:] = stamp, boxes[columns]
        tracks["seen"][rows], tracks["silhouette"][rows] = stamp, silhouettes[columns]
        tracks["sightings"][rows] += 1
        self._stamp = stamp
        return ids.tolist(), detections

    def velocities(self, ids: Sequence[int]) -> Floats:
        return self._motion.filters.velocity[self._rows_of(ids)]

    def _rows_of(self, ids: Sequence[int]) -> Indices:
        """Tracks are kept in the order of their ids."""
        return self._tracks["id"].searchsorted(np.array(ids, np.int64))

    def _forget(self, stamp: float) -> None:
        seen = self._tracks["seen"]
        kept = np.flatnonzero(stamp - seen <= MAX_LOST_S)
        if len(kept) > MAX_LOST_TRACKS:
            newest_first = kept[np.argsort(-seen[kept], kind="stable")]
            kept = np.sort(newest_first[: MAX_LOST_TRACKS + np.count_nonzero(seen == self._stamp)])
        if len(kept) < len(seen):
            self._tracks = self._tracks[kept]
            self._motion.keep(kept)
            alive = set(self._tracks["group"].tolist())
            for key in [key for key, group in self._groups.items() if group not in alive]:
                del self._groups[key]

    def _match_at(self, carried: Mapping[int, Box], detections: Detections) -> Matches:
        """The filters themselves learn from the masks alone."""
        ids, boxes = sorted(carried.keys() & set(self.ids)), self._motion.boxes
        predicted = boxes.copy()
        boxes[self._rows_of(ids)] = np.reshape([carried[track_id] for track_id in ids], (-1, 4))
        matches = self._match(detections)
        boxes[:] = predicted
        return matches

    def _match_despite_shake(self, detections: Detections) -> Matches:
        """If many matches are weak, try again with all tracks shifted as by a jolt of the camera; keep the better."""
        matches = self._match(detections)
        recent = self._tracks["seen"] == self._stamp
        possible = min(int(np.count_nonzero(recent)), len(detections.boxes))
        if possible < 2 or np.count_nonzero(matches.log_odds > SURE_LOG_ODDS) > 0.9 * possible:
            return matches
        motion = self._motion
        shake = matching.camera_shake(motion.boxes[recent], self._tracks["group"][recent], detections, motion.frame[0])
        if shake is None or np.abs(shake).max() < 2:
            return matches
        motion.shift(shake)
        shaken = self._match(detections)
        if shaken.log_odds.sum() > matches.log_odds.sum() + SURE_LOG_ODDS:
            return shaken
        motion.shift(-shake)
        return matches

    def _weigh(self, detections: Detections) -> tuple[tuple[Indices, Indices], dict[str, Floats]]:
        pairs = matching.candidates(self._motion, self._tracks, detections)
        return pairs, matching.evidence(self._motion, self._tracks, detections, pairs, self._stamp)

    def _match(self, detections: Detections) -> Matches:
        pairs, terms = self._weigh(detections)
        log_odds = np.dot([self.weights[name] for name in terms], list(terms.values()))
        log_odds -= DOUBT_LOG_ODDS * (1 - detections.scores[pairs[1]])
        log_odds = np.maximum(log_odds, detections.is_vouched[pairs[1]] * SURE_LOG_ODDS)
        chosen = assign(*pairs, log_odds)
        return Matches(pairs[0][chosen], pairs[1][chosen], log_odds[chosen])


def _founders(unmatched: Indices, detections: Detections) -> Indices:
    """Those that start a track. An unsure box on a surer one is more often a part of that object than another."""
    boxes, scores, groups = detections.boxes, detections.scores, detections.groups
    unsure = unmatched[scores[unmatched] < SURE_SCORE]
    if not len(unsure):
        return unmatched
    is_surer = (scores > scores[unsure, None]) & (groups == groups[unsure, None])
    return np.setdiff1d(unmatched, unsure[(is_surer & (overlaps(boxes[unsure], boxes) > CROWDED)).any(1)])
