"""What the node has done lately, and a verdict on it for /diagnostics. No ROS in here."""

import time
from collections import Counter, deque
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from attr_perception.pipeline.statistics import FrameStatistics

REPORT_EVERY_S = 0.5
SILENCE_S = 1.2
"""Together, the cause of a silence is known within two seconds."""
WINDOW_S = 5.0
REPEATED_FAILURES = 3
_MOST_PERIODS = 1.5


class Level(IntEnum):
    """As in DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2


class _Answer(NamedTuple):
    at: float
    latency_s: float
    statistics: FrameStatistics


class Health:
    """Recent answers, drops and failures."""

    def __init__(self, rate_hz: float) -> None:
        self._period_s = 1 / rate_hz
        self.answered = 0
        self._answers: deque[_Answer] = deque(maxlen=2000)
        self._started_at = self._answered_at = time.monotonic()
        self._dropped_at, self._last_drop = -np.inf, ""
        self._failures, self._last_failure = 0, ""

    def record_answer(self, latency_s: float, statistics: FrameStatistics) -> None:
        self.answered += 1
        self._answered_at = time.monotonic()
        self._answers.append(_Answer(self._answered_at, latency_s, statistics))
        self.record_inference(statistics)

    def record_inference(self, statistics: FrameStatistics) -> None:
        if statistics.non_finite:
            self.record_failure("the network's scores are not finite")
        elif statistics.read:
            self._failures = 0

    def record_failure(self, cause: str) -> None:
        self._failures += 1
        self._last_failure = cause

    def record_drop(self, text: str) -> None:
        self._dropped_at, self._last_drop = time.monotonic(), text

    def verdict(self, input_problem: str | None, suspicion: str | None = None) -> tuple[Level, str]:
        now = time.monotonic()
        if now - self._answered_at > SILENCE_S and input_problem:
            return Level.ERROR, f"not publishing: {input_problem}"
        if self._failures >= REPEATED_FAILURES:
            return Level.ERROR, f"inference keeps failing: {self._last_failure}"
        if now - self._answered_at > SILENCE_S:
            return Level.ERROR, f"not publishing: {self._last_drop or 'no frame has been answered'}"
        if not self.answered:
            return Level.WARN, "waiting for the first frame"
        if suspicion:
            return Level.WARN, suspicion
        if shortfall := self._shortfall([answer for answer in self._answers if now - answer.at < SILENCE_S]):
            return Level.WARN, shortfall
        if now - self._dropped_at < SILENCE_S:
            return Level.WARN, f"dropping frames: {self._last_drop}"
        return Level.OK, "publishing"

    def _shortfall(self, recent: list[_Answer]) -> str | None:
        """Why the answers, though they come, are of little use."""
        frames = [answer.statistics for answer in recent]
        objects = sum(frame.objects for frame in frames)
        if not frames:
            return None
        if frames[-1].frozen:
            return "the camera's picture is frozen: attributes are unknown"
        if 2 * sum(frame.colourless for frame in frames) > sum(frame.objects > 0 for frame in frames):
            return "the camera has no colour (mono or grey): attributes that need colour are unknown"
        crowd = f"{objects / len(frames):.0f} objects a frame"
        if (taken_s := np.median([answer.latency_s for answer in recent])) > _MOST_PERIODS * self._period_s:
            return f"too slow: {crowd} take {1000 * taken_s:.0f} ms, and rate_hz allows {1000 * self._period_s:.0f}"
        if 2 * sum(frame.stale for frame in frames) > objects:
            return f"most objects are stale: {crowd}, and a budget of {frames[-1].budget}"
        if not objects and (labels := set().union(*(frame.unmapped_labels for frame in frames))):
            return f"no object has a category: {', '.join(sorted(labels)[:5]):.200}; see class_names"
        return None

    def figures(self, drops: Counter[str]) -> dict[str, str]:
        """Rate, latency and shares are of the last WINDOW_S seconds; counts are since activation."""
        now = time.monotonic()
        recent = [answer for answer in self._answers if now - answer.at < WINDOW_S]
        figures = {"rate_hz": f"{len(recent) / min(WINDOW_S, max(now - self._started_at, 0.5)):.1f}"}
        if recent:
            p50, p95 = np.percentile([1000 * answer.latency_s for answer in recent], (50, 95))
            objects = sum(answer.statistics.objects for answer in recent)
            figures |= {
                "latency_p50_ms": f"{p50:.1f}",
                "latency_p95_ms": f"{p95:.1f}",
                "objects_per_frame": f"{objects / len(recent):.1f}",
                "stale_share": f"{sum(answer.statistics.stale for answer in recent) / max(objects, 1):.3f}",
            }
        figures |= {"answered": str(self.answered), "dropped": str(drops.total())}
        return figures | {f"dropped: {cause}": str(count) for cause, count in sorted(drops.items())}
