"""Results as /attributes messages and back, with every stamp exact to the nanosecond."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from attr_perception.objects import Attribute, ObjectAttributes, Result
from attr_perception.stamps import NS, header_ns, time_ns

ATTRIBUTES_TYPE = "attr_perception/msg/ObjectAttributesArray"
TIME_TYPE = "builtin_interfaces/msg/Time"
_TYPES = (ATTRIBUTES_TYPE, "attr_perception/msg/ObjectAttributes", "attr_perception/msg/Attribute", TIME_TYPE)


def to_message(result: Result, header: Any, class_of: Callable[[str], Any]) -> Any:
    """`class_of` gives the class of a message type, rclpy's or rosbags'."""
    array_class, object_class, attribute_class, time_class = map(class_of, _TYPES)

    def attribute_message(name: str, attribute: Attribute) -> Any:
        sec, nanosec = divmod(result.attribute_ns(attribute), NS)
        stamp = time_class(sec=sec, nanosec=nanosec)
        return attribute_class(name=name, value=attribute.value, confidence=float(attribute.confidence), stamp=stamp)

    objects = [
        object_class(
            track_id=int(entry.track_id),
            instance_id=int(entry.instance_id),
            category=entry.category,
            box=np.array(entry.box, np.float32),
            attributes=[attribute_message(*item) for item in entry.attributes.items()],
        )
        for entry in result.objects
    ]
    return array_class(header=header, objects=objects)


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
