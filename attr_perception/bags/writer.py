"""Writes MCAP bags that rosbag2 and Foxglove open."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from scipy.spatial.transform import Rotation

from attr_perception.bags.message_types import class_with_defaults, typestore
from attr_perception.bags.reader import METADATA, listed_files, read_metadata
from attr_perception.errors import MALFORMED
from attr_perception.inputs.ego import (
    CAMERA_INFO_TYPE,
    ODOMETRY_TYPE,
    OPTICAL_TO_BODY,
    TRANSFORMS_TOPIC,
    TRANSFORMS_TYPE,
)
from attr_perception.inputs.formats.cityscapes import id_image
from attr_perception.inputs.images import IMAGE_TYPE
from attr_perception.objects import Image, Instance, Result, Viewpoint
from attr_perception.outputs.messages import TIME_TYPE, to_message
from attr_perception.outputs.standard import OUTPUTS
from attr_perception.stamps import NS
from attr_perception.taxonomy import Taxonomy

IMAGE_TOPIC, SEGMENTATION_TOPIC = "/camera/image_raw", "/segmentation/instances"
ATTRIBUTES_TOPIC, TRUTH_TOPIC = "/attributes", "/ground_truth/attributes"
CAMERA_INFO_TOPIC, ODOMETRY_TOPIC = "/camera/camera_info", "/odometry"
CLIP_TOPICS = (IMAGE_TOPIC, SEGMENTATION_TOPIC, TRUTH_TOPIC, CAMERA_INFO_TOPIC, ODOMETRY_TOPIC, TRANSFORMS_TOPIC)
RESULT_TOPICS = (ATTRIBUTES_TOPIC, *(f"{ATTRIBUTES_TOPIC}/{name}" for name in OUTPUTS))
_FOREVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST, 1, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL,
    _FOREVER, _FOREVER, QosLiveliness.AUTOMATIC, _FOREVER, False,
)  # fmt: skip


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

    def write_standard(self, name: str, result: Result, frame_id: str, taxonomy: Taxonomy) -> None:
        message = OUTPUTS[name].build(result, self._header(result.stamp_ns, frame_id), taxonomy, class_with_defaults)
        self._write(f"{ATTRIBUTES_TOPIC}/{name}", max(result.stamp_ns, 0), message)

    def write_viewpoint(self, stamp_ns: int, viewpoint: Viewpoint, size: tuple[int, int]) -> None:
        """The vehicle's frame lies at the camera. The pose's fixed frame must be an optical one, with y down."""

        def new(kind: str, **fields: Any) -> Any:
            return class_with_defaults(kind if "/" in kind else f"geometry_msgs/msg/{kind}")(**fields)

        def quaternion(matrix: Any) -> Any:
            return new("Quaternion", **dict(zip("xyzw", Rotation.from_matrix(matrix[:3, :3]).as_quat(), strict=True)))

        if TRANSFORMS_TOPIC not in self._connections:
            mounting = new("Transform", rotation=quaternion(OPTICAL_TO_BODY))
            header = self._header(stamp_ns, "base_link")
            stamped = new("TransformStamped", header=header, child_frame_id="camera", transform=mounting)
            self._write(TRANSFORMS_TOPIC, stamp_ns, new(TRANSFORMS_TYPE, transforms=[stamped]))
        intrinsics, vehicle = viewpoint.intrinsics, OPTICAL_TO_BODY @ viewpoint.pose @ OPTICAL_TO_BODY.T
        lens: dict[str, Any] = {
            "k": intrinsics.ravel(),
            "r": np.eye(3).ravel(),
            "p": np.pad(intrinsics, ((0, 0), (0, 1))).ravel(),
        }
        lens |= {"distortion_model": "plumb_bob", "d": np.zeros(5), "height": size[0], "width": size[1]}
        self._write(CAMERA_INFO_TOPIC, stamp_ns, new(CAMERA_INFO_TYPE, header=self._header(stamp_ns), **lens))
        place = new("Point", **dict(zip("xyz", vehicle[:3, 3], strict=True)))
        pose = new("PoseWithCovariance", pose=new("Pose", position=place, orientation=quaternion(vehicle)))
        odometry = new(ODOMETRY_TYPE, header=self._header(stamp_ns, "odom"), child_frame_id="base_link", pose=pose)
        self._write(ODOMETRY_TOPIC, stamp_ns, odometry)

    def _header(self, stamp_ns: int, frame_id: str = "camera") -> Any:
        return self._classes["std_msgs/msg/Header"](self._classes[TIME_TYPE](*divmod(stamp_ns, NS)), frame_id)

    def _write(self, topic: str, time_ns: int, message: Any) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic,
                message.__msgtype__,
                typestore=self._store,
                offered_qos_profiles=[_LATCHED] * (topic == TRANSFORMS_TOPIC),
            )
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
