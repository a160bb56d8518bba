"""What is believed about one object, from all its readings, and what of that is published."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from attr_perception.backends.model import Head
from attr_perception.objects import UNKNOWN, Attribute
from attr_perception.reading import Probabilities
from attr_perception.settings import MODEL_THRESHOLDS

MEMORY = 0.15
"""A reading's weight falls to 1/e in this share of the attribute's `max_age_s`."""
CORROBORATION = 0.25
"""What a second reading of equal weight adds, from 0 for a copy of the first to 1 for an independent witness."""
SWITCH_MARGIN = 0.1
"""The lead in probability with which another value displaces the published one."""
_LEAST_PROBABILITY = 1e-6


class Policy:
    """A category's attributes, with the confidence that each value needs."""

    def __init__(self, heads: Mapping[str, Head], min_confidence: float) -> None:
        self.heads = heads
        self.thresholds = {name: _thresholds(head, min_confidence) for name, head in heads.items()}
        self.refresh_s = min((head.spec.refresh_s for head in heads.values()), default=math.inf)
        self.max_age_s = min((head.spec.max_age_s for head in heads.values()), default=math.inf)


def _thresholds(head: Head, min_confidence: float) -> list[float]:
    if min_confidence != MODEL_THRESHOLDS:
        return [min_confidence] * len(head.spec.values)
    # Only an illegible view brings the best value's confidence below chance.
    chance = 1 / len(head.spec.values)
    calibrated, floors = head.calibration.thresholds, head.spec.min_confidence
    return [max(calibrated.get(value, math.inf), floors.get(value, 0), chance) for value in head.spec.values]


@dataclass(slots=True)
class _Evidence:
    probabilities: NDArray[np.float32]
    legibility: float
    weight: float
    stamp: float
    choice: int | None = None
    _mean_log: NDArray[np.float32] | None = None
    _highest: NDArray[np.float32] | None = None

    def pool(self, reading: "_Evidence", memory_s: float) -> None:
        """A geometric mean, weighted by quality and age. No value gets more than some reading gave it.

        An arithmetic mean would let one vague look pull a clear one under its threshold.
        """
        if self._mean_log is None or self._highest is None:
            self._mean_log, self._highest = _log(self.probabilities), self.probabilities
        self.weight = reading.weight + self.weight * math.exp((self.stamp - reading.stamp) / memory_s)
        share = reading.weight / self.weight
        self._mean_log += share * (_log(reading.probabilities) - self._mean_log)
        self._highest = np.maximum(self._highest, reading.probabilities)
        odds = np.exp(self._mean_log * (1 + CORROBORATION * 2 * min(share, 1 - share)))
        self.probabilities = np.minimum(odds / odds.sum(), self._highest)
        self.legibility += share * (reading.legibility - self.legibility)
        self.stamp = reading.stamp


def _log(probabilities: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.log(probabilities + np.float32(_LEAST_PROBABILITY))


class Belief:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.is_sure = False
        """Whether nothing was `unknown` when it was last published."""
        self._evidence: dict[str, _Evidence] = {}
        self._oldest_stamps: tuple[float, float] = (-math.inf, 0.0)
        self._published: dict[str, Attribute] = {}
        self._published_label: str | None = None

    def is_current(self, stamp: float) -> bool:
        """Whether every attribute rests on a reading within its age."""
        read_at, max_age_s = self._oldest_stamps
        return stamp - read_at <= max_age_s

    def add(self, reading: Probabilities, stamp: float, quality: float, legibility: float) -> None:
        """An illegible reading counts only where there is no other."""
        if not reading:
            return
        for name, probabilities in reading.items():
            spec, old = self.policy.heads[name].spec, self._evidence.get(name)
            new = _Evidence(probabilities, legibility, quality * legibility, stamp)
            if old is None or not spec.refresh_s or not old.weight or stamp - old.stamp > spec.max_age_s:
                self._evidence[name] = new
            elif new.weight:
                old.pool(new, MEMORY * spec.max_age_s)
        self._oldest_stamps = min(
            ((evidence.stamp, self._max_age_s(name)) for name, evidence in self._evidence.items()), key=sum
        )
        self._published_label = None

    def attributes(self, label: str, stamp: float) -> dict[str, Attribute]:
        is_current = self.is_current(stamp)
        if label != self._published_label or not is_current:
            self._published = {}
            for name, head in self.policy.heads.items():
                if not head.spec.only_if or self._holds(*head.spec.only_if):
                    self._published[name] = self._attribute(name, head, label, stamp)
            self._published_label = label if is_current else None
            self.is_sure = all(attribute.value != UNKNOWN for attribute in self._published.values())
        return self._published.copy()

    def _max_age_s(self, name: str) -> float:
        spec = self.policy.heads[name].spec
        return spec.max_age_s if spec.refresh_s else 0.0

    def _holds(self, name: str, value: str) -> bool:
        return name in self._published and self._published[name].value == value

    def _attribute(self, name: str, head: Head, label: str, stamp: float) -> Attribute:
        evidence = self._evidence.get(name)
        if evidence is None or stamp - evidence.stamp > self._max_age_s(name):
            return Attribute(UNKNOWN, 0.0, stamp)
        # The label is applied last, so that a corrected label takes effect at once.
        probabilities = head.given_label(evidence.probabilities, label).tolist()
        best = max(probabilities)
        if evidence.choice is None or probabilities[evidence.choice] < max(best - SWITCH_MARGIN, best / 2):
            evidence.choice = probabilities.index(best)
        confidence = min(probabilities[evidence.choice] * evidence.legibility, 1.0)
        is_known = best > 0 and confidence >= self.policy.thresholds[name][evidence.choice]
        return Attribute(head.spec.values[evidence.choice] if is_known else UNKNOWN, confidence, evidence.stamp)
