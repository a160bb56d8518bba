"""The node's other side: publishes frames, and keeps what comes back. For play, the demo, benchmarks and tests."""

import array
import struct
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from numpy.typing import NDArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image

from attr_perception.inputs.ego import TRANSFORMS_TOPIC
from attr_perception.inputs.images import IMAGE_TYPE
from attr_perception.outputs.messages import ATTRIBUTES_TYPE
from attr_perception.ros import topics
from attr_perception.ros.process import prepare_for_large_images
from attr_perception.stamps import NS

_MOST_LATE_S = 0.025
_OPTIONAL = ("Clock", "CameraInfo", "Odometry", "TFMessage")


class Message(NamedTuple):
    """A serialised message on a topic."""

    topic: str
    type: str
    time_s: float
    """When it is due, or when it came."""
    raw: bytes

    @property
    def stamp_ns(self) -> int:
        """For a type that starts with a header."""
        sec, nanosec = struct.unpack_from(self._stamp_layout, self.raw, 4)
        return int(sec * NS + nanosec)

    def restamped(self, stamp_ns: int, time_s: float) -> "Message":
        stamp = struct.pack(self._stamp_layout, *divmod(stamp_ns, NS))
        return self._replace(time_s=time_s, raw=b"".join((self.raw[:4], stamp, memoryview(self.raw)[12:])))

    @property
    def _stamp_layout(self) -> str:
        return "<iI" if self.raw[1] else ">iI"

    def deserialize(self) -> Any:
        return deserialize_message(self.raw, topics.message_class(self.type))


def image_message(stamp_ns: int, pixels: NDArray[Any], encoding: str) -> Image:
    height, width = pixels.shape[:2]
    data = array.array("B", pixels.tobytes())
    message = Image(height=height, width=width, encoding=encoding, step=len(data) // height, data=data)
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, NS)
    message.header.frame_id = "camera"
    return message


def frame_messages(stamp_ns: int, rgb: NDArray[np.uint8], ids: NDArray[np.uint16]) -> list[Message]:
    return [
        Message(topic, IMAGE_TYPE, stamp_ns / NS, serialize_message(image_message(stamp_ns, pixels, encoding)))
        for topic, pixels, encoding in ((topics.IMAGE, rgb, "rgb8"), (topics.SEGMENTATION, ids, "16UC1"))
    ]


def paced(messages: Iterable[Message]) -> Iterator[Message]:
    """Yields each message when it is due. After a stall it goes on from there, as a camera would, with no burst."""
    offset_s = None
    for message in messages:
        needed_s = time.perf_counter() - message.time_s
        if offset_s is None or needed_s > offset_s + _MOST_LATE_S:
            offset_s = needed_s
        time.sleep(max(offset_s - needed_s, 0))
        yield message


class Client(ExitStack):
    """A context manager. Relative topics lie in `namespace`."""

    def __init__(self, namespace: str = "") -> None:
        super().__init__()
        prepare_for_large_images()
        context = rclpy.Context()
        context.init(args=[])
        self.callback(context.try_shutdown)
        self.node = rclpy.create_node(
            "attr_perception_client", namespace=namespace, context=context, enable_rosout=False
        )
        self.callback(self.node.destroy_node)
        self.answers: list[Message] = []
        self.status: Any = None
        """The newest DiagnosticStatus of the node in this namespace."""
        self.statuses: dict[str, Any] = {}
        """The same by camera."""
        self._publishers: dict[str, Any] = {}
        self._closing = threading.Event()
        listener = threading.Thread(target=self._spin, args=(SingleThreadedExecutor(context=context),))
        listener.start()
        self.callback(listener.join)
        self.callback(self._closing.set)

    def listen(self, cameras: Sequence[str] = ("",)) -> None:
        """Keep `answers` and `status` from now on."""

        def on_answer(topic: str, raw: bytes) -> None:
            self.answers.append(Message(topic, ATTRIBUTES_TYPE, time.perf_counter(), raw))

        def on_report(report: DiagnosticArray) -> None:
            for status in report.status:
                if (status.hardware_id.rpartition("/")[0] or "/") == self.node.get_namespace():
                    self.status = self.statuses[status.name.partition(": ")[2]] = status

        for topic in (topics.of_camera(camera, topics.ATTRIBUTES) for camera in cameras):
            kind = topics.message_class(ATTRIBUTES_TYPE)
            self.node.create_subscription(kind, topic, partial(on_answer, topic), 100, raw=True)
        self.node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, on_report, 10)

    def figures(self) -> dict[str, str]:
        return {entry.key: entry.value for entry in self.status.values} if self.status else {}

    def advertise(self, types: dict[str, str], reliable: bool = True) -> None:
        """`types` is by topic. Advertising a topic again restarts its publisher."""
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        for topic, kind in types.items():
            if topic in self._publishers:
                self.node.destroy_publisher(self._publishers.pop(topic))
            qos = QoSProfile(depth=10, reliability=reliability)
            if topic == TRANSFORMS_TOPIC:
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            self._publishers[topic] = self.node.create_publisher(topics.message_class(kind), topic, qos)

    def is_heard(self) -> bool:
        return all(
            each.get_subscription_count()
            for each in self._publishers.values()
            if each.msg_type.__name__ not in _OPTIONAL
        )

    def publish(self, topic: str, message: Any) -> None:
        self._publishers[topic].publish(message)

    def flush(self) -> None:
        """Give subscribers a moment to take what was published last."""
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(rclpy.duration.Duration(seconds=2))

    def _spin(self, executor: SingleThreadedExecutor) -> None:
        executor.add_node(self.node)
        while not self._closing.is_set():
            executor.spin_once(timeout_sec=0.1)
        executor.shutdown()


def wait_until(condition: Callable[[], Any], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True
