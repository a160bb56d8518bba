"""ROS stamps as integer nanoseconds."""

from typing import Any

NS = 1_000_000_000


def time_ns(time: Any) -> int:
    return int(time.sec) * NS + int(time.nanosec)


def header_ns(message: Any) -> int:
    return time_ns(message.header.stamp)
