"""The frames of a bag, streamed through the same pairing and decoding as in the node."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

from tqdm import tqdm

from attr_perception.bags.reader import Bag
from attr_perception.bags.topics import Topics
from attr_perception.bags.video_topics import VideoStream, codec_of
from attr_perception.errors import InputError
from attr_perception.inputs.drops import DropLog
from attr_perception.inputs.ego import Viewpoints
from attr_perception.inputs.intake import DecodedFrame, Intake
from attr_perception.inputs.pacing import Job, Pacer
from attr_perception.inputs.pairing import Pair
from attr_perception.objects import Result, Viewpoint
from attr_perception.outputs.messages import from_message
from attr_perception.pipeline.api import Turn
from attr_perception.pipeline.settings import Settings
from attr_perception.stamps import header_ns

_MOST_WAITING, _MOST_IMAGES, _MOST_TRUTHS = 32, 64, 1024
_Event = tuple[str | None, int | None, Any]
"""A topic, a stamp and what came. A frame has no topic; all else is a companion of the frame with its stamp.

A frame without a stamp takes no companions.
"""
_Wait = tuple[int, Callable[[Any], None]]
"""The most companions of a topic that may wait, and what to do with one that finds no frame."""


class Arrival(NamedTuple):
    """A decoded job, with what else the bag knows of its frame."""

    turn: Turn
    frame: DecodedFrame
    viewpoint: Viewpoint | None
    truth: Result | None
    decode_s: float


def arrivals(
    bag: Bag,
    topics: Topics,
    intake: Intake,
    settings: Settings,
    viewpoints: Viewpoints,
    on_unanswered: Callable[[Result], None] = lambda truth: None,
) -> Iterator[Arrival]:
    """What a node that never falls behind would do, by the bag's times of arrival. No frame at all is an InputError.

    Without a segmentation topic, every image comes as one to carry to.
    `on_unanswered` gets the ground truth that no frame came with.
    """
    pacer = Pacer(intake, settings, keeps_all=True)
    unmarked: list[Job] = []

    def add_unmarked(image: Any) -> None:
        unmarked.append(Job(Pair(image, None), Turn.CARRY))

    adders: dict[str | None, Callable[[Any], None]] = {
        topics.image: pacer.add_image if topics.segmentation else add_unmarked,
        topics.segmentation: pacer.add_segmentation,
        topics.labels: pacer.add_labels,
        topics.camera_info: viewpoints.add_camera_info,
        topics.odometry: viewpoints.ego.add_odometry,
        topics.transforms: viewpoints.ego.add_transforms,
    }

    def jobs() -> Iterator[_Event]:
        for pair, turn in pacer.take() or (unmarked.pop(0) for _ in list(unmarked)):
            started = time.perf_counter()
            if frame := intake.decode(pair):
                is_carried = turn is Turn.CARRY and topics.segmentation
                seen_from = None if is_carried else viewpoints.at(frame.header, frame.stamp_ns, frame.rgb.shape)
                work = Arrival(turn, frame, seen_from, None, time.perf_counter() - started)
                yield None, None if turn is Turn.CORRECT else frame.stamp_ns, work

    def events() -> Iterator[_Event]:
        last_ns = None
        for topic, time_ns, message in _deserialized(bag, [*adders, topics.truth], intake.drops):
            # What arrives together is dealt with together.
            if time_ns != last_ns or topic == topics.image:
                yield from jobs()
            last_ns = time_ns
            if topic in adders:
                adders[topic](message)
            else:
                yield topic, header_ns(message), from_message(message)
        pacer.add_pairs(intake.finish())
        yield from jobs()

    has_frames = False
    for work, companions in _joined(events(), {topics.truth: (_MOST_TRUTHS, on_unanswered)}):
        has_frames = True
        yield work._replace(truth=companions.get(topics.truth))
    if not has_frames:
        raise InputError(
            "; ".join(
                [
                    f"no usable frame: {intake.diagnosis(float('inf')) if topics.segmentation else intake.last_fault}",
                    *bag.damage,
                ]
            )
        )


def recorded_messages(
    bag: Bag, topics: Topics, drops: DropLog, on_unanswered: Callable[[Result], None]
) -> Iterator[tuple[Any, Result | None, Any]]:
    """Each recorded /attributes message, its ground truth and its image message, where it has those."""

    def events() -> Iterator[_Event]:
        for topic, _, message in _deserialized(bag, [topics.attributes, topics.image, topics.truth], drops):
            item = from_message(message) if topic == topics.truth else message
            yield None if topic == topics.attributes else topic, header_ns(message), item

    def drop_image(image: Any) -> None:
        drops.add("image with no recorded attributes", header_ns(image))

    waits = {topics.image: (_MOST_IMAGES, drop_image), topics.truth: (_MOST_TRUTHS, on_unanswered)}
    for message, companions in _joined(events(), waits):
        yield message, companions.get(topics.truth), companions.get(topics.image)


def _deserialized(bag: Bag, topics: list[str | None], drops: DropLog) -> Iterator[tuple[str, int, Any]]:
    """A video topic's packets come as the images that they decode to."""
    wanted, videos, time_ns = [topic for topic in topics if topic], dict[str, VideoStream](), 0
    for entry in tqdm(bag.messages(wanted), total=bag.count(wanted) or None, unit=" messages", disable=None):
        topic, time_ns = entry.channel.topic, entry.time_ns
        try:
            messages = [entry.deserialize()]
            if codec := codec_of(messages[0]):
                videos[topic] = videos.get(topic) or VideoStream(codec)
                messages = list(videos[topic].images(messages[0]))
        except InputError as error:
            drops.add("unreadable message", time_ns, str(error))
        else:
            yield from ((topic, time_ns, message) for message in messages)
    for topic, video in videos.items():
        with suppress(InputError):
            yield from ((topic, time_ns, image) for image in video.images())


def _joined(events: Iterable[_Event], topics: Mapping[str | None, _Wait]) -> Iterator[tuple[Any, dict[Any, Any]]]:
    """Gives each frame its companions by topic, whether they were recorded before or after it."""
    waiting: deque[tuple[int | None, Any]] = deque()
    unclaimed: dict[str, dict[int | None, Any]] = {topic: {} for topic in topics if topic}

    def discard(topic: str, stamps: Iterable[int | None]) -> None:
        _, on_unused = topics[topic]
        for stamp_ns in stamps:
            on_unused(unclaimed[topic].pop(stamp_ns))

    def is_complete(stamp_ns: int | None) -> bool:
        return stamp_ns is None or all(stamp_ns in each for each in unclaimed.values())

    def release() -> tuple[Any, dict[str, Any]]:
        stamp_ns, item = waiting.popleft()
        companions = {}
        for topic, messages in unclaimed.items():
            if stamp_ns in messages:
                discard(topic, list(takewhile(stamp_ns.__ne__, messages)))
                companions[topic] = messages.pop(stamp_ns)
        return item, companions

    for topic, stamp_ns, item in events:
        if topic is None:
            waiting.append((stamp_ns, item))
        else:
            unclaimed[topic][stamp_ns] = item
            most, _ = topics[topic]
            discard(topic, list(unclaimed[topic])[:-most])
        while waiting and (len(waiting) > _MOST_WAITING or is_complete(waiting[0][0])):
            yield release()
    while waiting:
        yield release()
    for topic, messages in unclaimed.items():
        discard(topic, list(messages))
