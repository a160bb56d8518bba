"""An estimator turns what has been seen of one track into one attribute. Each kind of attribute has its own."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from attr_perception.model.heads import Head
from attr_perception.objects import UNKNOWN, Attribute
from attr_perception.taxonomy import LAMPS, UNREADABLE_PX, AttributeSpec

MEMORY = 0.15
"""A prediction's weight falls to 1/e in this share of the attribute's `max_age_s`."""
CORROBORATION = 0.25
"""What a second prediction of equal weight adds, from 0 for a copy of the first to 1 for an independent witness."""
SWITCH_MARGIN = 0.1
"""The lead in probability with which another value displaces the published one."""
_LEAST_PROBABILITY = np.float32(1e-6)

Floats = NDArray[np.float32]


class Sight(NamedTuple):
    """What the pixels allow a prediction to say."""

    size_px: float
    presence: float = 1
    """Under 1 where a gate doubts that the object is there."""
    has_colour: bool = True
    lamps: Collection[str] = LAMPS
    is_frozen: bool = False
    has_cast: bool = False


class Observation(NamedTuple):
    """One look at an object."""

    probabilities: Mapping[str, Floats]
    """The network's, by attribute."""
    sight: Sight
    stamp: float | None = None
    """None for a still picture."""
    quality: float = 1
    """Its weight among the track's others."""


class Estimator(ABC):
    """What is known of one attribute of one track."""

    def __init__(self, spec: AttributeSpec) -> None:
        self.spec = spec
        self.stamp = -math.inf
        """Of the newest frame that the estimate rests on."""
        self.max_age_s = spec.max_age_s if spec.refresh_s else 0.0
        self.hint: Floats | None = None
        """By value, how well it fits what the track shows apart from the network."""

    @abstractmethod
    def observe(self, observation: Observation) -> None: ...

    @abstractmethod
    def estimate(self, label: str) -> Attribute:
        """Asked only within `max_age_s` of `stamp`. `label` is the segmenter's latest."""


class Instant(Estimator):
    """A choice among values that is made from the latest frame alone."""

    def __init__(self, head: Head, min_confidence: float) -> None:
        super().__init__(head.spec)
        self._head, self._thresholds = head, head.thresholds(min_confidence)
        self._choice: int | None = None
        self._shown_since: tuple[int | None, float] = (None, 0.0)

    def observe(self, observation: Observation) -> None:
        self._start_from(*self._allowed(observation), observation.stamp or 0.0)

    def estimate(self, label: str) -> Attribute:
        # The label is applied last, so that a corrected label takes effect at once.
        probabilities = self._head.given_label(self._hinted(), label).tolist()
        best = max(probabilities)
        if self._choice is None or probabilities[self._choice] < max(best - SWITCH_MARGIN, best / 2):
            self._choice = probabilities.index(best)
        confidence = min(probabilities[self._choice] * self._legibility, 1.0)
        is_known = best > 0 and confidence >= self._thresholds[self._choice]
        return Attribute(self.spec.values[self._choice] if is_known else UNKNOWN, confidence, self.stamp)

    def _hinted(self) -> Floats:
        if self.hint is None:
            return self._probabilities
        odds = self._probabilities * self.hint
        return np.asarray(odds * (self._probabilities.sum() / max(odds.sum(), _LEAST_PROBABILITY)))

    def _start_from(self, probabilities: Floats, legibility: float, stamp: float) -> None:
        self._probabilities, self._legibility, self.stamp, self._choice = probabilities, legibility, stamp, None

    def _allowed(self, observation: Observation) -> tuple[Floats, float]:
        """The probabilities and the legibility. What is ruled out passes its probability to no other value."""
        spec, sight, probabilities = self.spec, observation.sight, observation.probabilities[self.spec.name]
        largeness = min(max((sight.size_px - UNREADABLE_PX) / (spec.legible_px - UNREADABLE_PX), 0.0), 1.0)
        lacks_colour = (spec.needs_colour and not sight.has_colour) or (sight.has_cast and spec.is_paint)
        legibility = 0.0 if lacks_colour else largeness * sight.presence
        if spec.lamps:
            possible = [value not in spec.lamps or spec.lamps[value] in sight.lamps for value in spec.values]
            probabilities = probabilities * np.array(possible)
        if spec.hold_s and observation.stamp is not None:
            probabilities = probabilities * self._has_held(probabilities * legibility, observation.stamp)
        return probabilities, legibility

    def _has_held(self, confidences: Floats, stamp: float) -> NDArray[np.bool_]:
        """By value, whether it has been shown for as long as it must."""
        shown = int(confidences.argmax()) if confidences.max() > 0.5 else None
        if self._shown_since[0] != shown:
            self._shown_since = (shown, stamp)
        lasted_s, spec = stamp - self._shown_since[1] + 1e-6, self.spec
        return np.array([spec.hold_s.get(value, 0) <= lasted_s * (at == shown) for at, value in enumerate(spec.values)])


class Pooled(Instant):
    """A choice among values from a geometric mean of the track's predictions, weighted by quality and age.

    An arithmetic mean would let one vague look pull a clear one under its threshold.
    """

    _weight = 0.0

    def observe(self, observation: Observation) -> None:
        """An illegible look counts only where there is no other."""
        (probabilities, legibility), stamp = self._allowed(observation), observation.stamp or 0.0
        weight, logs = observation.quality * legibility, np.log(probabilities + _LEAST_PROBABILITY)
        if not self._weight or stamp - self.stamp > self.max_age_s:
            self._start_from(probabilities, legibility, stamp)
            self._weight, self._mean_log, self._highest = weight, logs, probabilities
        elif weight:
            self._weight = weight + self._weight * math.exp((self.stamp - stamp) / (MEMORY * self.max_age_s))
            share = weight / self._weight
            self._mean_log += share * (logs - self._mean_log)
            odds = np.exp(self._mean_log * (1 + CORROBORATION * 2 * min(share, 1 - share)))
            # No value gets more than some prediction gave it.
            self._highest = np.maximum(self._highest, probabilities)
            self._probabilities = np.minimum(odds / odds.sum(), self._highest)
            self._legibility += share * (legibility - self._legibility)
            self.stamp = stamp


class InstantNumber(Instant):
    """A number, read from the probabilities of the marks on its scale."""

    def estimate(self, label: str) -> Attribute:
        scale = self.spec.number
        assert scale
        number, probability = map(float, scale.read(self._hinted()))
        confidence = min(probability * self._legibility, 1.0)
        is_known = confidence >= self._thresholds[scale.nearest_mark(number)]
        return Attribute(scale.text(number) if is_known else UNKNOWN, confidence, self.stamp)


class PooledNumber(InstantNumber, Pooled):
    """A number from the pooled predictions of a track."""


def estimators_for(heads: Mapping[str, Head], min_confidence: float) -> list[Estimator]:
    """A gate has none: it is never published."""
    return [
        _KINDS[bool(head.spec.number), bool(head.spec.refresh_s)](head, min_confidence)
        for head in heads.values()
        if not head.spec.gate
    ]


_KINDS = {(False, False): Instant, (False, True): Pooled, (True, False): InstantNumber, (True, True): PooledNumber}
"""By whether the attribute is a number, and whether it is reused."""
