"""The estimators of attributes that only a track can give: geometry over time, and a pattern in time."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from attr_perception.from_track import FlashingSpec, MotionSpec
from attr_perception.objects import UNKNOWN, Attribute
from attr_perception.pipeline.estimators import Floats, Observation
from attr_perception.schema import fold
from attr_perception.taxonomy import Category
from attr_perception.tracking import ground

MOTION_MAX_AGE_S = 1.0
_SURELY_MOVING = 0.9
_COURSE_SHARPNESS, _AGAINST_THE_COURSE = 2.0, 0.15

SHORTEST_PHASE_S, LONGEST_PHASE_S = 0.17, 1.2
"""Of a flashing lamp. An LED that flickers against the shutter is dark for a frame or two."""
_MOST_LOPSIDED = 2.6
_LONGEST_GAP_S = 0.26
_SURELY_LIT = 0.6


class Moving:
    """Whether one track moves over the ground, and in which direction."""

    def __init__(self, spec: MotionSpec, min_confidence: float) -> None:
        self.spec, self.trail = spec, ground.Trail()
        self._thresholds: dict[str, float] = {
            value: max(min_confidence, spec.min_confidence.get(value, 0)) * bool(min_confidence)
            for value in spec.VALUES
        }
        self._probability, self._course, self._stamp = 0.5, 0.0, -np.inf

    @property
    def guess(self) -> str:
        return self.spec.VALUES[self._probability <= 0.5]

    def body(self, label: str, attributes: Mapping[str, Attribute]) -> ground.Body:
        spec, names = self.spec, [*(attribute.value for attribute in attributes.values()), label]
        height = next((spec.heights_m[name] for name in map(fold, names) if name in spec.heights_m), spec.height_m)
        return ground.Body(height, spec.height_spread, spec.moving_m_s)

    def estimate(self, stamp: float) -> Attribute | None:
        """None until the track has been seen with a pose."""
        if not len(self.trail.samples):
            return None
        if stamp - self._stamp > MOTION_MAX_AGE_S:
            return Attribute(UNKNOWN, 0.0, stamp)
        value, confidence = self.guess, max(self._probability, 1 - self._probability)
        if self.trail.span_s < ground.LEAST_SPAN_S:
            confidence = 0.5
        return Attribute(value if confidence >= self._thresholds[value] else UNKNOWN, confidence, self._stamp)

    def hints(self, category: Category) -> dict[str, Floats]:
        """By attribute, how well each value fits the direction of travel."""
        if not self.spec.informs or self._probability < _SURELY_MOVING or self.trail.span_s < 2 * ground.LEAST_SPAN_S:
            return {}
        scale = category.attributes[self.spec.informs].number
        assert scale
        angles = {self.spec.informs: scale.marks} | {
            name: np.array([np.mean(stretches.get(value, np.nan)) for value in category.attributes[name].values])
            for name, stretches in scale.implied_by.items()
        }
        closeness = {name: np.nan_to_num(np.cos(np.radians(each - self._course))) for name, each in angles.items()}
        return {
            name: (_AGAINST_THE_COURSE + np.exp(_COURSE_SHARPNESS * (each - 1))).astype(np.float32)
            for name, each in closeness.items()
        }

    @staticmethod
    def judge(tracks: Sequence["Moving"], bodies: Sequence[ground.Body], stamp: float) -> Mapping[str, np.ndarray]:
        """All of a frame at once. Returns the evidence."""
        terms, courses = ground.evidence([each.trail for each in tracks], bodies)
        probabilities = expit(sum(ground.WEIGHTS[name] * term for name, term in terms.items()))
        for each, probability, course in zip(tracks, probabilities.tolist(), courses.tolist(), strict=True):
            each._probability, each._course, each._stamp = probability, course, stamp
        return terms


@dataclass(slots=True)
class _Phase:
    lamp: str
    """Empty while it is dark."""
    start: float
    end: float


class Flashing:
    """`yes` after a dark, a lit and a dark phase of a signal's rhythm; `no` once it has been lit for longer."""

    def __init__(self, spec: FlashingSpec, category: Category) -> None:
        self._of = category.attributes[spec.of]
        self._phases: deque[_Phase] = deque(maxlen=5)
        self._pending: _Phase | None = None
        """What is seen now, if that differs from the last phase and has not lasted yet."""
        self._stamp = -np.inf

    def forget(self) -> None:
        self._phases.clear()
        self._pending = None

    def observe(self, observation: Observation) -> None:
        lamp, stamp = self._lamp(observation), observation.stamp
        if lamp is None or stamp is None or stamp <= self._stamp:
            return
        if stamp - self._stamp > _LONGEST_GAP_S:
            self.forget()
        # The change came somewhere between the two frames.
        since, self._stamp = (stamp + self._stamp) / 2 if self._phases else stamp, stamp
        if self._phases and self._phases[-1].lamp == lamp:
            self._phases[-1].end, self._pending = stamp, None
            return
        if not (self._pending and self._pending.lamp == lamp):
            self._pending = _Phase(lamp, since, stamp)
        self._pending.end = stamp
        if not self._phases or 2 * stamp - since - self._pending.start >= SHORTEST_PHASE_S:
            self._phases.append(self._pending)
            self._pending = None

    def estimate(self, stamp: float) -> Attribute:
        if stamp - self._stamp > _LONGEST_GAP_S or not self._phases:
            return Attribute(UNKNOWN, 0.0, stamp)
        phases = list(self._phases)
        lengths = np.diff([*(each.start for each in phases), phases[-1].end])
        if phases[-1].lamp and lengths[-1] > LONGEST_PHASE_S:
            return Attribute("no", 1.0, self._stamp)
        # The first phase may have begun before it was seen, and the last goes on.
        whole, lamps = lengths[-3:-1], {each.lamp for each in phases[-4:]}
        is_rhythm = len(phases) >= 4 and len(lamps) == 2 and "" in lamps and lengths[-3:].max() <= LONGEST_PHASE_S
        if is_rhythm and whole.max() <= _MOST_LOPSIDED * whole.min():
            return Attribute("yes", 1.0, self._stamp)
        return Attribute(UNKNOWN, 0.0, self._stamp)

    def _lamp(self, observation: Observation) -> str | None:
        """The lit lamp; empty if the pixels show none; None if that cannot be told."""
        sight, spec = observation.sight, self._of
        if spec.name not in observation.probabilities or sight.is_frozen:
            return None
        lit = {
            spec.lamps[value]: probability
            for value, probability in zip(spec.values, observation.probabilities[spec.name].tolist(), strict=True)
            if spec.lamps.get(value, "dark") != "dark" and spec.lamps[value] in sight.lamps
        }
        best = max(lit, key=lit.__getitem__, default="")
        if best and lit[best] * sight.presence >= _SURELY_LIT and ("dark" not in sight.lamps or lit[best] > 0.9):
            return best if sight.has_colour and sight.size_px >= spec.legible_px else None
        return "" if "dark" in sight.lamps else None


class History:
    """One track's estimators for its category's `from_track`."""

    def __init__(self, category: Category, min_confidence: float) -> None:
        self._estimators = {
            name: Moving(spec, min_confidence) if isinstance(spec, MotionSpec) else Flashing(spec, category)
            for name, spec in category.from_track.items()
        }
        self.moving = next((each for each in self._estimators.values() if isinstance(each, Moving)), None)
        self._flashing = next((each for each in self._estimators.values() if isinstance(each, Flashing)), None)

    def observe(self, observation: Observation) -> None:
        if self._flashing:
            self._flashing.observe(observation)

    def doubt(self) -> None:
        """The track may have passed to another object. Motion goes on: a jump in its trail makes it no stiller."""
        if self._flashing:
            self._flashing.forget()

    def attributes(self, stamp: float) -> dict[str, Attribute]:
        return {name: found for name, each in self._estimators.items() if (found := each.estimate(stamp))}
