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
from attr_perception.inputs.drops import Drop
from attr_perception.inputs.intake import DecodedFrame, Intake
from attr_perception.stamps import header_ns

Companions = dict[str | None, Any]
"""By topic, the message with the same stamp."""
_MOST_WAITING, _MOST_IMAGES, _MOST_TRUTHS = 32, 64, 1024


def read_frames(path: Path, topics: Topics | None = None, **input_settings: Any) -> Iterator[DecodedFrame]:
    """Every usable frame of a bag. Topics that are not given are found; the keywords are InputSettings."""
    with Bag(path) as bag:
        chosen, settings = choose_topics(bag, topics or Topics(), input_settings)
        intake = Intake(settings, str(chosen.image), str(chosen.segmentation))
        yield from (frame for frame, _, _ in paired_frames(bag, chosen, intake))


def paired_frames(
    bag: Bag, topics: Topics, intake: Intake, on_unanswered: Callable[[Any], None] = lambda truth: None
) -> Iterator[tuple[DecodedFrame, Companions, float]]:
    """Frames, their ground truth and the seconds that decoding took. No frame at all is an InputError.

    `on_unanswered` gets the ground truth that no frame came with.
    """
    adders = {topics.image: intake.add_image, topics.segmentation: intake.add_segmentation}
    adders |= {topics.labels: intake.add_labels} if topics.labels else {}

    def events() -> Iterator[tuple[str | None, int, Any]]:
        for topic, message in _deserialized(bag, [*adders, topics.truth], intake.drops.add):
            if topic in adders:
                yield from ((None, header_ns(pair.image), pair) for pair in adders[topic](message))
            else:
                yield topic, header_ns(message), message
        yield from ((None, header_ns(pair.image), pair) for pair in intake.finish())

    def on_unused(topic: str, message: Any) -> None:
        on_unanswered(message)

    has_frames = False
    for pair, companions in _joined(events(), {topics.truth: _MOST_TRUTHS}, on_unused):
        started = time.perf_counter()
        if frame := intake.decode(pair):
            has_frames = True
            yield frame, companions, time.perf_counter() - started
        elif topics.truth in companions:
            on_unanswered(companions[topics.truth])
    if not has_frames:
        raise InputError("; ".join([f"no usable frame: {intake.diagnosis(float('inf'))}", *bag.damage]))


def recorded_messages(
    bag: Bag, topics: Topics, on_drop: Callable[[Drop], None], on_unanswered: Callable[[Any], None]
) -> Iterator[tuple[Any, Companions]]:
    """The recorded /attributes messages, with their image and ground truth."""

    def on_unused(topic: str, message: Any) -> None:
        if topic == topics.image:
            on_drop(Drop("image with no recorded attributes", header_ns(message)))
        else:
            on_unanswered(message)

    messages = _deserialized(bag, [topics.attributes, topics.image, topics.truth], on_drop)
    events = ((None if topic == topics.attributes else topic, header_ns(each), each) for topic, each in messages)
    return _joined(events, {topics.image: _MOST_IMAGES, topics.truth: _MOST_TRUTHS}, on_unused)


def _deserialized(bag: Bag, topics: list[str | None], on_drop: Callable[[Drop], None]) -> Iterator[tuple[str, Any]]:
    wanted = [topic for topic in topics if topic]
    for entry in tqdm(bag.messages(wanted), total=bag.count(wanted) or None, unit=" messages", disable=None):
        try:
            yield entry.channel.topic, entry.deserialize()
        except InputError as error:
            on_drop(Drop("unreadable message", entry.time_ns, str(error)))


def _joined(
    events: Iterable[tuple[str | None, int, Any]],
    topics: Mapping[str | None, int],
    on_unused: Callable[[str, Any], None],
) -> Iterator[tuple[Any, Companions]]:
    """Gives each event without a topic its companions, whether they were recorded before or after it.

    `topics` has the most messages of each that may wait.
    """
    waiting: deque[tuple[int, Any]] = deque()
    unclaimed: dict[str, dict[int, Any]] = {topic: {} for topic in topics if topic}

    def discard(topic: str, stamps: Iterable[int]) -> None:
        for stamp_ns in stamps:
            on_unused(topic, unclaimed[topic].pop(stamp_ns))

    def release() -> tuple[Any, Companions]:
        stamp_ns, item = waiting.popleft()
        companions: Companions = {}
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
            discard(topic, list(unclaimed[topic])[: -topics[topic]])
        while waiting and (len(waiting) > _MOST_WAITING or all(waiting[0][0] in each for each in unclaimed.values())):
            yield release()
    while waiting:
        yield release()
    for topic, messages in unclaimed.items():
        discard(topic, list(messages))
