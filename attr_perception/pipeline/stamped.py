"""A Pipeline on ROS stamps."""

from enum import Enum, auto

from attr_perception.objects import Image, Instance, Result, Viewpoint
from attr_perception.pipeline.api import Pipeline
from attr_perception.stamps import NS

# Up to here, a float of seconds keeps every nanosecond.
_EXACT_NS = 20 * 86_400 * NS


class Turn(Enum):
    """Which of the Pipeline's methods a frame is for."""

    PAIR = auto()
    CARRY = auto()
    CORRECT = auto()


class StampedPipeline:
    """Takes stamps in nanoseconds and keeps them exact. `resets` counts how often time went back."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.resets = 0
        self._origin_ns: int | None = None

    def run(
        self, turn: Turn, rgb: Image, instances: list[Instance], stamp_ns: int, viewpoint: Viewpoint | None = None
    ) -> Result | None:
        """None for a late mask, and for an image that nothing can be carried to."""
        if self._origin_ns is not None and abs(stamp_ns - self._origin_ns) >= _EXACT_NS:
            self.pipeline.reset()
            self._origin_ns, self.resets = None, self.resets + 1
        if self._origin_ns is None:
            self._origin_ns = stamp_ns
        stamp, objects = (stamp_ns - self._origin_ns) / NS, None
        if turn is Turn.CARRY:
            objects = self.pipeline.carry(rgb, stamp)
        elif turn is Turn.CORRECT:
            self.pipeline.correct(rgb, instances, stamp, *viewpoint or ())
        else:
            objects = self.pipeline.process(rgb, instances, stamp, *viewpoint or ())
            self.resets += self.pipeline.statistics.went_back
        return None if objects is None else Result(stamp_ns, objects, self._origin_ns)
