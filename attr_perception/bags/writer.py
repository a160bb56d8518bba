"""Writes MCAP bags that rosbag2 and Foxglove open."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from attr_perception.bags.message_types import typestore
from attr_perception.bags.reader import METADATA, listed_files, read_metadata
from attr_perception.errors import MALFORMED
from attr_perception.inputs.formats.cityscapes import id_image
from attr_perception.inputs.images import IMAGE_TYPE
from attr_perception.objects import Image, Instance, Result
from attr_perception.outputs.messages import TIME_TYPE, to_message
from attr_perception.stamps import NS

IMAGE_TOPIC, SEGMENTATION_TOPIC = "/camera/image_raw", "/segmentation/instances"
ATTRIBUTES_TOPIC, TRUTH_TOPIC = "/attributes", "/ground_truth/attributes"


class BagWriter:
    """Writes frames and results as the node's messages."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._store = writer, typestore()
        self._connections: dict[str, Connection] = {}
        self._classes: dict[str, Any] = self._store.types

    def write_frame(self, stamp_ns: int, rgb: Image, instances: Sequence[Instance]) -> list[int]:
        """A camera image and its Cityscapes id image, on the node's default topics. Returns each instance's id."""
        ids, values = id_image(instances, *rgb.shape[:2])
        for topic, pixels, encoding in ((IMAGE_TOPIC, rgb, "rgb8"), (SEGMENTATION_TOPIC, ids, "16UC1")):
            data = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).view(np.uint8)
            fields = (self._header(stamp_ns), *pixels.shape[:2], encoding, 0, data[0].size, data.ravel())
            self._write(topic, stamp_ns, self._classes[IMAGE_TYPE](*fields))
        return values

    def write_result(self, topic: str, result: Result, frame_id: str = "camera") -> None:
        message = to_message(result, self._header(result.stamp_ns, frame_id), self._classes.__getitem__)
        self._write(topic, max(result.stamp_ns, 0), message)

    def _header(self, stamp_ns: int, frame_id: str = "camera") -> Any:
        return self._classes["std_msgs/msg/Header"](self._classes[TIME_TYPE](*divmod(stamp_ns, NS)), frame_id)

    def _write(self, topic: str, time_ns: int, message: Any) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, message.__msgtype__, typestore=self._store)
        self._writer.write(self._connections[topic], time_ns, self._store.serialize_cdr(message, message.__msgtype__))


def files_of_bag(folder: Path, topics: Collection[str]) -> list[str]:
    """Those of a bag that `write_bag` made there with no other topics than these."""
    try:
        found = {entry["topic_metadata"]["name"] for entry in read_metadata(folder)["topics_with_message_count"]}
    except MALFORMED:
        return []
    names = listed_files(folder)
    is_ours = found <= set(topics) and read_metadata(folder).get("ros_distro") == "rosbags" and len(names) == 1
    return [METADATA, *names] if is_ours else []


@contextmanager
def write_bag(folder: Path) -> Iterator[BagWriter]:
    """`folder` must not exist."""
    # Humble cannot parse the QoS entries of version 9.
    writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    with writer:
        yield BagWriter(writer)
