"""Who is inferred in this frame, and how many can be."""

import math
import statistics
from collections import deque
from collections.abc import Sequence

from attr_perception.objects import MAX_OBJECTS
from attr_perception.pipeline.settings import Settings
from attr_perception.pipeline.track_state import TrackState

CPU_PIXELS_PER_SECOND = 600 * 64 * 96
"""The budget until the machine has been timed, and wherever results must not depend on the clock."""
GPU_SPEEDUP = 16
_OVERLOADED_FRAMES = 3
_TARGET_LOAD = 0.7
_LEAST_TIMED_BATCH, _TIMINGS = 4, 9


def choose(
    states: Sequence[TrackState], stamp: float, budget: int, must_answer: bool, mask_period_s: float = 0
) -> list[TrackState]:
    """Whom to infer, in the order given. With `must_answer`, whoever has nothing to publish is beyond the budget."""
    required, urgencies = set(), {}
    for state in states:
        if state.is_beyond_budget or (must_answer and not state.estimates.is_current(stamp)):
            required.add(state)
        elif (urgency := state.urgency(stamp, mask_period_s)) >= 1:
            urgencies[state] = (-urgency, -state.view.log_size)
    # Those take no more than half of the budget from the others, and a quarter goes to whoever waited longest.
    room, reserved = max(budget - len(required), math.ceil(budget / 2)), math.ceil(budget / 4)
    ranked = sorted(urgencies, key=urgencies.__getitem__)
    if len(ranked) > room:
        longest = sorted(ranked, key=lambda state: state.waiting_since)[:reserved]
        ranked = list(dict.fromkeys(longest + ranked))[:room]
    required.update(ranked)
    return [state for state in states if state in required]


class Budget:
    """The number of objects to infer in a frame. If it adapts, that is what this machine has time for."""

    def __init__(self, settings: Settings, crop_pixels: int, on_gpu: bool) -> None:
        per_second = CPU_PIXELS_PER_SECOND / crop_pixels * (GPU_SPEEDUP if on_gpu else 1)
        self._full = settings.objects_per_frame or math.ceil(per_second / settings.rate_hz)
        self._adapts = settings.adapt_to_load and not settings.objects_per_frame
        self._period = 1 / settings.rate_hz
        self._overruns = 0
        self._object_seconds: deque[float] = deque(maxlen=_TIMINGS)
        self._cameras, self._spare = 1, 0
        self.objects = self._full
        self.outside_s = 0.0
        """What each frame takes outside the pipeline, as in decoding and publishing."""

    def share_among(self, cameras: int) -> None:
        """For the `budget` of this many Pipelines. What one leaves unused goes to the next."""
        self.objects = self._full = math.ceil(self._full / cameras)
        self._period, self._cameras = self._period / cameras, cameras

    def allowance(self) -> int:
        """For the next frame. `record` takes back what it leaves."""
        spare, self._spare = self._spare, 0
        return self.objects + spare

    def time_objects(self, seconds: float, count: int) -> None:
        """What cropping and inferring took. A small batch is mostly the cost of the call."""
        if self._adapts and count >= _LEAST_TIMED_BATCH and seconds > 0:
            self._object_seconds.append(seconds / count)
            if len(self._object_seconds) == _TIMINGS:
                fitting = int(_TARGET_LOAD * self._free_s / statistics.median(self._object_seconds))
                self._full = min(max(fitting, _LEAST_TIMED_BATCH), MAX_OBJECTS)
                self.objects = min(self.objects, self._full)

    def record(self, seconds: float, inferred: int, allowance: int = 0) -> None:
        self._spare = min(self._spare + max(allowance - inferred, 0), self.objects * (self._cameras - 1))
        if not self._adapts:
            return
        load = seconds / self._free_s
        self._overruns = self._overruns + 1 if load > 1 else 0
        if self._overruns >= _OVERLOADED_FRAMES:
            self.objects = max(int(min(self.objects, inferred) * _TARGET_LOAD / load), 1)
        elif load < _TARGET_LOAD:
            self.objects = min(self.objects + 1, self._full)

    @property
    def _free_s(self) -> float:
        # Where other work alone fills the period, inferring nothing would not bring the rate back.
        return max(self._period - self.outside_s, self._period / 4)
