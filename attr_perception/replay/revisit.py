"""A second look at some frames of what was replayed."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from attr_perception.bags.sources import Reading, Source
from attr_perception.bags.topics import Topics
from attr_perception.objects import Image
from attr_perception.replay.lines import Laps, Moment

CAMERA_SETTINGS = ("channel_order", "bit_depth")


def pictures_at(report: Mapping[str, Any], moments: Collection[Moment]) -> Iterator[tuple[Moment, Image]]:
    """From the input that the report names, which is read up to the last of them."""
    if not moments:
        return
    inputs = {name: value for name, value in report.get("settings", {}).items() if name in CAMERA_SETTINGS}
    reading = Reading(Topics(image=report["topics"]["image"]), inputs, pictures_hz=report.get("pictures_hz"))
    laps, last = Laps(), max(moments)
    with Source(Path(report.get("path", report["bag"])), reading, camera_only=True) as source:
        for frame in source.frames():
            if (moment := laps.moment(frame.stamp_ns)) in moments:
                yield moment, frame.rgb
            if moment >= last:
                return
