"""Who is read in this frame, and how many can be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from attr_perception.fusion import Belief
from attr_perception.settings import Settings
from attr_perception.views import View

CPU_PIXELS_PER_SECOND = 400 * 96**2
"""Crop pixels that one core reads in about a third of a second, with the default model."""
GPU_SPEEDUP = 16
UNSURE_PATIENCE = 0.6
"""An object with an `unknown` attribute waits this share of `refresh_s`."""
_OVERLOADED_FRAMES = 3
_TARGET_LOAD = 0.7


@dataclass(slots=True)
class Subject:
    """A track as the scheduler knows it."""

    belief: Belief
    view: View
    waiting_since: float
    """When it was last read; before that, when it appeared."""
    view_when_read: View | None = None

    def mark_read(self, stamp: float, phase: float) -> None:
        """`phase`, from 0 to 1, brings the second reading forward, so that a crowd does not fall due all at once."""
        head_start = phase * self.belief.policy.refresh_s if self.view_when_read is None else 0
        self.waiting_since, self.view_when_read = stamp - head_start, self.view

    def urgency(self, stamp: float) -> float:
        """From 1 up it is due. Waiting, change and doubt all add to it."""
        if self.view_when_read is None:
            return math.inf
        policy = self.belief.policy
        patience = policy.refresh_s * (1 if self.belief.is_sure else UNSURE_PATIENCE)
        # Half the age leaves a due object time to wait for its turn.
        waited = (stamp - self.waiting_since) / min(patience, policy.max_age_s / 2)
        return waited + self.view.change_from(self.view_when_read) ** 2


def choose(subjects: Sequence[Subject], stamp: float, budget: int, must_answer: bool) -> list[int]:
    """The positions of the subjects to read. Lights are beyond the budget; with `must_answer`, so is
    whoever would have nothing to publish."""
    required, due = [], []
    for position, subject in enumerate(subjects):
        belief = subject.belief
        if not belief.policy.refresh_s or (must_answer and not belief.is_current(stamp)):
            required.append(position)
        elif (urgency := subject.urgency(stamp)) >= 1:
            due.append((-urgency, -subject.view.log_size, position))
    # Lights take no more than half of the budget from the others, and a quarter goes to those who waited longest.
    room, reserved = max(budget - len(required), math.ceil(budget / 2)), math.ceil(budget / 4)
    ranked = [position for _, _, position in sorted(due)]
    if len(ranked) > room:
        longest = sorted(ranked, key=lambda position: subjects[position].waiting_since)[:reserved]
        ranked = list(dict.fromkeys(longest + ranked))[:room]
    return sorted(required + ranked)


class Budget:
    """The number of objects to read in a frame. It depends on the clock only while frames overrun."""

    def __init__(self, settings: Settings, crop_size: int, on_gpu: bool) -> None:
        per_second = CPU_PIXELS_PER_SECOND / crop_size**2 * (GPU_SPEEDUP if on_gpu else 1)
        self._full = settings.objects_per_frame or math.ceil(per_second / settings.rate_hz)
        self._adapts = settings.adapt_to_load and not settings.objects_per_frame
        self._period = 1 / settings.rate_hz
        self._overruns = 0
        self.objects = self._full
        self.outside_s = 0.0

    def record(self, seconds: float, read: int) -> None:
        if not self._adapts:
            return
        # Where other work alone fills the period, reading nothing would not bring the rate back.
        load = seconds / max(self._period - self.outside_s, self._period / 4)
        self._overruns = self._overruns + 1 if load > 1 else 0
        if self._overruns >= _OVERLOADED_FRAMES:
            self.objects = max(int(min(self.objects, read) * _TARGET_LOAD / load), 1)
        elif load < _TARGET_LOAD:
            self.objects = min(self.objects + 1, self._full)
