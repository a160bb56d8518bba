"""A Pipeline on ROS stamps."""

from attr_perception.objects import Image, Instance, Result, Viewpoint
from attr_perception.pipeline.api import Pipeline, Turn
from attr_perception.pipeline.loaded_model import Work
from attr_perception.stamps import NS

# Up to here, a float of seconds keeps every nanosecond.
_EXACT_NS = 20 * 86_400 * NS


class StampedPipeline:
    """Takes stamps in nanoseconds and keeps them exact. `resets` counts how often time went back."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.resets = 0
        self._origin_ns: int | None = None

    def work(
        self, turn: Turn, rgb: Image, instances: list[Instance], stamp_ns: int, viewpoint: Viewpoint | None = None
    ) -> Work[Result | None]:
        """None for a late mask, and for an image that nothing can be carried to."""
        if self._origin_ns is not None and abs(stamp_ns - self._origin_ns) >= _EXACT_NS:
            self.pipeline.reset()
            self._origin_ns, self.resets = None, self.resets + 1
        if self._origin_ns is None:
            self._origin_ns = stamp_ns
        objects = yield from self.pipeline.work(
            turn, rgb, instances, (stamp_ns - self._origin_ns) / NS, *viewpoint or ()
        )
        self.resets += turn is Turn.PAIR and self.pipeline.statistics.went_back
        return None if objects is None else Result(stamp_ns, objects, self._origin_ns)
