"""What the pipeline keeps for one track."""

import math
from collections.abc import Mapping, Sequence

from attr_perception.objects import UNKNOWN, Attribute
from attr_perception.pipeline.estimators import Estimator, Floats, Observation
from attr_perception.pipeline.views import View

UNSURE_PATIENCE = 0.6
"""If its first look leaves an attribute `unknown`, the object waits this share of `refresh_s`."""
MOST_HASTE = 2.5
"""Change shortens the wait by up to this factor. What passes behind something changes in every frame."""
_SHORTEST_WAIT_S = 0.05
_HINT_S = 1.0


class Estimates:
    """An object's estimators, and what they publish together."""

    def __init__(self, estimators: Sequence[Estimator]) -> None:
        self.estimators = estimators
        self.is_sure = False
        """Whether nothing was `unknown` when it was last published."""
        self._withheld = {each.spec.name for each in estimators if len(each.spec.withheld) == len(each.spec.values)}
        self._first_to_expire = estimators[0]
        self._published: dict[str, Attribute] = {}
        self._published_label: str | None = None
        self._hinted_until = math.inf

    def is_current(self, stamp: float) -> bool:
        """Whether every attribute rests on a frame within its age."""
        return stamp - self._first_to_expire.stamp <= self._first_to_expire.max_age_s

    def observe(self, observation: Observation) -> None:
        for estimator in self.estimators if observation.probabilities else ():
            estimator.observe(observation)
        self._first_to_expire = min(self.estimators, key=lambda each: each.stamp + each.max_age_s)
        self._published_label = None

    def hint(self, hints: Mapping[str, Floats], stamp: float) -> None:
        """By attribute. They replace the earlier ones."""
        if hints or self._hinted_until < math.inf:
            for each in self.estimators:
                each.hint = hints.get(each.spec.name)
            self._hinted_until, self._published_label = stamp + _HINT_S if hints else math.inf, None

    def attributes(self, label: str, stamp: float) -> dict[str, Attribute]:
        if stamp > self._hinted_until:
            self.hint({}, stamp)
        is_current = self.is_current(stamp)
        if label != self._published_label or not is_current:
            published = self._published = {}
            too_old = Attribute(UNKNOWN, 0.0, stamp)
            for each in self.estimators:
                if not each.spec.only_if or _hold(each.spec.only_if, published):
                    published[each.spec.name] = (
                        each.estimate(label) if stamp - each.stamp <= each.max_age_s else too_old
                    )
            self._published_label = label if is_current else None
            self.is_sure = all(each.value != UNKNOWN or name in self._withheld for name, each in published.items())
        return self._published.copy()


def _hold(conditions: Mapping[str, str], published: Mapping[str, Attribute]) -> bool:
    return all(name in published and published[name].value == value for name, value in conditions.items())


class TrackState:
    """A track's estimates, and what decides when the network should look at it again."""

    def __init__(self, estimates: Estimates, view: View, stamp: float) -> None:
        self.estimates, self.view = estimates, view
        self.waiting_since = stamp
        """When it was last inferred; before that, when it appeared."""
        self.view_when_inferred: View | None = None
        self._has_second_look = False
        specs = [each.spec for each in estimates.estimators]
        self.is_beyond_budget = any(spec.beyond_budget for spec in specs)
        self._refresh_s = min(spec.refresh_s for spec in specs)
        self.is_instant = self.is_beyond_budget or not self._refresh_s
        """Whether it is read from every image."""
        # Half the age leaves a due object time to wait for its turn.
        self._most_wait_s = min(spec.max_age_s for spec in specs) / 2

    def mark_inferred(self, stamp: float, phase: float) -> None:
        """`phase`, from 0 to 1, brings the second look forward, so that a crowd does not fall due all at once."""
        self._has_second_look = self.view_when_inferred is not None
        head_start = 0 if self._has_second_look else phase * self._refresh_s
        self.waiting_since, self.view_when_inferred = stamp - head_start, self.view

    def urgency(self, stamp: float, mask_period_s: float = 0) -> float:
        """That of its most urgent attribute. From 1 up it is due.

        While something is `unknown`, it falls due at the mask that is nearest to its time, and not at the one after.
        """
        if self.view_when_inferred is None:
            return math.inf
        is_patient = self._has_second_look or self.estimates.is_sure
        patience = min(self._refresh_s * (1 if is_patient else UNSURE_PATIENCE), self._most_wait_s)
        # Sums of frame periods fall a little short of the time that they should reach.
        waited_s = stamp - self.waiting_since + 1e-6 + (0 if self.estimates.is_sure else mask_period_s / 2)
        overdue = waited_s / patience if patience else 1 + waited_s / _SHORTEST_WAIT_S
        if overdue * MOST_HASTE < 1:
            return overdue
        return overdue * min(1 + self.view.change_from(self.view_when_inferred) ** 2, MOST_HASTE)
