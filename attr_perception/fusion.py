"""What is believed about one object, from all its readings, and what of that is published."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from attr_perception.backends.model import Head
from attr_perception.objects import UNKNOWN, Attribute
from attr_perception.reading import Probabilities
from attr_perception.settings import MODEL_THRESHOLDS
from attr_perception.taxonomy import LAMPS, AttributeSpec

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
        self.needs_colour = any(head.spec.needs_colour for head in heads.values())
        self.has_lamps = any(head.spec.lamps for head in heads.values())


def _thresholds(head: Head, min_confidence: float) -> list[float]:
    spec = head.spec
    if min_confidence == 0:
        return [0.0] * len(spec.values)
    floors = {**spec.min_confidence, **dict.fromkeys(spec.withheld, math.inf)}
    if min_confidence != MODEL_THRESHOLDS:
        return [max(min_confidence, floors.get(value, 0)) for value in spec.values]
    # Only an illegible view brings the best value's confidence below chance.
    chance, calibrated = 1 / len(spec.values), head.calibration.thresholds
    return [max(calibrated.get(value, math.inf), floors.get(value, 0), chance) for value in spec.values]


class Sight(NamedTuple):
    """What the pixels allow a reading to say."""

    legibility: float
    has_colour: bool = True
    lamps: Collection[str] = LAMPS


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
    def __init__(self, policy: Policy, on_video: bool = True) -> None:
        self.policy = policy
        self._on_video = on_video
        self._shown_since: dict[str, tuple[int | None, float]] = {}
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

    def add(self, reading: Probabilities, stamp: float, quality: float, sight: Sight) -> None:
        """An illegible reading counts only where there is no other."""
        if not reading:
            return
        for name, probabilities in reading.items():
            spec, old = self.policy.heads[name].spec, self._evidence.get(name)
            legibility = sight.legibility if sight.has_colour or not spec.needs_colour else 0.0
            # What is ruled out passes its probability to no other value: the network was wrong about this object.
            if spec.lamps:
                possible = [value not in spec.lamps or spec.lamps[value] in sight.lamps for value in spec.values]
                probabilities = probabilities * np.array(possible)
            if spec.hold_s and self._on_video:
                probabilities = probabilities * self._held(spec, probabilities * legibility, stamp)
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

    def _held(self, spec: AttributeSpec, confidences: NDArray[np.float32], stamp: float) -> NDArray[np.bool_]:
        """By value, whether it has been shown for as long as it must."""
        shown = int(confidences.argmax()) if confidences.max() > 0.5 else None
        if self._shown_since.setdefault(spec.name, (shown, stamp))[0] != shown:
            self._shown_since[spec.name] = (shown, stamp)
        lasted_s = stamp - self._shown_since[spec.name][1] + 1e-6
        return np.array([spec.hold_s.get(value, 0) <= lasted_s * (at == shown) for at, value in enumerate(spec.values)])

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
