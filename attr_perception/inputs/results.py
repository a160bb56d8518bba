"""From frames through the pipeline to /attributes messages, with every stamp exact to the nanosecond."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from attr_perception.inputs.intake import Frame
from attr_perception.inputs.stamps import NS, header_ns, time_ns
from attr_perception.objects import Attribute, ObjectAttributes

if TYPE_CHECKING:
    from attr_perception.pipeline import Pipeline

ATTRIBUTES_TYPE = "attr_perception/msg/ObjectAttributesArray"
ONE_OF = "|"
"""In ground truth, it separates values of which any is right."""
# Up to here, a float of seconds keeps every nanosecond.
_EXACT_NS = 20 * 86_400 * NS


class Result(NamedTuple):
    stamp_ns: int
    objects: list[ObjectAttributes]
    origin_ns: int
    """The attributes' stamps are seconds from here: seconds from 1970 would lose the nanoseconds."""

    def attribute_ns(self, attribute: Attribute) -> int:
        return self.origin_ns + round(attribute.stamp * NS)


class MessageTypes(NamedTuple):
    """The classes of rclpy or of rosbags."""

    array: Callable[..., Any]
    object: Callable[..., Any]
    attribute: Callable[..., Any]
    time: Callable[..., Any]


class StampedPipeline:
    """Runs a pipeline on frames with ROS stamps, and counts how often time goes back."""

    def __init__(self, pipeline: "Pipeline") -> None:
        self.pipeline = pipeline
        self.resets = 0
        self._origin_ns: int | None = None

    def process(self, frame: Frame) -> Result:
        if self._origin_ns is not None and abs(frame.stamp_ns - self._origin_ns) >= _EXACT_NS:
            self.pipeline.reset()
            self._origin_ns, self.resets = None, self.resets + 1
        if self._origin_ns is None:
            self._origin_ns = frame.stamp_ns
        objects = self.pipeline.process(frame.rgb, frame.instances, stamp=(frame.stamp_ns - self._origin_ns) / NS)
        self.resets += self.pipeline.statistics.went_back
        return Result(frame.stamp_ns, objects, self._origin_ns)


def to_message(result: Result, header: Any, types: MessageTypes) -> Any:
    def attribute_message(name: str, attribute: Attribute) -> Any:
        sec, nanosec = divmod(result.attribute_ns(attribute), NS)
        stamp = types.time(sec=sec, nanosec=nanosec)
        return types.attribute(name=name, value=attribute.value, confidence=float(attribute.confidence), stamp=stamp)

    objects = [
        types.object(
            track_id=int(entry.track_id),
            instance_id=int(entry.instance_id),
            category=entry.category,
            box=np.array(entry.box, np.float32),
            attributes=[attribute_message(*item) for item in entry.attributes.items()],
        )
        for entry in result.objects
    ]
    return types.array(header=header, objects=objects)


def from_message(message: Any) -> Result:
    stamp_ns = header_ns(message)
    objects = [
        ObjectAttributes(
            entry.track_id,
            entry.instance_id,
            entry.category,
            tuple(np.nan_to_num(entry.box).tolist()),
            {
                item.name: Attribute(item.value, _finite(item.confidence), (time_ns(item.stamp) - stamp_ns) / NS)
                for item in entry.attributes
            },
        )
        for entry in message.objects
    ]
    return Result(stamp_ns, objects, stamp_ns)


def _finite(number: float) -> float:
    return number if math.isfinite(number) else 0.0
