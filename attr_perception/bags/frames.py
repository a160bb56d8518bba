"""The frames of a bag, streamed through the same pairing and decoding as in the node."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

from tqdm import tqdm

from attr_perception.bags.reader import Bag
from attr_perception.bags.topics import Topics, choose_topics
from attr_perception.errors import InputError
from attr_perception.inputs.drops import DropLog
from attr_perception.inputs.intake import DecodedFrame, Intake
from attr_perception.objects import Result
from attr_perception.outputs.messages import from_message
from attr_perception.stamps import header_ns

_MOST_WAITING, _MOST_IMAGES, _MOST_TRUTHS = 32, 64, 1024
_Event = tuple[str | None, int, Any]
"""A topic, a stamp and what came. A frame has no topic; all else is a companion of the frame with its stamp."""
_Wait = tuple[int, Callable[[Any], None]]
"""The most companions of a topic that may wait, and what to do with one that finds no frame."""


def read_frames(path: Path, topics: Topics | None = None, **input_settings: Any) -> Iterator[DecodedFrame]:
    """Every usable frame of a bag. Topics that are not given are found; the keywords are InputSettings."""
    with Bag(path) as bag:
        chosen, settings = choose_topics(bag, topics or Topics(), input_settings)
        intake = Intake(settings, str(chosen.image), str(chosen.segmentation))
        yield from (frame for frame, _, _ in paired_frames(bag, chosen, intake))


def paired_frames(
    bag: Bag, topics: Topics, intake: Intake, on_unanswered: Callable[[Result], None] = lambda truth: None
) -> Iterator[tuple[DecodedFrame, Result | None, float]]:
    """Frames, their ground truth and the seconds that decoding took. No frame at all is an InputError.

    `on_unanswered` gets the ground truth that no frame came with.
    """
    adders = {topics.image: intake.add_image, topics.segmentation: intake.add_segmentation}
    adders |= {topics.labels: intake.add_labels} if topics.labels else {}

    def events() -> Iterator[_Event]:
        for topic, message in _deserialized(bag, [*adders, topics.truth], intake.drops):
            if topic in adders:
                yield from ((None, header_ns(pair.image), pair) for pair in adders[topic](message))
            else:
                yield topic, header_ns(message), from_message(message)
        yield from ((None, header_ns(pair.image), pair) for pair in intake.finish())

    has_frames = False
    for pair, companions in _joined(events(), {topics.truth: (_MOST_TRUTHS, on_unanswered)}):
        truth, started = companions.get(topics.truth), time.perf_counter()
        if frame := intake.decode(pair):
            has_frames = True
            yield frame, truth, time.perf_counter() - started
        elif truth:
            on_unanswered(truth)
    if not has_frames:
        raise InputError("; ".join([f"no usable frame: {intake.diagnosis(float('inf'))}", *bag.damage]))


def recorded_messages(
    bag: Bag, topics: Topics, drops: DropLog, on_unanswered: Callable[[Result], None]
) -> Iterator[tuple[Any, Result | None, Any]]:
    """Each recorded /attributes message, its ground truth and its image message, where it has those."""

    def events() -> Iterator[_Event]:
        for topic, message in _deserialized(bag, [topics.attributes, topics.image, topics.truth], drops):
            item = from_message(message) if topic == topics.truth else message
            yield None if topic == topics.attributes else topic, header_ns(message), item

    def drop_image(image: Any) -> None:
        drops.add("image with no recorded attributes", header_ns(image))

    waits = {topics.image: (_MOST_IMAGES, drop_image), topics.truth: (_MOST_TRUTHS, on_unanswered)}
    for message, companions in _joined(events(), waits):
        yield message, companions.get(topics.truth), companions.get(topics.image)


def _deserialized(bag: Bag, topics: list[str | None], drops: DropLog) -> Iterator[tuple[str, Any]]:
    wanted = [topic for topic in topics if topic]
    for entry in tqdm(bag.messages(wanted), total=bag.count(wanted) or None, unit=" messages", disable=None):
        try:
            yield entry.channel.topic, entry.deserialize()
        except InputError as error:
            drops.add("unreadable message", entry.time_ns, str(error))


def _joined(events: Iterable[_Event], topics: Mapping[str | None, _Wait]) -> Iterator[tuple[Any, dict[Any, Any]]]:
    """Gives each frame its companions by topic, whether they were recorded before or after it."""
    waiting: deque[tuple[int, Any]] = deque()
    unclaimed: dict[str, dict[int, Any]] = {topic: {} for topic in topics if topic}

    def discard(topic: str, stamps: Iterable[int]) -> None:
        _, on_unused = topics[topic]
        for stamp_ns in stamps:
            on_unused(unclaimed[topic].pop(stamp_ns))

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
        while waiting and (len(waiting) > _MOST_WAITING or all(waiting[0][0] in each for each in unclaimed.values())):
            yield release()
    while waiting:
        yield release()
    for topic, messages in unclaimed.items():
        discard(topic, list(messages))
