"""`attr-perception play`: publishes a bag's camera and segmentation to a running node, without rosbag2."""

import argparse
import logging
import math
from collections.abc import Iterator
from pathlib import Path

from rosgraph_msgs.msg import Clock
from tqdm import tqdm

from attr_perception import settings
from attr_perception.errors import InputError
from attr_perception.inputs.settings import InputSettings
from attr_perception.inputs.stamps import NS
from attr_perception.replay.bags import Bag
from attr_perception.replay.messages import typestore
from attr_perception.replay.topics import add_topic_arguments, choose_topics, given_topics
from attr_perception.ros import topics
from attr_perception.ros.client import Client, Message, paced, wait_until

_INPUTS = {"image": topics.IMAGE, "segmentation": topics.SEGMENTATION, "labels": topics.LABELS}

logger = logging.getLogger(__name__)


class Recording:
    """The topics of a bag that the node takes, under the node's names for them unless `keep_names`."""

    def __init__(self, bag: Bag, arguments: argparse.Namespace, keep_names: bool = False) -> None:
        keywords = settings.from_arguments(arguments, InputSettings)
        chosen, self.settings = choose_topics(bag, given_topics(arguments), keywords)
        recorded = {getattr(chosen, role): name for role, name in _INPUTS.items() if getattr(chosen, role)}
        self._names = {topic: topic if keep_names else name for topic, name in recorded.items()}
        self._bag, self._camera, self._hz = bag, chosen.image, arguments.hz
        self.types = {name: bag.topics[topic] for topic, name in self._names.items()}
        self.count = bag.count(self._names)

    def messages(self) -> Iterator[Message]:
        images = 0
        for entry in self._bag.messages(self._names):
            topic, kind, _, encoding = entry.channel
            images += topic == self._camera
            raw = typestore(with_segmenters=True).ros1_to_cdr(entry.raw, kind) if encoding == "ros1" else entry.raw
            time_s = images / self._hz if self._hz else entry.time_ns / NS
            yield Message(self._names[topic], kind, time_s, bytes(raw))


def add_recording_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--hz", type=_rate, help="images a second (default: as recorded); stamps are not changed")
    add_topic_arguments(parser, tuple(_INPUTS))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path)
    add_recording_arguments(parser)
    parser.add_argument("--loop", action="store_true", help="start again at the end")
    parser.add_argument("--clock", action="store_true", help="publish the images' stamps on /clock")
    parser.add_argument("--namespace", default="", help="the node's")
    parser.add_argument("--keep-names", action="store_true", help="publish on the recorded topics, not the node's")
    parser.add_argument("--wait", type=float, default=30, help="seconds to wait for a subscriber (default: 30)")
    settings.add_arguments(parser, ("segmentation_format", "class_names"), InputSettings, "finding the topics")


def run(arguments: argparse.Namespace) -> None:
    with Bag(arguments.bag) as bag, Client(arguments.namespace) as client:
        recording = Recording(bag, arguments, arguments.keep_names)
        client.advertise(recording.types | ({topics.CLOCK: "rosgraph_msgs/msg/Clock"} if arguments.clock else {}))
        names = " and ".join(map(client.node.resolve_topic_name, recording.types))
        logger.info("%s; the node needs segmentation_format:=%s", names, recording.settings.segmentation_format)
        if not wait_until(client.is_heard, arguments.wait):
            raise InputError(f"after {arguments.wait:g} s, no active node subscribes to {names}")
        camera = next(iter(recording.types))
        while True:
            for message in tqdm(paced(recording.messages()), total=recording.count, unit=" messages", disable=None):
                if arguments.clock and message.topic == camera:
                    client.publish(topics.CLOCK, _clock(message.stamp_ns))
                client.publish(message.topic, message.raw)
            if not arguments.loop:
                break
        client.flush()
        for damage in bag.damage:
            logger.warning("%s", damage)


def _clock(stamp_ns: int) -> Clock:
    message = Clock()
    message.clock.sec, message.clock.nanosec = divmod(stamp_ns, NS)
    return message


def _rate(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be a positive number")
    return float(text)
