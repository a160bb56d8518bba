"""A Pipeline on ROS stamps."""

from attr_perception.objects import Image, Instance, Result
from attr_perception.pipeline.api import Pipeline
from attr_perception.stamps import NS

# Up to here, a float of seconds keeps every nanosecond.
_EXACT_NS = 20 * 86_400 * NS


class StampedPipeline:
    """Takes stamps in nanoseconds and keeps them exact. `resets` counts how often time went back."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.resets = 0
        self._origin_ns: int | None = None

    def process(self, rgb: Image, instances: list[Instance], stamp_ns: int) -> Result:
        if self._origin_ns is not None and abs(stamp_ns - self._origin_ns) >= _EXACT_NS:
            self.pipeline.reset()
            self._origin_ns, self.resets = None, self.resets + 1
        if self._origin_ns is None:
            self._origin_ns = stamp_ns
        objects = self.pipeline.process(rgb, instances, (stamp_ns - self._origin_ns) / NS)
        self.resets += self.pipeline.statistics.went_back
        return Result(stamp_ns, objects, self._origin_ns)
