"""Three cameras at 20 Hz through one real node, each with masks at 5 Hz that are 150 ms late."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attr_perception.benchmark.node import RATE_HZ, Frames, kitti_frames, to_and_fro
from attr_perception.benchmark.vehicle.carrying import LATE_S
from attr_perception.ros import topics
from attr_perception.ros.client import Message
from attr_perception.ros.trial import DEFAULT_TYPES, Trial

CAMERAS, MASK_EVERY = ("front", "left", "right"), 4


def slowly_segmented(messages: Iterator[Message], camera: str) -> Iterator[Message]:
    late: list[Message] = []
    for message in messages:
        while late and late[0].time_s <= message.time_s:
            yield late.pop(0)
        renamed = message._replace(topic=topics.of_camera(camera, message.topic))
        if message.topic == topics.IMAGE:
            yield renamed
        elif round(message.time_s * RATE_HZ) % MASK_EVERY == 0:
            late.append(renamed._replace(time_s=message.time_s + LATE_S))


def report_cameras(root: Path, count: int, settings: dict[str, Any]) -> None:
    """The cameras are triggered together, and so are their segmenters: the worst case for latency."""
    clips: list[Frames] = [kitti_frames(root, "0000"), kitti_frames(root, "0001")]
    clips.append(clips[0][::-1])
    streams = [slowly_segmented(to_and_fro(clip, count), camera) for camera, clip in zip(CAMERAS, clips, strict=True)]
    types = {topics.of_camera(camera, topic): kind for camera in CAMERAS for topic, kind in DEFAULT_TYPES.items()}
    with Trial(settings | {"cameras": list(CAMERAS)}, types) as running:
        print(f"{len(CAMERAS)} cameras: {running.stream(heapq.merge(*streams, key=lambda each: each.time_s))}")
