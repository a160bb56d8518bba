"""Publishes a bag's camera and segmentation, and what tells the camera's pose."""

import itertools
import logging
from collections.abc import Iterator
from typing import Any

from builtin_interfaces.msg import Time
from rosgraph_msgs.msg import Clock
from tqdm import tqdm

from attr_perception.bags.message_types import typestore
from attr_perception.bags.reader import Bag
from attr_perception.bags.topics import Topics, choose_topics
from attr_perception.errors import InputError
from attr_perception.inputs.ego import TRANSFORMS_TOPIC
from attr_perception.ros import topics
from attr_perception.ros.client import Client, Message, paced, wait_until
from attr_perception.stamps import NS

_INPUTS = {"image": topics.IMAGE, "segmentation": topics.SEGMENTATION, "labels": topics.LABELS}
_EGO = {"camera_info": topics.CAMERA_INFO, "odometry": topics.ODOMETRY, "transforms": TRANSFORMS_TOPIC}

logger = logging.getLogger(__name__)


class Recording:
    """The topics of a bag that the node takes, under the node's names for them unless `keep_names`."""

    def __init__(
        self, bag: Bag, given: Topics, inputs: dict[str, Any], hz: float | None, keep_names: bool = False
    ) -> None:
        chosen, self.settings = choose_topics(bag, given, inputs)
        recorded = {getattr(chosen, role): name for role, name in _INPUTS.items() if getattr(chosen, role)}
        self.inputs = [topic if keep_names else name for topic, name in recorded.items()]
        ego = {topic: name for role, name in _EGO.items() if (topic := getattr(chosen, role))}
        recorded |= {topic: name for topic, name in ego.items() if topics.is_installed(bag.topics[topic])}
        self._names = {topic: topic if keep_names else name for topic, name in recorded.items()}
        self._bag, self._camera, self._hz = bag, chosen.image, hz
        self.types = {name: bag.topics[topic] for topic, name in self._names.items()}
        self.count = bag.count(self._names)

    def messages(self) -> Iterator[Message]:
        images = 0
        for entry in self._bag.messages(self._names):
            topic, kind, _, encoding = entry.channel
            images += topic == self._camera
            raw = typestore().ros1_to_cdr(entry.raw, kind) if encoding == "ros1" else entry.raw
            time_s = images / self._hz if self._hz else entry.time_ns / NS
            yield Message(self._names[topic], kind, time_s, bytes(raw))


def play(recording: Recording, client: Client, wait_s: float, loop: bool, with_clock: bool) -> None:
    client.advertise(recording.types | ({topics.CLOCK: "rosgraph_msgs/msg/Clock"} if with_clock else {}))
    names = " and ".join(map(client.node.resolve_topic_name, recording.inputs))
    logger.info("%s; the node needs segmentation_format:=%s", names, recording.settings.segmentation_format)
    if not wait_until(client.is_heard, wait_s):
        raise InputError(f"after {wait_s:g} s, no active node subscribes to {names}")
    camera = recording.inputs[0]
    for _ in itertools.count() if loop else range(1):
        for message in tqdm(paced(recording.messages()), total=recording.count, unit=" messages", disable=None):
            if with_clock and message.topic == camera:
                sec, nanosec = divmod(message.stamp_ns, NS)
                client.publish(topics.CLOCK, Clock(clock=Time(sec=sec, nanosec=nanosec)))
            client.publish(message.topic, message.raw)
    client.flush()
