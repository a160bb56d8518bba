"""Work that must not cost a frame. No ROS in here."""

import time
from collections.abc import Callable

_USABLE_SHARE, _REST_FACTOR = 0.8, 20


class SpareTime:
    """Runs a job after each frame while both fit into the period, and otherwise in a twentieth of the time.

    A thread would not do: rclpy holds the interpreter while it publishes, which a stalled subscriber makes slow.
    """

    def __init__(self, rate_hz: float) -> None:
        self._usable_s = _USABLE_SHARE / rate_hz
        self._rests_until = 0.0

    def run(self, job: Callable[[], None], frame_s: float) -> None:
        started = time.monotonic()
        if started >= self._rests_until:
            job()
            job_s = time.monotonic() - started
            self._rests_until = started + job_s * (_REST_FACTOR if frame_s + job_s > self._usable_s else 1)
