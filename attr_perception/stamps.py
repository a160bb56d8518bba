"""Stamps: those of ROS as integer nanoseconds, and telling a late frame from a clock that has gone back."""

from collections import deque
from enum import Enum, auto
from typing import Any

NS = 1_000_000_000
MAX_LATE_S = 1.0
_HISTORY = 256


def time_ns(time: Any) -> int:
    return int(time.sec) * NS + int(time.nanosec)


def header_ns(message: Any) -> int:
    return time_ns(message.header.stamp)


class Step(Enum):
    """How a stamp follows those before it."""

    NEXT = auto()
    SAME = auto()
    LATE = auto()
    """It was overtaken by a newer frame."""
    BACK = auto()
    """A bag has looped or a simulation restarted, unless the stamp is simply wrong."""


class Timeline:
    """The stamps of one stream since it last started. `second` is the length of a second in their unit."""

    def __init__(self, second: float = 1) -> None:
        self._max_late = MAX_LATE_S * second
        self.first: float | None = None
        self.stamps: deque[float] = deque(maxlen=_HISTORY)
        """The recent ones, strictly rising."""

    def step_to(self, stamp: float) -> Step:
        if self.first is None or stamp > self.stamps[-1]:
            return Step.NEXT
        if stamp == self.stamps[-1]:
            return Step.SAME
        is_late = max(self.first, self.stamps[-1] - self._max_late) < stamp and stamp not in self.stamps
        return Step.LATE if is_late else Step.BACK

    def add(self, stamp: float) -> None:
        """A stamp that goes back starts the timeline again."""
        step = self.step_to(stamp)
        if step is Step.BACK or self.first is None:
            self.first = stamp
            self.stamps.clear()
        if step in (Step.NEXT, Step.BACK):
            self.stamps.append(stamp)

    def forget_leap_past(self, stamp: float) -> None:
        """Take back the newest stamp, if it leapt far ahead and this one goes on from the stamp before it."""
        if len(self.stamps) > 1 and self.stamps[-2] < stamp < self.stamps[-1] - self._max_late:
            self.stamps.pop()
