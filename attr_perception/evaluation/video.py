"""Everything that is measured of one stream of results."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from attr_perception.evaluation.tally import Tally, differ
from attr_perception.evaluation.truth import Mistake, TruthScores
from attr_perception.objects import UNKNOWN, Result
from attr_perception.pipeline.statistics import FrameStatistics
from attr_perception.taxonomy import Taxonomy

_MOST_LABELS = 256


class VideoScores:
    """Counts, times and, with ground truth, accuracy of one stream of results."""

    def __init__(self, has_truth: bool, taxonomy: Taxonomy) -> None:
        self.tally = Tally(taxonomy)
        self._truth = TruthScores(taxonomy) if has_truth else None
        self._seconds: defaultdict[str, array[float]] = defaultdict(lambda: array("f"))
        self._owed: dict[str, float] = {}
        self._work: Counter[str] = Counter()
        self._unmapped: set[str] = set()

    def add(self, result: Result, truth: Result | None) -> list[Mistake]:
        self.tally.add(result)
        return self._truth.add(result, truth) if self._truth and truth else []

    def add_unanswered(self, truth: Result) -> None:
        if self._truth:
            self._truth.add_unanswered(truth)

    def add_work(self, statistics: FrameStatistics, decode_s: float, is_late_mask: bool) -> None:
        """A late mask's time is charged to the next frame, which may have to wait for it."""
        pipeline_s = sum(statistics.seconds.values())
        stages = {"decode": decode_s, **statistics.seconds, "pipeline": pipeline_s, "total": decode_s + pipeline_s}
        stages = {stage: seconds + self._owed.pop(stage, 0) for stage, seconds in stages.items()}
        if is_late_mask:
            self._owed = stages
            self._work.update(read=statistics.read, non_finite=statistics.non_finite)
            return
        for stage, seconds in stages.items():
            self._seconds[stage].append(seconds)
        self._work["carried_frames"] += statistics.carried
        self._work.update({name: getattr(statistics, name) for name in ("read", "reused", "stale", "non_finite")})
        self._work["frozen_frames"] += statistics.frozen
        self._work["colourless_frames"] += statistics.colourless
        if len(self._unmapped) < _MOST_LABELS:
            self._unmapped |= statistics.unmapped_labels

    def summary(self) -> dict[str, Any]:
        return self.tally.summary() | {
            "unmapped_labels": sorted(self._unmapped),
            "work": dict(self._work),
            "latency_ms": {stage: _spread(1e3 * np.array(each, float)) for stage, each in self._seconds.items()},
            "truth": self._truth.summary(self.tally.published) if self._truth else None,
        }


def agreements(first: Result, second: Result, taxonomy: Taxonomy) -> Iterator[bool]:
    """Wherever two pipelines both name a value for an object, whether it is the same."""
    by_track = {each.track_id: each for each in second.objects}
    for ours, theirs in ((each, by_track[each.track_id]) for each in first.objects if each.track_id in by_track):
        for name in ours.attributes.keys() & theirs.attributes.keys():
            values = ours.attributes[name].value, theirs.attributes[name].value
            if UNKNOWN not in values:
                yield not differ(*values, taxonomy.scale_of(ours.category, name))


def _spread(values: np.ndarray) -> dict[str, float]:
    p50, p95, p99, most = np.percentile(values, (50, 95, 99, 100)).tolist()
    return {"mean": float(values.mean()), "p50": p50, "p95": p95, "p99": p99, "max": most}
